//! Decoded numbers that many primitives, and the ops made from them, share without a copy.

use std::ops::Deref;
use std::sync::Arc;

use bytemuck::Pod;
use bytes::Bytes;

#[derive(Clone, Default)]
pub struct Array<T>(Arc<Vec<T>>);

impl<T: Pod + Send + Sync> Array<T> {
    /// Returns the numbers for writing, and copies them first if they are shared.
    pub fn make_mut(&mut self) -> &mut [T] {
        Arc::make_mut(&mut self.0).as_mut_slice()
    }

    pub fn into_bytes(self) -> Bytes {
        Bytes::from_owner(self)
    }

    /// The elements at `picks`, each `width` numbers wide. An empty array stays empty.
    pub fn gather(&self, picks: &[u32], width: usize) -> Self {
        if self.is_empty() {
            return self.clone();
        }
        let mut picked = Vec::with_capacity(picks.len() * width);
        picks.iter().for_each(|&pick| picked.extend_from_slice(&self[pick as usize * width..][..width]));
        picked.into()
    }
}

impl<T> From<Vec<T>> for Array<T> {
    fn from(values: Vec<T>) -> Self {
        Self(Arc::new(values))
    }
}

impl<T> Deref for Array<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Pod> AsRef<[u8]> for Array<T> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}
