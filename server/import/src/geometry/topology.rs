//! Turns glTF's seven primitive modes into lists of points, lines or triangles.

use oriel_proto::v1::Topology;

use crate::budget::Budget;
use crate::error::{Result, invalid};

const POINTS: usize = 0;
const LINES: usize = 1;
const LINE_LOOP: usize = 2;
const LINE_STRIP: usize = 3;
pub const TRIANGLES: usize = 4;
const TRIANGLE_STRIP: usize = 5;
const TRIANGLE_FAN: usize = 6;

/// `None` stands for the vertices in order. A last line or triangle that lacks corners is dropped.
pub fn into_list(
    mode: usize,
    indices: Option<Vec<u32>>,
    vertex_count: usize,
    budget: &Budget,
) -> Result<(Topology, Option<Vec<u32>>)> {
    let (topology, corners) = match mode {
        POINTS => (Topology::Points, 1),
        LINES | LINE_LOOP | LINE_STRIP => (Topology::Lines, 2),
        TRIANGLES | TRIANGLE_STRIP | TRIANGLE_FAN => (Topology::Triangles, 3),
        _ => return Err(invalid!("mode {mode} is unknown")),
    };
    let count = indices.as_ref().map_or(vertex_count, Vec::len);
    if matches!(mode, POINTS | LINES | TRIANGLES) && count.is_multiple_of(corners) {
        return Ok((topology, indices));
    }

    budget.charge(count, corners * size_of::<u32>())?;
    let at = |place: usize| indices.as_ref().map_or(place as u32, |indices| indices[place]);
    let list = match mode {
        _ if count < corners => Vec::new(),
        LINE_LOOP => (0..count).flat_map(|line| [line, (line + 1) % count]).map(at).collect(),
        LINE_STRIP => (1..count).flat_map(|end| [end - 1, end]).map(at).collect(),
        TRIANGLE_STRIP => (0..count - 2).flat_map(|n| [n, n + 1 + n % 2, n + 2 - n % 2]).map(at).collect(),
        TRIANGLE_FAN => (0..count - 2).flat_map(|n| [n + 1, n + 2, 0]).map(at).collect(),
        _ => (0..count - count % corners).map(at).collect(),
    };
    Ok((topology, Some(list)))
}
