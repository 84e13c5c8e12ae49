//! The handles of entities and models.

use std::num::NonZeroU32;

/// An entity's slot. Keys depend on history, so nothing that a client sees may be ordered by them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityKey(NonZeroU32);

impl EntityKey {
    #[inline]
    pub fn from_index(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    /// The key as a dense index, for flat arrays.
    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// A distinct `Instance` component. Like entity keys, these are dense and depend on history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModelKey(pub(crate) u32);

impl ModelKey {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}
