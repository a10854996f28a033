//! An epoch that visits each user's ratings in one run: SVD++, learned neighbourhoods, or both.

use fearless_simd::{Simd, dispatch, f32x8, prelude::*};

use super::item_terms::{ItemTerms, mean_weight};
use super::step::{Step, Stepper, biases, unrolled};
use super::{Rates, Tables, row_length};
use crate::data::sparse::Sparse;
use crate::data::weights::{Weights, weight_at};
use crate::metrics::Errors;
use crate::neighbors::links::{LinkRates, LinkTable, Links, UserDeviations};
use crate::simd::cells::{Cells, Rows, owned, prefetch, shared};
use crate::{Chunk, Exec, LANES};

/// What one epoch reads. The parameters that it moves are the arguments of [`Self::run`].
pub struct UserMajorEpoch<'a> {
    /// By user.
    pub ratings: Sparse<'a>,
    /// Links do not heed them, so a model that has links must have none.
    pub weights: Weights<'a>,
    /// Flags the entries that are no ratings, and count only in the implicit term. It may be empty.
    pub unrated: &'a [bool],
    /// Each rating less its fixed baseline, in the order of the ratings. Only links read them.
    pub deviations: &'a [f32],
    pub offset: f32,
    /// The users in the order to visit them.
    pub order: &'a [u32],
    pub rates: Rates,
    pub implicit_rate: f32,
    pub implicit_penalty: f32,
    pub link_rates: LinkRates,
}

struct Parameters<'a, C> {
    users: &'a [C],
    items: &'a [C],
    /// The `y` of each item: a row of the items' table without its header.
    implicit: &'a [C],
    links: Option<Links<'a>>,
    weights: &'a [C],
}

impl<'a, C> Parameters<'a, C> {
    fn new([users, items, implicit, weights]: [&'a [C]; 4], links: Option<Links<'a>>) -> Self {
        Self { users, items, implicit, links, weights }
    }
}

struct Scratch {
    /// The user's own row, their implicit term now and at the start of the run, and `z`.
    rows: Vec<Chunk>,
    deviations: UserDeviations,
}

impl Scratch {
    fn new(stride: usize, links: Option<Links>) -> Self {
        let deviations = links.map(UserDeviations::new).unwrap_or_default();
        Self { rows: vec![[0.0; LANES]; 4 * stride], deviations }
    }
}

/// The errors, and the penalty on `y`, `w` and `c`.
pub type Totals = (Errors, f64);

/// The first place from `from` on that is not flagged.
#[inline(always)]
fn first_rating(unrated: &[bool], mut from: usize) -> usize {
    while unrated.get(from) == Some(&true) {
        from += 1;
    }
    from
}

impl UserMajorEpoch<'_> {
    /// If `PLAIN`, there are no weights and no links, and the code has no trace of either.
    fn visit<const PLAIN: bool>(
        &self,
        exec: Exec,
        order: &[u32],
        at: &Parameters<impl Cells>,
        stride: usize,
        scratch: &mut Scratch,
    ) -> Totals {
        let mut totals = Totals::default();
        dispatch!(exec.level, simd => {
            let stepper = Stepper { simd, rates: self.rates };
            for (n, &user) in order.iter().enumerate().take_while(|_| !exec.stopped()) {
                if let Some(&next) = order.get(n + 1) {
                    self.ratings.prefetch(next as usize);
                    Cells::prefetch_to_write(at.users, next as usize, stride);
                }
                let user = user as usize;
                if PLAIN {
                    unrolled!(simd, stride => self.visit_user::<_, true>(stepper, user, at, stride, scratch, &mut totals));
                } else {
                    self.visit_user::<_, false>(stepper, user, at, stride, scratch, &mut totals);
                }
            }
        });
        totals
    }

