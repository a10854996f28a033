//! What may be in whose list.

use crate::data::sparse::Sparse;

#[derive(Clone, Default)]
pub struct Filter<'a> {
    /// For each item, whether any list may have it. `None` allows all.
    pub allowed: Option<&'a [bool]>,
    pub left_out: Vec<LeftOut<'a>>,
}

/// Items to leave out of particular lists, such as each user's history.
#[derive(Clone, Copy)]
pub struct LeftOut<'a> {
    pub items: Sparse<'a>,
    /// For each list, its row of `items`. A row past the end is empty.
    pub rows: &'a [u32],
}

impl Filter<'_> {
    #[inline(always)]
    pub(crate) fn allows(&self, item: u32) -> bool {
        self.allowed.is_none_or(|allowed| allowed[item as usize])
    }

    /// The items that one list must not have. They may repeat.
    #[inline(always)]
    pub(crate) fn left_out(&self, list: usize) -> impl Iterator<Item = u32> {
        self.left_out
            .iter()
            .flat_map(move |out| out.items.columns(out.rows[list] as usize))
            .copied()
    }
}

/// A bit for each item of a catalogue. Inserting or removing an item past its end does nothing.
pub(crate) struct ItemSet(Vec<u64>);

impl ItemSet {
    pub fn new(catalogue_size: usize) -> Self {
        Self(vec![0; catalogue_size.div_ceil(64)])
    }

    #[inline(always)]
    pub fn contains(&self, item: u32) -> bool {
        self.0[item as usize / 64] >> (item % 64) & 1 != 0
    }

    #[inline(always)]
    fn change_word(&mut self, item: u32, change: impl FnOnce(u64) -> u64) {
        if let Some(word) = self.0.get_mut(item as usize / 64) {
            *word = change(*word);
        }
    }

    #[inline(always)]
    pub fn insert(&mut self, item: u32) {
        self.change_word(item, |word| word | 1 << (item % 64));
    }

    #[inline(always)]
    pub fn remove(&mut self, item: u32) {
        self.change_word(item, |word| word & !(1 << (item % 64)));
    }

    /// Empties the set, given all that was inserted, at no cost that grows with the catalogue.
    pub fn clear(&mut self, inserted: impl Iterator<Item = u32>) {
        inserted.for_each(|item| self.change_word(item, |_| 0));
    }
}
