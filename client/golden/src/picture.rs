//! Turns each output of a frame into an 8-bit RGBA picture that a person can look at and a PNG can hold.

use std::fmt;

use image::RgbaImage;
use oriel_client::{BlobId, Frame, v1::OutputKind};
use serde::Deserialize;

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Output {
    Color,
    Depth,
    Id,
    Normal,
    Occlusion,
}

const NOTHING: [u8; 4] = [0, 0, 0, 255];

impl Output {
    pub const ALL: [Self; 5] = [Self::Color, Self::Depth, Self::Id, Self::Normal, Self::Occlusion];

    pub fn kind(self) -> OutputKind {
        match self {
            Self::Color => OutputKind::Color,
            Self::Depth => OutputKind::Depth,
            Self::Id => OutputKind::Id,
            Self::Normal => OutputKind::Normal,
            Self::Occlusion => OutputKind::Occlusion,
        }
    }

    pub fn picture(self, frame: &Frame) -> Result<RgbaImage, Error> {
        let pixels: Vec<[u8; 4]> = match self {
            Self::Color => frame.color()?.into_vec(),
            Self::Depth => frame.depth()?.iter().map(|&metres| depth_color(metres)).collect(),
            Self::Id => {
                let palette: Vec<_> = [NOTHING].into_iter().chain(frame.ids().iter().map(|id| id_color(id))).collect();
                frame.id_image()?.iter().map(|&n| palette.get(n as usize).copied().unwrap_or(NOTHING)).collect()
            }
            Self::Normal => {
                let color = |normal: &glam::Vec3| (normal * 127.5 + 127.5).round().extend(255.0).as_u8vec4().to_array();
                frame.normals()?.iter().map(color).collect()
            }
            Self::Occlusion => frame.occlusion()?.iter().map(|&[ambient, sun]| [sun, ambient, ambient, 255]).collect(),
        };
        RgbaImage::from_raw(frame.width(), frame.height(), pixels.into_flattened())
            .ok_or_else(|| Error::new("the frame is smaller than its header says"))
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// An entity's colour comes from its id alone, so it stays when other entities come and go.
pub(crate) fn id_color(id: &str) -> [u8; 4] {
    let [r, g, b, ..] = BlobId::of(id.as_bytes()).0;
    [r, g, b | 1, 255]
}

/// Depth is stored as 16 bits of `log2`, from 2^16 m (1) to 2^-16 m; 0 is nothing.
pub(crate) const DEPTH_STEPS_PER_DOUBLING: f32 = 2048.0;

fn depth_color(metres: f32) -> [u8; 4] {
    let steps = ((16.0 - metres.log2()) * DEPTH_STEPS_PER_DOUBLING).round().max(1.0) as u16;
    let [high, low] = if metres.is_finite() { steps.to_be_bytes() } else { [0, 0] };
    [high, high, low, 255]
}

pub(crate) fn depth_steps([high, _, low, _]: [u8; 4]) -> u16 {
    u16::from_be_bytes([high, low])
}
