//! The sRGB transfer function, for eight bits.

use std::sync::LazyLock;

/// Fine enough that every byte survives decoding and encoding.
const ENCODE_STEPS: usize = 1 << 14;

pub(crate) struct Srgb {
    linear: [f32; 256],
    encoded: Vec<u8>,
}

pub(crate) static SRGB: LazyLock<Srgb> = LazyLock::new(|| {
    let decode = |x: f32| if x <= 0.04045 { x / 12.92 } else { ((x + 0.055) / 1.055).powf(2.4) };
    let encode = |x: f32| if x <= 0.003_130_8 { x * 12.92 } else { 1.055 * x.powf(1.0 / 2.4) - 0.055 };
    Srgb {
        linear: std::array::from_fn(|byte| decode(byte as f32 / 255.0)),
        encoded: (0..=ENCODE_STEPS).map(|n| (encode(n as f32 / ENCODE_STEPS as f32) * 255.0).round() as u8).collect(),
    }
});

impl Srgb {
    pub(crate) fn decode(&self, byte: u8) -> f32 {
        self.linear[usize::from(byte)]
    }

    pub(crate) fn encode(&self, linear: f32) -> u8 {
        self.encoded[((linear * ENCODE_STEPS as f32 + 0.5) as usize).min(ENCODE_STEPS)]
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
