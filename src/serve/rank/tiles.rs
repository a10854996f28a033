//! Lists of a factor model, scored a tile at a time.
//!
//! A matrix product in registers only screens the items. The few that may beat a user's list so
//! far, allowing for rounding, are scored again as `predict` scores them. The product is taken in
//! the items' principal directions, where the first few and the length of the rest rule out most.

use fearless_simd::{Simd, dispatch, f32x8, prelude::*};

use super::{Best, Filter, Lists};
use crate::serve::predict::{Form, dot};
use crate::simd::cells::Cells;
use crate::{Chunk, Exec, LANES};

/// Items that are scored together.
pub const PANEL: usize = 2 * LANES;
/// The leading dimensions, which are multiplied out before the rest is bounded by its length.
pub const HEAD: usize = 16;
/// Users that are scored together: their sums fill twelve of sixteen registers.
const GROUP: usize = 6;
/// Users that share one pass over the items.
const TILE: usize = 16 * GROUP;

/// Items packed for scoring. It is quickest with the most promising first.
pub struct Catalogue<'a> {
    /// The item at each position; the last panel may be short.
    pub items: &'a [u32],
    /// Orthonormal directions, one in each row. Empty leaves the factors as they are.
    pub basis: &'a [f32],
    /// For each panel: its items' biases, their lengths past the head, then each of their factors.
    pub panels: &'a [[Chunk; 2]],
    /// For each panel, its highest bias and its longest factor vector.
    pub bounds: &'a [[f32; 2]],
    /// The largest absolute bias and the longest factor vector of all.
    pub extremes: [f32; 2],
}

/// One user's list in the making.
struct Search {
    best: Best,
    /// A bit for each item that the user has seen.
    seen: Vec<u64>,
    /// The user's factors in the catalogue's basis, their length, and that past the head.
    factors: Vec<f32>,
    norm: f32,
    tail: f32,
    /// Turns the list's floor into the least screening score that may still reach it.
    margin: f64,
    threshold: f32,
}

struct Job<'a> {
    form: Form<'a>,
    catalogue: &'a Catalogue<'a>,
    filter: Filter<'a>,
}

#[inline(always)]
fn multiply<S: Simd, const N: usize>(
    simd: S,
    items: &[[Chunk; 2]],
    users: &[[f32; N]],
    sums: &mut [[f32x8<S>; 2]; N],
) {
    for (items, users) in items.iter().zip(users) {
        let (low, high) = (items[0].load(simd), items[1].load(simd));
        for n in 0..N {
            sums[n] = [low.mul_add(users[n], sums[n][0]), high.mul_add(users[n], sums[n][1])];
        }
    }
}

