//! Outlines the visible pixels of selected entities.

/// Orange, in sRGB.
const COLOR: [u8; 4] = [255, 160, 40, 255];
/// The outline's thickness, in pixels.
const THICKNESS: usize = 2;

/// Paints the unselected pixels that lie near a selected one. `ids` holds entity indices plus one.
pub(crate) fn draw(color: &mut [[u8; 4]], ids: &[u32], width: usize, selected: &[bool]) {
    let inside: Vec<bool> = ids.iter().map(|&id| id != 0 && selected[id as usize - 1]).collect();
    let height = inside.len() / width;
    let around = |at: usize, end: usize| at.saturating_sub(THICKNESS)..(at + THICKNESS + 1).min(end);
    for at in (0..inside.len()).filter(|&at| inside[at]) {
        let (x, y) = (at % width, at / width);
        let neighbours = [(x > 0, at.wrapping_sub(1)), (x + 1 < width, at + 1)]
            .into_iter()
            .chain([(y > 0, at.wrapping_sub(width)), (y + 1 < height, at + width)]);
        if neighbours.filter(|(exists, _)| *exists).all(|(_, neighbour)| inside[neighbour]) {
            continue;
        }
        let near = around(y, height).flat_map(|row| around(x, width).map(move |column| row * width + column));
        near.filter(|&near| !inside[near]).for_each(|near| color[near] = COLOR);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_outline_is_every_unselected_pixel_near_a_selected_one() {
        let (width, height) = (23usize, 17);
        let mut random = fastrand::Rng::with_seed(3);
        let block = |at: usize| (4..11).contains(&(at % width)) && at / width < 6;
        let ids: Vec<u32> =
            (0..width * height).map(|at| if block(at) || random.u8(..) < 4 { 2 } else { random.u32(..2) }).collect();
        let mut color = vec![[0; 4]; ids.len()];
        draw(&mut color, &ids, width, &[false, true]);
        for at in 0..ids.len() {
            let distance = |to: usize| (to % width).abs_diff(at % width).max((to / width).abs_diff(at / width));
            let expected = ids[at] != 2 && (0..ids.len()).any(|to| ids[to] == 2 && distance(to) <= THICKNESS);
            assert_eq!(color[at] == COLOR, expected, "pixel {at}");
        }
    }
}
