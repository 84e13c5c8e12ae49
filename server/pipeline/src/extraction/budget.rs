//! Counts each world's claims on geometry, and decides which meshes fit its budget.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

struct Claim {
    holders: u32,
    bytes: u64,
    admitted: bool,
}

/// The budget holds one reference-counted claim for each mesh.
/// Which meshes are admitted depends on the claims alone, never on their history.
#[derive(Default)]
pub(super) struct GeometryBudget {
    claims: BTreeMap<Arc<str>, Claim>,
    limit: u64,
    claimed_bytes: u64,
    refused_bytes: u64,
    /// Whether the claims or the limit changed since the last admission.
    unsettled: bool,
}

impl GeometryBudget {
    /// Adds a holder. `bytes` is the size of the mesh as it is now.
    pub fn claim(&mut self, mesh: &Arc<str>, bytes: u64) {
        let claim = self.claims.entry(mesh.clone()).or_insert(Claim { holders: 0, bytes: 0, admitted: true });
        claim.holders += 1;
        self.unsettled |= claim.bytes != bytes;
        self.claimed_bytes = self.claimed_bytes - mem::replace(&mut claim.bytes, bytes) + bytes;
    }

    pub fn release(&mut self, mesh: &str) {
        let claim = self.claims.get_mut(mesh).expect("the mesh was claimed");
        claim.holders -= 1;
        if claim.holders == 0 {
            self.claimed_bytes -= claim.bytes;
            self.claims.remove(mesh);
            self.unsettled = true;
        }
    }

    /// Admits meshes in id order, skipping any that do not fit, and returns those whose fate changed.
    /// It visits the claims only when they changed in a world that is, or just was, over its budget.
    pub fn admit(&mut self, limit: u64) -> Vec<Arc<str>> {
        let unsettled = mem::take(&mut self.unsettled) | (mem::replace(&mut self.limit, limit) != limit);
        let mut changed = Vec::new();
        if unsettled && (self.claimed_bytes > limit || self.refused_bytes > 0) {
            let mut room = limit;
            for (mesh, claim) in &mut self.claims {
                let fits = claim.bytes <= room;
                room -= if fits { claim.bytes } else { 0 };
                if mem::replace(&mut claim.admitted, fits) != fits {
                    changed.push(mesh.clone());
                }
            }
            self.refused_bytes = self.claimed_bytes - (limit - room);
        }
        changed
    }

    pub fn admits(&self, mesh: &str) -> bool {
        self.claims.get(mesh).is_some_and(|claim| claim.admitted)
    }

    pub fn limit(&self) -> u64 {
        self.limit
    }

    pub fn resident_bytes(&self) -> u64 {
        self.claimed_bytes - self.refused_bytes
    }

    /// The meshes that do not fit, in id order, with their sizes.
    pub fn refused(&self) -> impl Iterator<Item = (&str, u64)> {
        self.claims.iter().filter(|(_, claim)| !claim.admitted).map(|(mesh, claim)| (&**mesh, claim.bytes))
    }
}