    /// Every `y` of the user gets the same decay and the same addend at each step. So only their
    /// scaled sum, the implicit term, is carried along, and each `y` is written once, at the
    /// end. An item's factors are multiplied by `z`, which is the user's factors `p` plus that
    /// term.
    #[inline(always)]
    fn visit_user<S: Simd, const PLAIN: bool>(
        &self,
        stepper: Stepper<S, true>,
        user: usize,
        at: &Parameters<impl Cells>,
        stride: usize,
        scratch: &mut Scratch,
        totals: &mut Totals,
    ) {
        const AHEAD: usize = 8;
        let (simd, length) = (stepper.simd, row_length(stride));
        let chunks = length - 1;
        let (weights, links) = if PLAIN { (None, None) } else { (self.weights, at.links) };
        let rated = self.ratings.columns(user);
        let norm = (rated.len() as f32).sqrt().recip();
        let own = Rows::new(at.users, stride).get(user);
        let (items, implicit) = (Rows::new(at.items, stride), Rows::new(at.implicit, chunks));
        // Short rows on the stack stay in registers, which shortens the chain between steps.
        let mut short = [[0.0; LANES]; 4 * 5];
        let rows = owned(if stride <= 5 { &mut short } else { &mut scratch.rows });
        let part = |n: usize| &rows[n * length..][..length];
        let (p, term, first_term, z) = (part(0), &part(1)[1..], &part(2)[1..], part(3));

        // Sum the implicit term.
        for &item in rated.iter().take(3 * AHEAD) {
            prefetch(at.implicit, item as usize * chunks, chunks);
        }
        rated
            .iter()
            .take(AHEAD)
            .for_each(|&item| Cells::prefetch_to_write(at.items, item as usize, stride));
        term.iter().for_each(|term| term.set([0.0; LANES]));
        for (n, &item) in rated.iter().enumerate() {
            if let Some(&later) = rated.get(n + 3 * AHEAD) {
                prefetch(at.implicit, later as usize * chunks, chunks);
            }
            for (term, y) in term.iter().zip(implicit.get(item as usize)) {
                term.store(y.load(simd).mul_add(norm, term.load(simd)));
            }
        }
        for (p, own) in p.iter().zip(own) {
            p.store(own.load(simd));
        }
        for c in 0..chunks {
            first_term[c].set(term[c].get());
            z[c + 1].store(p[c + 1].load(simd) + term[c].load(simd));
        }
        if links.is_some() {
            scratch.deviations.load_user(rated, &self.deviations[self.ratings.span(user)]);
        }

        // One step for each rating.
        let span = self.ratings.span(user);
        let unrated = self.unrated.get(span.clone()).unwrap_or_default();
        let (mut keep_y, mut steps) = (1.0 - self.implicit_rate * self.implicit_penalty, 0);
        if weights.is_some() {
            // The penalty goes by the sum of the user's weights, and is spread evenly over the steps.
            let mean = mean_weight(weights, self.unrated, span.clone());
            keep_y = (1.0 - (1.0 - keep_y) * mean).max(keep_y.min(0.0));
        }
        let ratings = &self.ratings.values[span.clone()][..rated.len()];
        let mut n = first_rating(unrated, 0);
        let mut next_q = &items.get(*rated.get(n).unwrap_or(&0) as usize)[..length];
        let mut product = stepper.terms(z, next_q).reduce_sum();
        let mut errors = Errors::default();
        while n < rated.len() {
            if let Some(&later) = rated.get(n + AHEAD) {
                Cells::prefetch_to_write(at.items, later as usize, stride);
            }
            let (item, q, next) = (rated[n] as usize, next_q, first_rating(unrated, n + 1));
            next_q = &items.get(rated.get(next).map_or(item, |&item| item as usize))[..length];
            steps += 1;
            let mut error = ratings[n] - self.offset - biases(p, q) - product;
            if let Some(links) = links {
                let weights = links.weights(at.weights, item);
                error -= scratch.deviations.term(simd, links, item, weights);
                totals.1 +=
                    scratch.deviations.step(simd, weights, stepper.capped(error), self.link_rates);
            }
            let weight = weight_at(weights, span.start + n);
            errors = errors + Errors::weighted(error.into(), weight.into());

            let error = stepper.weighted(error, weight, (&p[0], &q[0]), (z, q));
            let (step_p, step_q) =
                (stepper.begin_step(&p[0], error), stepper.begin_step(&q[0], error));
            let step_y = Step { keep: keep_y, pull: error * self.implicit_rate };
            // The next product is linear in this error. Its two parts are summed while the error is
            // still under way, which halves the time that one step waits for another.
            let [mut kept, mut overlap] = [f32x8::splat(simd, 0.0); 2];
            for c in 0..chunks {
                let (p, q, z) = (&p[c + 1], &q[c + 1], &z[c + 1]);
                let (old_q, next_q) = (q.load(simd), next_q[c + 1].load(simd));
                let (old_p, old_term) = (p.load(simd), term[c].load(simd));
                kept = (old_p * step_p.keep + old_term * keep_y).mul_add(next_q, kept);
                overlap = old_q.mul_add(next_q, overlap);
                let (new_p, new_term) = (step_p.apply(old_p, old_q), step_y.apply(old_term, old_q));
                q.store(step_q.apply(old_q, z.load(simd)));
                p.store(new_p);
                term[c].store(new_term);
                z.store(new_p + new_term);
            }
            let slope = (self.rates.factor + self.implicit_rate) * overlap.reduce_sum();
            product = stepper.fused(error, slope, kept.reduce_sum());
            n = next;
        }
        totals.0 = totals.0 + errors;

        // Write back the user's row, and give each `y` its share of the change in the term.
        for &item in rated.iter().take(3 * AHEAD) {
            Cells::prefetch_to_write(at.implicit, item as usize, chunks);
        }
        if links.is_some() {
            scratch.deviations.clear_user(rated);
        }
        for (p, own) in p.iter().zip(own) {
            own.store(p.load(simd));
        }
        let decay = f64::from(keep_y).powi(steps) as f32;
        for (addend, start) in term.iter().zip(first_term) {
            addend.store((addend.load(simd) - start.load(simd) * decay) * norm);
        }
        for (n, &item) in rated.iter().enumerate() {
            if let Some(&later) = rated.get(n + 3 * AHEAD) {
                Cells::prefetch_to_write(at.implicit, later as usize, chunks);
            }
            for (y, addend) in implicit.get(item as usize).iter().zip(term) {
                y.store(y.load(simd).mul_add(decay, addend.load(simd)));
            }
        }
    }

