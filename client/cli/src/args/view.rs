use clap::ValueEnum;
use oriel_client::glam::{Vec3, Vec4};
use oriel_client::{Camera, RenderTerms, View, World, v1};

use super::camera::CameraArgs;
use super::source::SourceWorld;
use super::value::{self, Time};

/// A view: its size, its camera and how it is drawn.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct ViewArgs {
    #[command(flatten)]
    camera: CameraArgs,
    /// The picture's size in pixels
    #[arg(long, value_name = "WxH", value_parser = value::size, default_value = "1280x720", help_heading = "Camera")]
    size: (u32, u32),
    /// The moment to show. In a file it means the first animation, unless --animation names another. `oriel render`
    /// also takes FROM..TO, or `..` for the whole animation [default: 0]
    #[arg(long, value_name = "SECONDS", value_parser = value::time, allow_hyphen_values = true, help_heading = "Model")]
    pub time: Option<Time>,
    #[command(flatten)]
    look: ShadingArgs,
}

impl ViewArgs {
    /// The view that the flags describe. It has no outputs yet.
    pub async fn view(&self, opened: &SourceWorld) -> anyhow::Result<View> {
        let time = match self.time {
            None => 0.0,
            Some(Time::At(time)) => opened.playing_clip().await.map(|_| time)?,
            Some(Time::Range(..)) => anyhow::bail!("this shows one moment, so --time cannot be a range"),
        };
        self.with_posed_lens(&opened.world, self.timeless_view(opened, false).await?.time(time)).await
    }

    /// The view that the flags describe, without its time. A camera that is to orbit stands far enough back for that.
    /// Each moment of it must go through [`Self::with_posed_lens`].
    pub async fn timeless_view(&self, opened: &SourceWorld, orbits: bool) -> anyhow::Result<View> {
        let (width, height) = self.size;
        if self.look.ground {
            self.camera.check_ground()?;
        }
        let camera = self.camera.camera(opened, self.size, orbits).await?;
        let options =
            v1::RenderOptions { antialias: !self.look.no_antialias, ..self.look.options(opened, &camera).await? };
        Ok(View::new(camera).size(width, height).with(|view| view.options = Some(options)))
    }

    /// Spells out a named camera's lens at the view's time, if a flag changes a part of it or a culling camera shares it.
    pub async fn with_posed_lens(&self, world: &World, view: View) -> anyhow::Result<View> {
        let Some(v1::camera::Pose::Entity(id)) = view.camera.as_ref().and_then(|camera| camera.pose.as_ref()) else {
            return Ok(view);
        };
        let own = Camera::entity(id);
        if self.camera.with_lens(own.clone()) == own && self.look.cull_eye.is_none() {
            return Ok(view);
        }
        let probe = View::new(own.clone()).size(view.width(), view.height()).time(view.time);
        let frame = world.render_with(probe, RenderTerms::new().allow_incomplete()).await?;
        let posed = frame.header().camera.as_ref().and_then(|camera| camera.projection);
        let camera = self.camera.with_lens(own.with(|camera| camera.projection = posed));
        let culling_camera = self.look.culling_camera(&camera);
        Ok(view.camera(camera).options(|options| options.culling_camera = culling_camera))
    }

    /// Whether the background lets anything show through.
    pub fn is_transparent(&self) -> bool {
        self.look.background.is_some_and(|color| color.w < 1.0)
    }
}

