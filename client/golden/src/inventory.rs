//! What a scene holds, whatever the camera sees of it.

use std::{collections::BTreeMap, io::Cursor};

use oriel_client::{Content, v1};

use crate::{
    Error,
    stage::{ENVIRONMENT_TEXTURE, Stage},
};

pub(crate) struct Inventory<'a> {
    stage: &'a Stage,
    content: Content,
}

impl<'a> Inventory<'a> {
    pub async fn of(stage: &'a Stage) -> Result<Self, Error> {
        Ok(Self { stage, content: stage.world.snapshot().await?.into_content()? })
    }

    /// The triangles of the finest level of each placement of a mesh.
    pub async fn triangles(&self) -> Result<u64, Error> {
        let mut placements: BTreeMap<&str, u64> = BTreeMap::new();
        for instance in self.content.entities().values().filter_map(|entity| entity.instance.as_ref()) {
            *placements.entry(&instance.mesh).or_default() += 1;
        }
        let mut total = 0;
        for (mesh, count) in placements {
            let Some(finest) = self.content.meshes().get(mesh).and_then(|mesh| mesh.levels.first()) else { continue };
            for primitive in &finest.primitives {
                total += count * self.triangles_of(primitive).await?;
            }
        }
        Ok(total)
    }

    async fn triangles_of(&self, primitive: &v1::Primitive) -> Result<u64, Error> {
        let (buffer, bytes_a_corner) = match (primitive.topology(), &primitive.indices, &primitive.positions) {
            (v1::Topology::Lines | v1::Topology::Points, ..) | (_, None, None) => return Ok(0),
            (_, Some(indices), _) => (indices, size_of::<u32>()),
            (_, None, Some(positions)) => (positions, size_of::<[f32; 3]>()),
        };
        Ok((self.stage.world.read_buffer(buffer).await?.len() / bytes_a_corner / 3) as u64)
    }

    pub fn materials(&self) -> u64 {
        self.content.materials().len() as u64
    }

    /// The suite's environment is no part of the asset.
    pub fn textures(&self) -> Vec<&v1::Texture> {
        self.content.textures().values().filter(|texture| texture.id != ENVIRONMENT_TEXTURE).collect()
    }

    pub async fn size_of(&self, texture: &v1::Texture) -> Result<(u32, u32), Error> {
        let file = self.stage.world.read_buffer(&texture.image.clone().unwrap_or_default()).await?;
        if let Some(header) = file.first_chunk().and_then(|header| ktx2::Header::from_bytes(header).ok()) {
            return Ok((header.pixel_width, header.pixel_height.max(1)));
        }
        let reader = image::ImageReader::new(Cursor::new(file)).with_guessed_format().map_err(Error::new)?;
        let unknown = |error| Error::new(format_args!("cannot tell the size of texture {:?}: {error}", texture.id));
        reader.into_dimensions().map_err(unknown)
    }
}

/// The warnings of the scene's import and of its world, each once: how many, and the first.
pub(crate) async fn warnings(stage: &Stage) -> Result<(u64, Option<v1::Warning>), Error> {
    let (import, world) = (&stage.import, stage.world.describe().await?);
    let in_both = world.warnings.iter().filter(|warning| import.warnings.contains(warning)).count() as u64;
    let count = u64::from(import.warning_count) + u64::from(world.warning_count) - in_both;
    Ok((count, import.warnings.first().or(world.warnings.first()).cloned()))
}
