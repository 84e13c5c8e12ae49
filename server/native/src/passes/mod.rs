//! The passes of a frame. A frame without glass that does not read the distance field has only one.

mod blur;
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
use oriel_field::{FieldSampler, WithGlass};
use oriel_packet::FramePacket;
use oriel_proto::v1;
use oriel_render::{Budget, ColorPass, Finish, Frame, Image, Lease, Lights, Rays, RenderError, TracePlan, Variant};
use oriel_scene::{DebugView, EnvironmentSource, OutputKind};

use self::field::Tracer;
use self::measure::Measurements;
use self::overlay::Overlay;
use self::picture::{ColorTarget, Picture};
use self::rasterizer::Pass;
use self::tiles::{Canvas, Tiles};
use crate::Renderer;
use crate::raster::{Bins, MAX_SIDE, Viewport};
use crate::scene::Scene;
use crate::shading::environment::{AmbientLight, Environment};
use crate::shading::field_image::{FilterPhase, TracedImage};
use crate::shading::field_sample::Field;
use crate::shading::frame::Uniforms;
use crate::shading::shadow_pages::SharedPages;
use crate::shading::transmission::BehindGlass;

/// The most texels that are traced for a frame without anti-aliasing. Each costs as much as ten shaded pixels.
const TRACED_TEXELS: u32 = 320 * 180;

struct Passes<'a> {
    renderer: &'a Renderer,
    scene: &'a Scene<'a>,
    budget: &'a Budget<'a>,
    /// What earlier passes have made for the later ones.
    traced: Option<TracedImage>,
    pages: Option<SharedPages<'a>>,
    behind_glass: Option<BehindGlass>,
}

pub(crate) fn draw(
    renderer: &Renderer,
    packet: &FramePacket,
    field: Option<&WithGlass<FieldSampler>>,
    budget: &Budget,
) -> Result<Frame, RenderError> {
    let (camera, options) = (&packet.main.camera, &packet.view.options);
    let size = UVec2::new(camera.width, camera.height);
    RenderError::check_limit("a side of the image", size.max_element().into(), MAX_SIDE.into())?;
    let scene = &Scene::new(&renderer.assets, packet, budget)?;
    let pages = renderer.shadows.for_frame(packet).map(|shadows| SharedPages::new(shadows, budget));
    let mut passes = Passes { renderer, scene, budget, traced: None, pages, behind_glass: None };
    let field = field.and_then(|samplers| Field::with_glass(samplers, camera.eye));
    if let Some((field, plan)) = field.as_ref().zip(TracePlan::new(packet, TRACED_TEXELS)?) {
        passes.traced = Some(passes.trace(field, &plan)?);
    }
    if ColorPass::is_glass_seen(packet) {
        passes.behind_glass = Some(passes.behind_glass(size)?);
    }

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
    let (mut measurements, mut linear) = (Measurements::default(), None);
    for Image { kind, words, .. } in others {
        match kind {
            OutputKind::LinearColor => linear = Some(ColorTarget::Linear(Canvas::new(words, size))),
            OutputKind::Id => measurements.id = Some(Canvas::new(words, size)),
            OutputKind::Depth => measurements.depth = Some(Canvas::new(words, size)),
            OutputKind::Normal => measurements.normal = Some(Canvas::new(words, size)),
            _ => measurements.occlusion = Some(Canvas::new(words, size)),
        }
    }
    let mut colors = color.map(ColorTarget::Encoded).into_iter().chain(linear);
    let stats = passes.picture(colors.next(), measurements)?;
    if let Some(second) = colors.next() {
        passes.picture(Some(second), Measurements::default())?;
    }
    drop(colors);
    Ok(finish.apply(images, stats))
}

impl<'a> Passes<'a> {
    fn words(&self, count: usize) -> Result<Lease<usize, Vec<u32>>, RenderError> {
        self.renderer
            .images
            .lease(count, 4 * count as u64, || self.budget.reserve::<u32>(count).map(|()| vec![0; count]))
    }