/// How a view is drawn.
#[derive(clap::Args)]
#[command(next_help_heading = "Look", about = None, long_about = None)]
pub struct ShadingArgs {
    /// Leave out ambient occlusion, and with it the distance field
    #[arg(long, visible_alias = "no-ao")]
    no_ambient_occlusion: bool,
    /// How far ambient occlusion reaches [default: 1 in a level, a twelfth of a model]
    #[arg(long, value_name = "METRES", conflicts_with = "no_ambient_occlusion")]
    ambient_occlusion_radius: Option<f32>,
    /// Draw the sharp shadows of every light
    #[arg(long)]
    shadows: bool,
    /// Trace soft shadows through the distance field, in place of sharp ones
    #[arg(long)]
    soft_shadows: bool,
    /// Add a sun, with its shadows: degrees from +Z towards +X and degrees up, or a direction as X,Y,Z
    #[arg(long, value_name = "AZIMUTH,ELEVATION", value_parser = value::direction, allow_hyphen_values = true)]
    sun: Option<Vec3>,
    /// Add a floor under the scene that shows only its shadow
    #[arg(long)]
    ground: bool,
    /// Smooth the edges in colour [default: on, but off in the viewer]
    #[arg(long, overrides_with = "no_antialias")]
    antialias: bool,
    /// Leave the edges as they are, which is faster
    #[arg(long)]
    no_antialias: bool,
    /// Multiply the light before tone mapping [default: 1, unless the picture would be unreadable]
    #[arg(long, value_name = "FACTOR")]
    exposure: Option<f32>,
    /// How bright light maps to the screen
    #[arg(long, value_name = "MAPPING", default_value = "pbr-neutral")]
    tone_mapping: ToneMapping,
    /// The colour where nothing is drawn: sRGB as RRGGBB or RRGGBBAA, or "transparent"
    #[arg(long, value_name = "COLOR", value_parser = value::color)]
    background: Option<Vec4>,
    /// Show the environment where nothing is drawn
    #[arg(long, conflicts_with = "background")]
    show_environment: bool,
    /// The error that virtualized meshes may show; 0 draws full detail [default: 1]
    #[arg(long, value_name = "PIXELS")]
    pixel_error: Option<f32>,
    /// Which culling runs
    #[arg(long, default_value = "full")]
    culling: Culling,
    /// Cull and pick levels from here, while looking from the camera
    #[arg(long, value_name = "X,Y,Z", value_parser = value::vector, allow_hyphen_values = true, requires = "cull_target")]
    cull_eye: Option<Vec3>,
    /// What --cull-eye looks at
    #[arg(long, value_name = "X,Y,Z", value_parser = value::vector, allow_hyphen_values = true, requires = "cull_eye")]
    cull_target: Option<Vec3>,
    /// The centre of the distance field [default: it follows the camera and the scene]
    #[arg(long, value_name = "X,Y,Z", value_parser = value::vector, allow_hyphen_values = true)]
    field_center: Option<Vec3>,
    /// Outline this entity and its descendants, by its id or its name. May be repeated
    #[arg(long, value_name = "NAME")]
    select: Vec<String>,
    /// Show the pipeline's workings
    #[arg(long, value_name = "VIEW")]
    debug_view: Option<DebugView>,
}

impl ShadingArgs {
    fn shadows(&self) -> v1::Shadows {
        match (self.soft_shadows, self.shadows || self.sun.is_some() || self.ground) {
            (true, _) => v1::Shadows::DistanceField,
            (false, true) => v1::Shadows::Sharp,
            (false, false) => v1::Shadows::None,
        }
    }

    /// The camera to cull with, if that is another. It shares this one's lens.
    fn culling_camera(&self, camera: &Camera) -> Option<v1::Camera> {
        let (eye, target) = self.cull_eye.zip(self.cull_target)?;
        Some(v1::Camera { projection: camera.projection, ..Camera::look_at(eye, target).into() })
    }

    /// The options for a view of a world through this camera.
    pub async fn options(&self, opened: &SourceWorld, camera: &Camera) -> anyhow::Result<v1::RenderOptions> {
        let mut selection = Vec::new();
        for name in &self.select {
            selection.push(opened.entity(name).await?);
        }
        Ok(v1::RenderOptions {
            culling: self.culling as i32,
            ambient_occlusion: !self.no_ambient_occlusion,
            shadows: self.shadows().into(),
            sun: self.sun.map(Into::into),
            ground: self.ground,
            antialias: self.antialias,
            field_center: self.field_center.map(Into::into),
            pixel_error: self.pixel_error,
            exposure: self.exposure,
            tone_mapping: self.tone_mapping as i32,
            background: self.background.map(Into::into),
            show_environment: self.show_environment,
            debug_view: self.debug_view.map_or(0, |view| view as i32),
            selection,
            culling_camera: self.culling_camera(camera),
            ambient_occlusion_radius: self.ambient_occlusion_radius,
        })
    }
}

/// Chooses an exposure, and says which, for a view that sets none and would be unreadable.
pub async fn expose(world: &World, view: View) -> anyhow::Result<View> {
    expose_for(world, view.clone(), &[view]).await
}

/// Does the same for a view that stands for all these frames.
pub async fn expose_for(world: &World, view: View, frames: &[View]) -> anyhow::Result<View> {
    if view.options.as_ref().is_some_and(|options| options.exposure.is_some() || options.debug_view != 0) {
        return Ok(view);
    }
    let Some(exposure) = world.readable_exposure_of_all(frames).await? else { return Ok(view) };
    let fault = if exposure < 1.0 { "washed out" } else { "black" };
    eprintln!("note: using --exposure {exposure}, since the picture would be {fault} at 1");
    Ok(view.exposure(exposure))
}

/// Declares the values of a flag as some of the values of the protocol's enum of the same name.
macro_rules! choices {
    ($name:ident: $($choice:ident),+) => {
        #[derive(Clone, Copy, ValueEnum)]
        enum $name {
            $($choice = v1::$name::$choice as isize),+
        }
    };
}

choices!(Culling: Full, FrustumOnly, None);
choices!(ToneMapping: PbrNeutral, Aces, Agx, None);
choices!(DebugView: Rooms, Portals, Bounds, Levels, Clusters, Field);
