//! Selecting by a box that is dragged over the picture.

use oriel_client::{RenderTerms, Result, World, v1};

/// The entities that own pixels between the corners, and none beyond them. So a box takes neither the wall behind a
/// group of props, nor what is in the next room. It looks at each pixel once.
pub(crate) async fn enclosed(world: &World, view: v1::View, min: [u32; 2], max: [u32; 2]) -> Result<Vec<String>> {
    let outputs = vec![v1::Output { kind: v1::OutputKind::Id.into(), ..Default::default() }];
    let frame = world.render_with(v1::View { outputs, ..view }, RenderTerms::new().allow_incomplete()).await?;
    // Pixels count from 1, and 0 stands for the background.
    let mut reaches_out = vec![false; frame.ids().len() + 1];
    for (y, row) in (0..).zip(frame.id_image()?.chunks(frame.width() as usize)) {
        for (x, &owner) in (0..).zip(row) {
            reaches_out[owner as usize] |= x < min[0] || x > max[0] || y < min[1] || y > max[1];
        }
    }
    Ok(frame.ids().iter().zip(&reaches_out[1..]).filter(|(_, out)| !**out).map(|(id, _)| id.clone()).collect())
}
