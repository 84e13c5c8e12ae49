//! The sRGB transfer function, for eight bits.

use std::sync::LazyLock;

use glam::Vec4;

/// Fine enough that every byte survives decoding and encoding.
const ENCODE_STEPS: usize = 1 << 14;

pub struct Srgb {
    linear: [f32; 256],
    encoded: Vec<u8>,
}

pub static SRGB: LazyLock<Srgb> = LazyLock::new(|| {
    let decode = |x: f32| if x <= 0.04045 { x / 12.92 } else { libm::powf((x + 0.055) / 1.055, 2.4) };
    let encode = |x: f32| if x <= 0.003_130_8 { x * 12.92 } else { 1.055 * libm::powf(x, 1.0 / 2.4) - 0.055 };
    Srgb {
        linear: std::array::from_fn(|byte| decode(byte as f32 / 255.0)),
        encoded: (0..=ENCODE_STEPS).map(|n| (encode(n as f32 / ENCODE_STEPS as f32) * 255.0).round() as u8).collect(),
    }
});

impl Srgb {
    pub fn decode(&self, byte: u8) -> f32 {
        self.linear[usize::from(byte)]
    }

    pub fn encode(&self, linear: f32) -> u8 {
        self.encoded[((linear * ENCODE_STEPS as f32 + 0.5) as usize).min(ENCODE_STEPS)]
    }
}

/// What a texture's bytes mean, which depends on the slot that it is in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ColorSpace {
    Srgb,
    Linear,
}

impl ColorSpace {
    #[inline]
    pub fn decode(self, srgb: &Srgb, [r, g, b, a]: [u8; 4]) -> Vec4 {
        match self {
            Self::Srgb => Vec4::new(srgb.decode(r), srgb.decode(g), srgb.decode(b), f32::from(a) / 255.0),
            Self::Linear => Vec4::from([r, g, b, a].map(f32::from)) / 255.0,
        }
    }

    #[inline]
    pub fn encode(self, srgb: &Srgb, linear: Vec4) -> [u8; 4] {
        let bytes = (linear * 255.0 + 0.5).to_array().map(|value| value as u8);
        match self {
            Self::Srgb => [srgb.encode(linear.x), srgb.encode(linear.y), srgb.encode(linear.z), bytes[3]],
            Self::Linear => bytes,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_survives_a_round_trip() {
        assert!((0..=255).all(|byte| SRGB.encode(SRGB.decode(byte)) == byte));
        assert_eq!([-1.0, 0.5, 7.0].map(|linear| SRGB.encode(linear)), [0, 188, 255]);
    }
}
