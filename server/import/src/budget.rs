//! Bounds what a file may expand to. A few bytes of glTF can claim gigabytes, so each allocation is charged first.

use std::cell::Cell;

use oriel_scene::Limits;

use crate::error::Result;

pub struct Budget<'a> {
    limits: &'a Limits,
    worked: Cell<u64>,
    emitted: Cell<u64>,
    entities: Cell<u64>,
}

impl<'a> Budget<'a> {
    pub fn new(limits: &'a Limits) -> Self {
        Self { limits, worked: Cell::new(0), emitted: Cell::new(0), entities: Cell::new(0) }
    }

    /// Charges for decoding or deriving `count` things of `each` bytes.
    pub fn charge(&self, count: usize, each: usize) -> Result<()> {
        self.limits.check_expansion(add(&self.worked, count.saturating_mul(each)))
    }

    /// Whether [`Self::charge`] would accept this, without charging.
    pub fn admits(&self, count: usize, each: usize) -> Result<()> {
        self.limits.check_expansion(self.worked.get().saturating_add(count.saturating_mul(each) as u64))
    }

    /// What [`Self::charge`] still accepts.
    pub fn left(&self) -> u64 {
        let Limits { import_bytes, memory_bytes, memory_in_use, .. } = *self.limits;
        import_bytes.min(memory_bytes.saturating_sub(memory_in_use)).saturating_sub(self.worked.get())
    }

    /// Charges for bytes that go into an op. They may be shared here, but the world holds each use apart.
    pub fn emit(&self, bytes: usize) -> Result<()> {
        self.limits.check_expansion(add(&self.emitted, bytes))
    }

    pub fn spawn(&self, entities: usize) -> Result<()> {
        Limits::check("entities", self.limits.entities, add(&self.entities, entities))
    }
}

fn add(total: &Cell<u64>, amount: usize) -> u64 {
    total.set(total.get().saturating_add(amount as u64));
    total.get()
}