impl Job<'_> {
    #[inline(always)]
    fn begin<S: Simd>(&self, simd: S, user: usize, search: &mut Search) {
        let (row, bias) = (self.form.users.row(user), self.form.users.biases[user]);
        let [largest_bias, longest] = self.catalogue.extremes;
        search.factors.copy_from_slice(row);
        for (to, direction) in
            search.factors.iter_mut().zip(self.catalogue.basis.chunks(row.len().max(1)))
        {
            *to = dot(simd, row, direction);
        }
        let tail = &search.factors[HEAD.min(row.len())..];
        (search.norm, search.tail) = (dot(simd, row, row).sqrt(), dot(simd, tail, tail).sqrt());
        let size = f64::from(bias.abs() + largest_bias + search.norm * longest);
        let rounding = size * (4 * row.len() + 32) as f64 * f64::from(f32::EPSILON)
            + self.form.offset.abs() * 4.0 * f64::EPSILON;
        search.margin = self.form.offset + f64::from(bias) + rounding;
        search.threshold = f32::NEG_INFINITY;
        for &item in self.filter.seen(user) {
            search.seen[item as usize / 64] |= 1 << (item % 64);
        }
    }

    /// Scores one panel for the `N` users from `first` on, whose factors `packed` has by dimension.
    #[inline(always)]
    fn panel<S: Simd, const N: usize>(
        &self,
        simd: S,
        panel: usize,
        first: usize,
        packed: &[[f32; N]],
        searches: &mut [Search; N],
    ) {
        let [bias, length] = self.catalogue.bounds[panel];
        if searches.iter().all(|search| bias + search.norm * length < search.threshold) {
            return;
        }
        let rows = &self.catalogue.panels[panel * (packed.len() + 2)..][..packed.len() + 2];
        let ([biases, tails], rows) = rows.split_first_chunk().expect("two rows and the factors");
        let mut sums = [[biases[0].load(simd), biases[1].load(simd)]; N];
        let head = HEAD.min(packed.len());
        multiply(simd, &rows[..head], &packed[..head], &mut sums);
        let mut most = f32x8::splat(simd, f32::NEG_INFINITY);
        for n in 0..N {
            let Search { tail, threshold, .. } = searches[n];
            let low = tails[0].load(simd).mul_add(tail, sums[n][0]);
            most = most.max(low.max(tails[1].load(simd).mul_add(tail, sums[n][1])) - threshold);
        }
        if !most.simd_ge(0.0).any_true() {
            return;
        }
        multiply(simd, &rows[head..], &packed[head..], &mut sums);
        let mut passed = [0; N];
        for n in 0..N {
            let ([low, high], least) = (sums[n], searches[n].threshold);
            passed[n] = low.simd_ge(least).to_bitmask() | high.simd_ge(least).to_bitmask() << LANES;
        }
        for (n, (mut lanes, search)) in passed.into_iter().zip(searches).enumerate() {
            while lanes != 0 {
                let position = panel * PANEL + lanes.trailing_zeros() as usize;
                lanes &= lanes - 1;
                let Some(&code) = self.catalogue.items.get(position) else { break };
                let item = code as usize;
                if search.seen[item / 64] >> (item % 64) & 1 == 0 && self.filter.allows(item) {
                    search.best.offer(code, self.form.score(simd, first + n, item));
                    search.threshold = (search.best.floor() - search.margin) as f32;
                }
            }
        }
    }

    #[inline(always)]
    fn tile<S: Simd>(&self, simd: S, exec: Exec, first: usize, searches: &mut [Search]) {
        let width = self.form.users.width;
        for (user, search) in (first..).zip(&mut *searches) {
            self.begin(simd, user, search);
        }
        let (groups, rest) = searches.as_chunks_mut::<GROUP>();
        let by_dimension =
            |group: &[Search; GROUP], d: usize| group.each_ref().map(|s| s.factors[d]);
        let packed: Vec<_> =
            groups.iter().flat_map(|g| (0..width).map(|d| by_dimension(g, d))).collect();
        let singles: Vec<_> =
            rest.iter().flat_map(|search| &search.factors).map(|&x| [x]).collect();
        let first_of_rest = first + groups.len() * GROUP;
        for panel in (0..self.catalogue.bounds.len()).take_while(|_| !exec.stopped()) {
            for (n, group) in groups.iter_mut().enumerate() {
                self.panel(simd, panel, first + n * GROUP, &packed[n * width..][..width], group);
            }
            for (n, search) in rest.iter_mut().enumerate() {
                let (row, one) = (&singles[n * width..][..width], std::array::from_mut(search));
                self.panel(simd, panel, first_of_rest + n, row, one);
            }
        }
    }
}

/// One list for each user of `form`.
pub fn top(exec: Exec, form: Form, catalogue: &Catalogue, filter: Filter, mut out: Lists) {
    let (job, length) = (Job { form, catalogue, filter }, out.length);
    let tile = form.users.biases.len().div_ceil(exec.threads).clamp(1, TILE);
    let search = |_| Search {
        best: Best::new(length),
        seen: vec![0; form.items.biases.len().div_ceil(64)],
        factors: vec![0.0; form.users.width],
        norm: 0.0,
        tail: 0.0,
        margin: 0.0,
        threshold: 0.0,
    };
    let make = || (0..tile).map(search).collect::<Vec<_>>();
    exec.each_with(out.batches(tile), make, |searches, (first, mut out)| {
        let searches = &mut searches[..out.count()];
        dispatch!(exec.level, simd => job.tile(simd, exec, first, searches));
        for (n, search) in searches.iter_mut().enumerate() {
            out.write(n, &mut search.best);
            filter.seen(first + n).iter().for_each(|&item| search.seen[item as usize / 64] = 0);
        }
    });
}