    /// `tables` has the users as its rows. It runs on one thread, since all users share the `y`.
    /// With `hogwild`, each thread takes its own users, and races with the others on all that is an
    /// item's.
    pub fn run(&self, exec: Exec, tables: Tables, terms: &mut ItemTerms, hogwild: bool) -> Totals {
        let Tables { rows, columns, stride } = tables.begin_epoch(exec, self.rates);
        let (links, weights) = terms.links.as_mut().map(LinkTable::links_and_weights).unzip();
        let all = [rows, columns, &mut terms.implicit, weights.unwrap_or_default()];
        let make = || Scratch::new(stride, links);
        let plain = self.weights.is_none() && links.is_none();
        let (errors, penalty) = if hogwild {
            let at = Parameters::new(all.map(shared), links);
            let parts = exec.each_with(self.order.chunks(128), make, |scratch, users| {
                let visit = if plain { Self::visit::<true> } else { Self::visit::<false> };
                visit(self, exec, users, &at, stride, scratch)
            });
            parts.into_iter().fold(Totals::default(), |a, b| (a.0 + b.0, a.1 + b.1))
        } else {
            let at = Parameters::new(all.map(owned), links);
            let visit = if plain { Self::visit::<true> } else { Self::visit::<false> };
            visit(self, exec, self.order, &at, stride, &mut make())
        };
        (errors, penalty + f64::from(self.implicit_penalty) * terms.settle(exec))
    }
}
