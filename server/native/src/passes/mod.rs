//! The passes of a frame. A frame that does not read the distance field has only one.

mod color;
mod field;
mod film;
mod measure;
mod overlay;
mod picture;
mod rasterizer;
mod sparse;
mod tiles;

use fearless_simd::dispatch;
use glam::UVec2;
use oriel_field::FieldSampler;
use oriel_packet::FramePacket;
use oriel_proto::v1;
use oriel_render::{Finish, Frame, Image, Lease, Lights, Rays, RenderError, TracePlan, Variant};
use oriel_scene::{DebugView, EnvironmentSource, OutputKind};

use self::field::Tracer;
use self::measure::Measurements;
use self::overlay::Overlay;
use self::picture::Picture;
use self::rasterizer::Pass;
use self::tiles::{Canvas, Tiles};
use crate::Renderer;
use crate::budget::Budget;
use crate::raster::{Bins, MAX_SIDE, Viewport};
use crate::scene::Scene;
use crate::shading::environment::{Environment, Source};
use crate::shading::field_lookup::Traced;
use crate::shading::field_sample::Field;
use crate::shading::frame::Uniforms;

/// The most texels that are traced for a frame without anti-aliasing. Each costs as much as ten shaded pixels.
const TRACED_TEXELS: u32 = 320 * 180;

struct Passes<'a> {
    renderer: &'a Renderer,
    scene: &'a Scene<'a>,
    budget: &'a Budget<'a>,
}

pub(crate) fn draw(
    renderer: &Renderer,
    packet: &FramePacket,
    field: Option<&FieldSampler>,
    budget: &Budget,
) -> Result<Frame, RenderError> {
    let (camera, options) = (&packet.main.camera, &packet.view.options);
    let size = UVec2::new(camera.width, camera.height);
    RenderError::check_limit("a side of the image", size.max_element().into(), MAX_SIDE.into())?;
    let passes = Passes { renderer, scene: &Scene::new(&renderer.assets, packet, budget)?, budget };
    let field = field.and_then(|sampler| Field::new(sampler, camera.eye));
    let traced = match field.as_ref().zip(TracePlan::new(packet, TRACED_TEXELS)?) {
        Some((field, plan)) => Some(passes.trace(field, &plan)?),
        None => None,
    };

    let finish = Finish::new(packet);
    let image = |kind| Image::new(kind, size, |words| passes.words(words));
    let mut images = finish.kinds().map(image).collect::<Result<Vec<_>, _>>()?;
    let shown_field = field.as_ref().filter(|_| options.debug_view == Some(DebugView::Field));
    let (color, others) = images.iter_mut().partition::<Vec<_>, _>(|image| image.kind == OutputKind::Color);
    let mut color = color.into_iter().next().map(|image| Canvas::new(&mut image.words, size));
    if let Some((field, canvas)) = shown_field.and_then(|field| Some((field, color.take()?))) {
        let rays = Rays::new(camera, 1);
        Tiles::share(
            size,
            budget,
            |tiles| dispatch!(renderer.level, simd => field::show(simd, (field, &rays), &canvas, tiles)),
        )?;
    }
    let mut measurements =
        Measurements { id: None, depth: None, normal: None, occlusion: None, traced: traced.as_ref() };
    for Image { kind, words, .. } in others {
        match kind {
            OutputKind::Id => measurements.id = Some(Canvas::new(words, size)),
            OutputKind::Depth => measurements.depth = Some(Canvas::new(words, size)),
            OutputKind::Normal => measurements.normal = Some(Canvas::new(words, size)),
            _ => measurements.occlusion = Some(Canvas::new(words, size)),
        }
    }
    let stats = passes.picture(color, measurements)?;
    Ok(finish.apply(images, stats))
}

impl<'a> Passes<'a> {
    fn words(&self, count: usize) -> Result<Lease<usize, Vec<u32>>, RenderError> {
        self.renderer
            .images
            .lease(count, 4 * count as u64, || self.budget.reserve::<u32>(count).map(|()| vec![0; count]))
    }

    fn pass(&self, viewport: Viewport, wanted: fn(Variant) -> bool) -> Result<Pass<'a>, RenderError> {
        let bins = Bins::new(self.renderer.level, self.scene, &viewport, wanted, self.budget)?;
        Ok(Pass { scene: self.scene, viewport, bins, budget: self.budget })
    }

    fn variants(&self, of_traits: impl Fn(Variant) -> Variant) -> Vec<Variant> {
        self.scene.styles.iter().map(|style| of_traits(style.traits)).collect()
    }

    fn trace(&self, field: &Field, plan: &TracePlan) -> Result<Traced, RenderError> {
        let pass =
            &self.pass(Viewport::new(&self.scene.packet.main.camera, plan.divisor, false), Variant::is_traced)?;
        let size = pass.viewport.size;
        let layers = (0..plan.layers()).map(|_| self.words(size.element_product() as usize + 1));
        let mut layers = layers.collect::<Result<Vec<_>, _>>()?;
        let variants = self.variants(|traits| traits.measured(Variant::WRITES_SURFACE));
        let canvases = layers.iter_mut().map(|words| Canvas::new(words, size)).collect();
        let tracer = Tracer { pass, field, plan, variants, layers: canvases };
        Tiles::share(size, self.budget, |tiles| dispatch!(self.renderer.level, simd => tracer.draw(simd, tiles)))?;
        let (first_slot, slot_count) = (plan.to_sun.is_some().into(), plan.lights.len() as u32);
        Ok(Traced { size, divisor: plan.divisor, first_slot, slot_count, layers })
    }

    fn picture<'b>(
        &self,
        color: Option<Canvas<'b, u32, 1>>,
        measurements: Measurements<'b>,
    ) -> Result<v1::DrawStats, RenderError> {
        let packet = self.scene.packet;
        let lights = Lights::new(packet)?;
        let field = Variant::FIELD.when(measurements.traced.is_some());
        let flags = Variant::of_colors(packet, &lights) | field;
        let map = packet.environment_map.as_ref().map(|image| self.renderer.assets.environment(image, self.budget));
        let map = map.transpose()?;
        let source = match (&packet.environment.source, &map) {
            (EnvironmentSource::Uniform(color), _) => Source::Color(*color),
            (_, Some(map)) => Source::Map(map),
            (_, None) => Source::Studio,
        };
        let turn = flags.contains(Variant::TURNED).then(|| oriel_render::environment_turn(packet));
        let frame = Uniforms {
            flags,
            rays: Rays::new(&packet.main.camera, 1),
            exposure: packet.view.options.exposure,
            lights: &lights,
            environment: Environment { source, intensity: packet.environment.intensity, turn },
            traced: measurements.traced,
        };

        let antialias = color.is_some() && flags.contains(Variant::MULTISAMPLE);
        let pass = &self.pass(Viewport::new(&packet.main.camera, 1, antialias), |_| true)?;
        let outputs =
            Variant::WRITES_NORMAL.when(measurements.normal.is_some()) | field.when(measurements.occlusion.is_some());
        let picture = Picture {
            pass,
            frame: &frame,
            overlay: Overlay::new(&packet.main, &pass.viewport, self.budget)?,
            color,
            measurements,
            shaded: self.variants(|traits| traits.shaded(flags)),
            measured: self.variants(|traits| traits.measured(outputs)),
        };
        Tiles::share(
            pass.viewport.size,
            self.budget,
            |tiles| dispatch!(self.renderer.level, simd => picture.draw(simd, tiles)),
        )?;
        Ok(pass.bins.stats(self.scene))
    }
}