    fn pass(&self, viewport: Viewport, wanted: impl Fn(Variant) -> bool + Sync) -> Result<Pass<'a>, RenderError> {
        let bins = Bins::new(self.renderer.level, self.scene, &viewport, &wanted, self.budget)?;
        Ok(Pass { scene: self.scene, viewport, bins, budget: self.budget })
    }

    fn variants(&self, of_traits: impl Fn(Variant) -> Variant) -> Vec<Variant> {
        self.scene.styles.iter().map(|style| of_traits(style.traits)).collect()
    }

    fn trace(&self, field: &Field, plan: &TracePlan) -> Result<TracedImage, RenderError> {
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
        let phases = size.to_array().map(|texels| FilterPhase::of_blocks(texels, plan.divisor));
        Ok(TracedImage { size, divisor: plan.divisor, first_slot, slot_count, layers, phases })
    }

    fn behind_glass(&self, size: UVec2) -> Result<BehindGlass, RenderError> {
        let (camera, mut words) = (&self.scene.packet.main.camera, self.words(size.element_product() as usize)?);
        self.picture(Some(ColorTarget::Radiance(Canvas::new(&mut words, size))), Measurements::default())?;
        self.budget.reserve::<u32>(2 * words.len())?;
        Ok(BehindGlass {
            levels: blur::mip_levels(self.renderer.level, size, &words),
            image_from_relative: Viewport::new(camera, 1, false).image_from_relative,
            orthographic: camera.orthographic,
            blur_scale: oriel_render::blur_scale(camera),
        })
    }

    fn picture<'b>(
        &self,
        color: Option<ColorTarget<'b>>,
        measurements: Measurements<'b>,
    ) -> Result<v1::DrawStats, RenderError> {
        let packet = self.scene.packet;
        let lights = Lights::new(packet)?;
        let kind = match color {
            None | Some(ColorTarget::Encoded(_)) => ColorPass::Displayed,
            Some(ColorTarget::Linear(_)) => ColorPass::Linear,
            Some(ColorTarget::Radiance(_)) => ColorPass::BehindGlass,
        };
        let field = Variant::FIELD.when(self.traced.is_some());
        let flags = Variant::of_colors(packet, &lights, kind) | field;
        let map = packet.environment_map.as_ref().map(|image| self.renderer.assets.environment(image, self.budget));
        let map = map.transpose()?;
        let source = match (&packet.environment.source, &map) {
            (EnvironmentSource::Uniform(color), _) => AmbientLight::Color(*color),
            (_, Some(map)) => AmbientLight::Map(map),
            (_, None) => AmbientLight::Studio,
        };
        let turn = flags.contains(Variant::TURNED).then(|| oriel_render::environment_turn(packet));
        let frame = Uniforms {
            flags,
            rays: Rays::new(&packet.main.camera, 1),
            pixel_size: oriel_render::pixel_size(&packet.main.camera),
            pixel_error: packet.view.options.pixel_error,
            exposure: packet.view.options.exposure,
            background: kind.background(packet),
            lights: &lights,
            environment: Environment { source, intensity: oriel_render::environment_intensity(packet), turn },
            traced: self.traced.as_ref(),
            pages: self.pages.as_ref(),
            behind_glass: self.behind_glass.as_ref(),
        };

        let antialias = color.is_some() && flags.contains(Variant::MULTISAMPLE);
        let pass = &self.pass(Viewport::new(&packet.main.camera, 1, antialias), |traits| kind.shows(traits, flags))?;
        let outputs = Variant::WRITES_NORMAL.when(measurements.normal.is_some())
            | (field | flags.sun_shadow()).when(measurements.occlusion.is_some());
        let picture = Picture {
            pass,
            frame: &frame,
            overlay: Overlay::new((&packet.main.camera, kind.lines(packet)), &pass.viewport, self.budget)?,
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
