//! A view's draws as numbered meshlets, with their assets at hand.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use glam::{Affine3A, Vec3A};
use oriel_packet::{Draw, FramePacket, Instance};
use oriel_render::{Budget, LayerFactors, RenderError, Variant};

use crate::assets::{Assets, MESHLET_SIZE, Maps, Meshlet, Meshlets};
use crate::lanes::*;

/// Numbers a triangle, line or point of a frame. It grows in drawing order, so it also decides ties in depth.
pub(crate) type PrimitiveId = i32;
/// The id of a sample at which nothing is drawn.
pub(crate) const NOTHING: PrimitiveId = -1;

pub(crate) struct Scene<'a> {
    pub packet: &'a FramePacket,
    pub batches: Vec<PreparedDraw<'a>>,
    pub styles: Vec<Style<'a>>,
    /// The items are in drawing order.
    pub items: Vec<Item>,
}

/// A draw that is ready to be rasterized.
pub(crate) struct PreparedDraw<'a> {
    pub draw: &'a Draw,
    pub traits: Variant,
    pub meshlets: Arc<Meshlets>,
    /// What its meshlets were made from.
    pub indices: &'a [u32],
}

/// What the pixels that are shaded together must share.
pub(crate) struct Style<'a> {
    pub material: &'a oriel_scene::Material,
    pub maps: Arc<Maps>,
    pub traits: Variant,
    /// The factors of a layered material. Their thickness is in metres.
    pub layers: Option<Box<LayerFactors>>,
}

/// One meshlet of one instance.
#[derive(Clone, Copy)]
pub(crate) struct Item {
    pub batch: u32,
    pub instance: u32,
    pub meshlet: u32,
    pub style: u32,
}

impl<'a> Scene<'a> {
    pub fn new(assets: &Assets, packet: &'a FramePacket, budget: &Budget) -> Result<Self, RenderError> {
        let mut scene = Self { packet, batches: Vec::new(), styles: Vec::new(), items: Vec::new() };
        let mut styles = BTreeMap::new();
        for draw in &packet.main.draws {
            budget.proceed()?;
            let traits = Variant::of_draw(draw);
            // The rasterizer and the set-up of planes deal with these, so shading need not tell them apart.
            let shading = traits - Variant::CULL_BACK - Variant::CULL_FRONT - Variant::MIRRORED;
            let mut style_of = |instance: &Instance| {
                let is_volume = traits.contains(Variant::VOLUME);
                let scale = if is_volume { oriel_render::model_scale(&instance.world_from_object) } else { 1.0 };
                let next = styles.len() as u32;
                let style = *styles.entry((draw.surface.key(), shading, scale.to_bits())).or_insert(next);
                if style == next {
                    let (material, maps) = (&*draw.surface.material, assets.maps(&draw.surface, budget)?);
                    let layers = traits.contains(Variant::LAYERED).then(|| LayerFactors::new(material));
                    let layers = layers.map(|own| Box::new(LayerFactors { thickness: own.thickness * scale, ..own }));
                    scene.styles.push(Style { material, maps, traits: shading, layers });
                }
                Ok(style)
            };
            // Only the thickness of a volume differs between instances.
            let distinct = if traits.contains(Variant::VOLUME) { usize::MAX } else { 1 };
            let styles =
                draw.instances.iter().take(distinct).map(&mut style_of).collect::<Result<Vec<_>, RenderError>>()?;
            let indices = draw.indices();
            scene.add(
                PreparedDraw { draw, traits, meshlets: assets.meshlets(draw, budget)?, indices },
                &styles,
                budget,
            )?;
        }
        Ok(scene)
    }

    /// `styles` has one for each instance, or one for all.
    fn add(&mut self, batch: PreparedDraw<'a>, styles: &[u32], budget: &Budget) -> Result<(), RenderError> {
        let clusters = batch.draw.cut.as_ref().map_or(&[0][..], |cut| &cut.clusters);
        let meshlets = || clusters.iter().map(|&cluster| batch.meshlets.of_cluster(cluster));
        let count = meshlets().map(|range: Range<u32>| range.len()).sum::<usize>() * batch.draw.instances.len();
        let (primitives, most) = ((self.items.len() + count) * MESHLET_SIZE, PrimitiveId::MAX as u64);
        RenderError::check_limit(
            "the number of triangles in view, counted in whole meshlets,",
            primitives as u64,
            most,
        )?;
        // A vector doubles as it grows.
        budget.reserve::<Item>(2 * count)?;
        let number = self.batches.len() as u32;
        for (instance, &style) in (0..batch.draw.instances.len() as u32).zip(styles.iter().cycle()) {
            self.items.extend(meshlets().flatten().map(|meshlet| Item { batch: number, instance, meshlet, style }));
        }
        self.batches.push(batch);
        Ok(())
    }

    /// The id of an item's first primitive.
    pub fn first_id(item: u32) -> PrimitiveId {
        item as i32 * MESHLET_SIZE as i32
    }

    /// The numbers of the items that hold some primitives.
    #[inline(always)]
    pub fn items_of<S: Simd>(ids: Ints<S>) -> Ints<S> {
        ids >> MESHLET_SIZE.ilog2()
    }

    #[inline(always)]
    pub fn item_of(&self, id: PrimitiveId) -> &Item {
        &self.items[id as usize / MESHLET_SIZE]
    }

    #[inline(always)]
    pub fn parts(&self, item: &Item) -> (&PreparedDraw<'a>, &'a Instance, &Meshlet) {
        let batch = &self.batches[item.batch as usize];
        (batch, &batch.draw.instances[item.instance as usize], batch.meshlets.get(item.meshlet))
    }

    /// Whether shading runs on without a step from one primitive of an item into another.
    #[inline(always)]
    pub fn are_one_surface(&self, ids: [PrimitiveId; 2]) -> bool {
        let (batch, _, meshlet) = self.parts(self.item_of(ids[0]));
        batch.traits.contains(Variant::TRIANGLES.union(Variant::NORMALS))
            && meshlet.are_joined(ids.map(|id| id as usize % MESHLET_SIZE))
    }

    /// Positions are taken relative to the eye, so that distance from the origin costs no precision.
    #[inline(always)]
    pub fn relative_from_object(&self, instance: &Instance) -> Affine3A {
        let Affine3A { matrix3, translation } = instance.world_from_object;
        Affine3A { matrix3, translation: translation - Vec3A::from(self.packet.main.camera.eye) }
    }
}
