//! Which pixels an instance keeps, and its colour in the debug views.

use oriel_packet::{Coverage, Draw, FramePacket, Instance, palette};
use oriel_scene::{AlphaMode, DebugView, Material};

/// How many ranks the dither pattern of `material.wesl` has.
const DITHER_RANKS: u16 = 64;
/// In a debug view, the colour of what it says nothing about.
const NEUTRAL_TINT: [u8; 3] = [90; 3];
/// A blended surface owns a pixel of the ids and the depth unless its alpha would round to nothing.
const LEAST_ALPHA: f32 = 0.5 / 255.0;
/// Filtering an alpha of one can give a little less.
const ALPHA_ROUNDING: f32 = 1e-6;

/// The least alpha at which a pixel counts as covered.
pub fn alpha_cutoff(material: &Material) -> f32 {
    if material.alpha_mode == AlphaMode::Blend { LEAST_ALPHA } else { material.alpha_cutoff - ALPHA_ROUNDING }
}

/// The ranks of the dither pattern that an instance keeps: the first, and one past the last.
pub fn dither_range(instance: &Instance) -> [u16; 2] {
    let split = |fade: f32| (fade * f32::from(DITHER_RANKS)).round() as u16;
    match instance.coverage {
        Coverage::Whole => [0, DITHER_RANKS],
        Coverage::FadingOut(fade) => [split(fade), DITHER_RANKS],
        Coverage::FadingIn(fade) => [0, split(fade)],
    }
}

/// The linear colour that replaces the material of one cluster of an instance.
pub fn tint(packet: &FramePacket, draw: &Draw, instance: &Instance, cluster: u32) -> [u8; 3] {
    match packet.view.options.debug_view {
        Some(DebugView::Levels) => palette(instance.level.into()),
        Some(DebugView::Clusters) if draw.cut.is_some() => palette(cluster),
        _ => instance.tint.unwrap_or(NEUTRAL_TINT),
    }
}
