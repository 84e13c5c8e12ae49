//! The rules by which a `LodSwitch` picks a level for a distance.

use oriel_scene::{LodBand, LodSwitch};

/// A switch's boundaries, with its scale applied to the borders and not to the play.
#[derive(Clone, Copy)]
pub struct Switch<'a>(pub &'a LodSwitch);

impl Switch<'_> {
    /// The border and the play of each boundary. Boundary `k` lies between levels `k` and `k + 1`.
    fn boundaries(self) -> impl DoubleEndedIterator<Item = (f32, f32)> + ExactSizeIterator {
        self.0.boundaries().iter().map(move |boundary| (boundary.border * self.0.scale, boundary.play))
    }

    /// The largest level whose boundary below is passed. Thresholds need not ascend, since plays differ.
    fn level(self, distance: f32, threshold: impl Fn(usize, f32, f32) -> f32) -> u8 {
        let passed = |(k, (border, play))| distance >= threshold(k, border, play);
        self.boundaries().enumerate().rposition(passed).map_or(0, |k| k as u8 + 1)
    }

    /// The level at a distance when there is no previous level to follow.
    pub fn level_at(self, distance: f32) -> u8 {
        match self.0.band {
            LodBand::Hysteresis => self.level(distance, |_, border, _| border),
            LodBand::CrossFade => self.level(distance, |_, border, play| border + play),
        }
    }

    /// The level that follows `current`.
    pub fn next(self, current: u8, distance: f32) -> u8 {
        let current = usize::from(current);
        match self.0.band {
            LodBand::Hysteresis => self.level(distance, |k, border, play| match k {
                _ if k == current => border + play,
                _ if k + 1 == current => border - play,
                _ => border,
            }),
            LodBand::CrossFade => self.level_at(distance),
        }
    }

    /// Whether history may decide the level here.
    pub fn in_band(self, distance: f32) -> bool {
        self.0.band == LodBand::Hysteresis
            && self.boundaries().any(|(border, play)| (border - play..border + play).contains(&distance))
    }

    /// How far [`Self::level_at`] has faded into the level after it, from 0 to 1.
    pub fn fade(self, distance: f32) -> f32 {
        if self.0.band == LodBand::Hysteresis {
            return 0.0;
        }
        match self.boundaries().nth(self.level_at(distance).into()) {
            Some((border, play)) if (border..border + play).contains(&distance) => (distance - border) / play,
            _ => 0.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use oriel_proto::v1;

    use super::*;

    fn switch(band: v1::LodBand, scale: f32, boundaries: &[(f32, f32)]) -> LodSwitch {
        let boundaries = boundaries.iter().map(|&(border, play)| v1::LodBoundary { border, play }).collect();
        LodSwitch::parse(v1::LodSwitch { boundaries, scale: Some(scale), band: band.into() }).unwrap()
    }

    #[test]
    fn hysteresis_moves_only_the_two_boundaries_around_the_current_level() {
        let lod = switch(v1::LodBand::Hysteresis, 1.0, &[(10.0, 1.0), (20.0, 2.0), (30.0, 3.0)]);
        let lod = Switch(&lod);
        assert_eq!([0.0, 9.99, 10.0, 19.99, 20.0, 30.0, 1e9].map(|d| lod.level_at(d)), [0, 0, 1, 1, 2, 3, 3]);
        assert_eq!([8.99, 9.0, 21.99, 22.0, 29.99, 30.0].map(|d| lod.next(1, d)), [0, 1, 1, 2, 2, 3]);
        assert_eq!([9.99, 10.0, 19.99, 20.0, 26.99, 27.0].map(|d| lod.next(3, d)), [0, 1, 1, 2, 2, 3]);
        assert_eq!([8.99, 9.0, 10.99, 11.0, 18.0].map(|d| lod.in_band(d)), [false, true, true, false, true]);
        assert_eq!(lod.fade(10.5), 0.0);
    }

    #[test]
    fn a_cross_fade_switches_at_the_far_end_of_its_band_whatever_came_before() {
        let lod = switch(v1::LodBand::CrossFade, 1.0, &[(10.0, 4.0), (20.0, 0.0)]);
        let lod = Switch(&lod);
        let distances = [9.0, 10.0, 11.0, 13.0, 14.0, 19.0, 20.0];
        assert_eq!(distances.map(|d| lod.level_at(d)), [0, 0, 0, 0, 1, 1, 2]);
        assert_eq!(distances.map(|d| lod.next(1, d)), [0, 0, 0, 0, 1, 1, 2]);
        assert_eq!(distances.map(|d| lod.fade(d)), [0.0, 0.0, 0.25, 0.75, 0.0, 0.0, 0.0]);
        assert!(!distances.iter().any(|&d| lod.in_band(d)));
    }

    #[test]
    fn scale_moves_borders_and_leaves_play_alone() {
        let lod = switch(v1::LodBand::Hysteresis, 3.0, &[(10.0, 1.0)]);
        assert_eq!([30.99, 31.0].map(|d| Switch(&lod).next(0, d)), [0, 1]);
        assert_eq!([28.99, 29.0].map(|d| Switch(&lod).next(1, d)), [0, 1]);
    }

    #[test]
    fn a_later_boundary_counts_though_a_wide_earlier_one_is_not_passed() {
        let boundaries = [(10.0, 8.0), (12.0, 1.0)];
        assert_eq!(Switch(&switch(v1::LodBand::Hysteresis, 1.0, &boundaries)).next(0, 12.0), 2);
        let fading = switch(v1::LodBand::CrossFade, 1.0, &boundaries);
        assert_eq!([12.0, 13.0].map(|d| (Switch(&fading).level_at(d), Switch(&fading).fade(d))), [(0, 0.25), (2, 0.0)]);
    }

    #[test]
    fn every_level_of_the_longest_switch_holds_its_hysteresis() {
        let boundaries: Vec<_> = (1..=254).map(|k| (10.0 * k as f32, 1.0)).collect();
        let lod = switch(v1::LodBand::Hysteresis, 1.0, &boundaries);
        for level in 1..=254 {
            let border = 10.0 * f32::from(level);
            assert_eq!(Switch(&lod).next(level, border - 0.5), level);
            assert_eq!(Switch(&lod).next(level - 1, border + 0.5), level - 1);
        }
    }
}
