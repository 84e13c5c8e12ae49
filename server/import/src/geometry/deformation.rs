//! A primitive's joints, weights and morph targets.

use std::ops::Range;

use super::source::AttributeReader;
use crate::budget::Budget;
use crate::error::{Result, require};
use crate::file::Array;
use crate::file::schema::AccessorType;

/// How many numbers a target adds to a position, a normal, a tangent, a colour and the two texture coordinates.
pub const TARGET_WIDTHS: [usize; 6] = [3, 3, 3, 4, 2, 2];

/// A target's displacements, in the order of [`TARGET_WIDTHS`]. An attribute that it leaves alone is empty.
pub type MorphTarget = [Array<f32>; 6];

/// The joints that move each vertex. Every vertex has the same number of them, which may be zero.
#[derive(Clone, Default)]
pub struct Influences {
    pub per_vertex: usize,
    pub joints: Array<u32>,
    pub weights: Array<f32>,
}

impl Influences {
    /// `joints` are the places of the skin's joints among the mesh's.
    pub fn read(source: &AttributeReader, joints: Range<u32>, budget: &Budget) -> Result<Self> {
        let mut sets = Vec::new();
        for set in 0.. {
            let numbers = source.attribute(&format!("JOINTS_{set}"), &[AccessorType::Vec4])?;
            let weights = source.attribute(&format!("WEIGHTS_{set}"), &[AccessorType::Vec4])?;
            if numbers.is_empty() || weights.is_empty() {
                break;
            }
            budget.charge(weights.len(), size_of::<(u32, f32)>())?;
            sets.push((numbers, weights));
        }
        let (mut all_joints, mut all_weights) = (Vec::new(), Vec::new());
        for four in (0..source.vertex_count()).map(|vertex| 4 * vertex..4 * vertex + 4) {
            for (&number, &weight) in sets.iter().flat_map(|set| set.0[four.clone()].iter().zip(&set.1[four.clone()])) {
                require!(weight.is_finite(), "WEIGHTS holds a value that is not finite");
                let number = if weight > 0.0 { number as u32 } else { 0 };
                require!((number as usize) < joints.len(), "joint {number} is past the {} joints", joints.len());
                all_joints.push(joints.start + number);
                all_weights.push(weight.max(0.0));
            }
        }
        Ok(Self { per_vertex: 4 * sets.len(), joints: all_joints.into(), weights: all_weights.into() })
    }

    pub fn gather(&self, picks: &[u32]) -> Self {
        let per_vertex = self.per_vertex;
        Self {
            per_vertex,
            joints: self.joints.gather(picks, per_vertex),
            weights: self.weights.gather(picks, per_vertex),
        }
    }
}
