use oriel_client::glam::{DQuat, DVec3, Vec3};
use oriel_client::{Camera, v1};

use super::placement::OutsideStand;
use super::source::SourceWorld;
use super::value;

/// Where to look from, and through what lens.
#[derive(clap::Args)]
#[command(next_help_heading = "Camera", about = None, long_about = None)]
pub struct CameraArgs {
    /// Where the camera is [default: framing a model, or standing in a level]
    #[arg(long, value_name = "X,Y,Z", value_parser = value::point, allow_hyphen_values = true)]
    eye: Option<DVec3>,
    /// What it looks at [default: the middle of the subject]
    #[arg(long, value_name = "X,Y,Z", value_parser = value::point, allow_hyphen_values = true)]
    target: Option<DVec3>,
    /// Which side the automatic camera is on [default: inside if there is an interior]
    #[arg(long, value_name = "SIDE", conflicts_with_all = ["eye", "camera"])]
    from: Option<Vantage>,
    /// The picture's up [default: 0,1,0]
    #[arg(long, value_name = "X,Y,Z", value_parser = value::vector, allow_hyphen_values = true)]
    up: Option<Vec3>,
    /// Look through one of the file's cameras, by its name, its node's name or its entity's id
    #[arg(long, value_name = "NAME", conflicts_with_all = ["eye", "target", "up"])]
    camera: Option<String>,
    /// The angle from top to bottom [default: 60, or 35 where a model is framed from outside]
    #[arg(long, value_name = "DEGREES", value_parser = value::angle_of_view, group = "lens")]
    fov: Option<f32>,
    /// Project in parallel, showing this many metres from top to bottom
    #[arg(long, value_name = "HEIGHT", group = "lens")]
    orthographic: Option<f32>,
    /// Project as a calibrated pinhole, in pixels from the top-left corner
    #[arg(long, value_name = "FX,FY,CX,CY", value_parser = value::numbers::<4>, group = "lens")]
    intrinsics: Option<[f32; 4]>,
    /// Draw nothing nearer than this [default: near enough to cut nothing away]
    #[arg(long, value_name = "METRES")]
    near: Option<f32>,
    /// Draw nothing farther than this
    #[arg(long, value_name = "METRES")]
    far: Option<f32>,
}

/// Which side the automatic camera is on.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Vantage {
    Outside,
    Inside,
}

impl Vantage {
    pub fn to_message(choice: Option<Self>) -> v1::Vantage {
        match choice {
            None => v1::Vantage::Unspecified,
            Some(Self::Outside) => v1::Vantage::Outside,
            Some(Self::Inside) => v1::Vantage::Inside,
        }
    }
}

impl CameraArgs {
    /// The camera that the flags describe, with what they leave out chosen for a picture of this size. One that is to
    /// orbit stands far enough back for every side of the subject. A named one has no lens here, so it keeps its own.
    pub async fn camera(&self, opened: &SourceWorld, size: (u32, u32), orbits: bool) -> anyhow::Result<Camera> {
        Ok(match &self.camera {
            Some(name) => Camera::entity(opened.camera_entity(name).await?),
            None => self.with_lens(self.pose(opened, size, orbits).await?),
        })
    }

    /// Changes the parts of a camera's lens that the flags give.
    pub fn with_lens(&self, mut camera: Camera) -> Camera {
        camera = self.fov.into_iter().fold(camera, Camera::fov_y);
        camera = self.orthographic.into_iter().fold(camera, Camera::orthographic);
        if let Some([fx, fy, cx, cy]) = self.intrinsics {
            camera = camera.intrinsics(fx, fy, cx, cy);
        }
        camera = self.near.into_iter().fold(camera, Camera::near);
        self.far.into_iter().fold(camera, Camera::far)
    }

    /// Refuses a floor that the camera would not see. With an eye of its own, the up may only roll the picture.
    pub fn check_ground(&self) -> anyhow::Result<()> {
        const LIMIT: &str = "--ground is a floor that faces +Y, whatever --up is";
        if self.other_up().is_some() {
            anyhow::ensure!(self.eye.is_some(), "{LIMIT}; leave one of them out");
            eprintln!("note: {LIMIT}");
        }
        Ok(())
    }

    /// The up, unless it is +Y.
    fn other_up(&self) -> Option<Vec3> {
        self.up.filter(|up| up.normalize_or_zero() != Vec3::Y)
    }

    async fn pose(&self, opened: &SourceWorld, size: (u32, u32), orbits: bool) -> anyhow::Result<Camera> {
        let look = |eye: DVec3, target: DVec3| self.up.into_iter().fold(Camera::look_at_exact(eye, target), Camera::up);
        if let (Some(eye), Some(target)) = (self.eye, self.target) {
            return Ok(look(eye, target));
        }
        let needs_the_whole = orbits || self.eye.is_some() || self.orthographic.is_some();
        let vantage = self.from.or(needs_the_whole.then_some(Vantage::Outside));
        let (width, height) = (size.0 as f32, size.1 as f32);
        let chosen = opened.world.viewpoint_from(Vantage::to_message(vantage), width / height).await?;
        let [eye, middle] = chosen.exact();
        let target = self.target.unwrap_or(middle);
        if let Some(eye) = self.eye {
            return Ok(look(eye, target));
        }
        let refits = orbits || self.fov.is_some() || self.intrinsics.is_some() || self.other_up().is_some();
        if chosen.radius <= 0.0 || !(refits || self.orthographic.is_some()) {
            return Ok(look(eye, target).fov_y(chosen.fov_y).near(chosen.near));
        }
        let mut stand = OutsideStand::new(&chosen);
        self.other_up().into_iter().for_each(|up| stand.turn_to(up));
        if refits {
            stand.fit(match self.intrinsics {
                Some([fx, fy, cx, cy]) => (cx.min(width - cx) / fx).min(cy.min(height - cy) / fy),
                None => (self.fov.unwrap_or(chosen.fov_y) / 2.0).tan() * (width / height).min(1.0),
            });
        }
        if let Some(shown) = self.orthographic
            && let Some((min, max)) = opened.world.bounds().await?
        {
            let reach = (middle - min.as_dvec3()).max(max.as_dvec3() - middle).length();
            stand.clear_ground(shown, self.up.unwrap_or(Vec3::Y), reach);
        }
        Ok(look(middle + stand.offset, target).fov_y(chosen.fov_y).near(stand.near))
    }
}

/// A camera that looks at a point, carried round the upright axis through that point by a share of a full turn.
pub fn orbited(mut camera: v1::Camera, turns: f64) -> v1::Camera {
    if let Some(v1::camera::Pose::LookAt(pose)) = &mut camera.pose {
        let (eye, target) =
            (v1::Offset::join(pose.eye, pose.eye_offset), v1::Offset::join(pose.target, pose.target_offset));
        let axis = pose.up.and_then(|up| Vec3::from(up).as_dvec3().try_normalize()).unwrap_or(DVec3::Y);
        let turn = DQuat::from_axis_angle(axis, turns * std::f64::consts::TAU);
        *pose = v1::LookAt { up: pose.up, ..v1::LookAt::between(target + turn * (eye - target), target) };
    }
    camera
}
