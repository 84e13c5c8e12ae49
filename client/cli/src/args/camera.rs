use std::path::Path;

use anyhow::bail;
use oriel_client::glam::{DQuat, DVec3, Vec3};
use oriel_client::{Camera, Import, v1};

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
    /// The camera that the flags describe, with what they leave out chosen for a picture of this width over height.
    /// One that is to orbit stands far enough back for every side of the subject.
    pub async fn camera(&self, opened: &SourceWorld, aspect: f32, orbits: bool) -> anyhow::Result<Camera> {
        let mut camera = match &self.camera {
            Some(name) => named_camera(opened, name).await?,
            None => self.pose(opened, aspect, orbits).await?,
        };
        camera = self.fov.into_iter().fold(camera, Camera::fov_y);
        camera = self.orthographic.into_iter().fold(camera, Camera::orthographic);
        if let Some([fx, fy, cx, cy]) = self.intrinsics {
            camera = camera.intrinsics(fx, fy, cx, cy);
        }
        camera = self.near.into_iter().fold(camera, Camera::near);
        Ok(self.far.into_iter().fold(camera, Camera::far))
    }

    async fn pose(&self, opened: &SourceWorld, aspect: f32, orbits: bool) -> anyhow::Result<Camera> {
        let look = |eye: DVec3, target: DVec3| self.up.into_iter().fold(Camera::look_at_exact(eye, target), Camera::up);
        if let (Some(eye), Some(target)) = (self.eye, self.target) {
            return Ok(look(eye, target));
        }
        let needs_the_whole = orbits || self.eye.is_some() || self.orthographic.is_some();
        let vantage = self.from.or(needs_the_whole.then_some(Vantage::Outside));
        let chosen = opened.world.viewpoint_from(Vantage::to_message(vantage), aspect).await?;
        let [mut eye, middle] = chosen.exact();
        if orbits && chosen.radius > 0.0 {
            let narrowest = ((chosen.fov_y / 2.0).tan() * aspect.min(1.0)).atan();
            eye = middle + (eye - middle).normalize() * f64::from(chosen.radius / narrowest.sin());
        }
        let target = self.target.unwrap_or(middle);
        Ok(match self.eye {
            Some(eye) => look(eye, target),
            None => look(eye, target).fov_y(chosen.fov_y).near(chosen.near),
        })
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

async fn named_camera(opened: &SourceWorld, name: &str) -> anyhow::Result<Camera> {
    let content = opened.world.snapshot().await?.into_content()?;
    let cameras = || content.entities().values().filter(|entity| entity.camera.is_some());
    let ids: Vec<_> = cameras().map(|entity| entity.id.as_str()).collect();
    let choose = |name: &str| choose(&ids, opened.root.as_deref(), name);
    let id = choose(name).or_else(|unknown| {
        let node = opened.file.as_deref().and_then(|file| node_of_camera(file, name));
        node.into_iter().flatten().find_map(|name| choose(&name).ok()).ok_or(unknown)
    })?;
    // The lens is spelled out, so that a flag such as --far changes one part of it and keeps the rest.
    Ok(Camera::entity(id).with(|camera| camera.projection = content.entities()[id].camera))
}

/// glTF names a camera apart from its node, and entities are named after nodes. Gives both ids that the node may have.
fn node_of_camera(file: &Path, name: &str) -> Option<[String; 2]> {
    let document = Import::file(file).document().ok()?;
    let camera = document["cameras"].as_array()?.iter().position(|camera| camera["name"] == name)?;
    let (index, node) = document["nodes"].as_array()?.iter().enumerate().find(|(_, node)| node["camera"] == camera)?;
    let name = node["name"].as_str().unwrap_or_default();
    Some([format!("{name}#{index}"), name.to_owned()])
}

/// Finds the one camera that a name means: its id, its id under a root, or either side of a `NAME#INDEX`.
fn choose<'a>(ids: &[&'a str], root: Option<&str>, name: &str) -> anyhow::Result<&'a str> {
    let short = |id: &'a str| match root {
        Some(root) => id.strip_prefix(root).and_then(|rest| rest.strip_prefix('/')).unwrap_or(id),
        None => id.split_once('/').map_or(id, |(_, rest)| rest),
    };
    let tests: [&dyn Fn(&'a str) -> bool; 3] = [&|id| id == name, &|id| short(id) == name, &|id| {
        short(id).rsplit_once('#').is_some_and(|(shared, index)| shared == name || (shared.is_empty() && index == name))
    }];
    for test in tests {
        match ids.iter().copied().filter(|id| test(id)).collect::<Vec<_>>()[..] {
            [] => {}
            [id] => return Ok(id),
            ref several => bail!("{name:?} could be any of the cameras {several:?}"),
        }
    }
    match ids.iter().map(|id| short(id)).collect::<Vec<_>>()[..] {
        [] => bail!("there is no camera {name:?}, nor any other; use --eye and --target"),
        ref names => bail!("there is no camera {name:?}; there are {names:?}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_camera_is_found_by_any_unambiguous_name() {
        let ids = ["set/#4", "set/Hall", "set/Spy#1", "set/Spy#2"];
        for (name, id) in [("Hall", "set/Hall"), ("set/Hall", "set/Hall"), ("Spy#2", "set/Spy#2"), ("4", "set/#4")] {
            assert_eq!(choose(&ids, Some("set"), name).unwrap(), id);
            assert_eq!(choose(&ids, None, name).unwrap(), id);
        }
        assert!(choose(&ids, None, "Spy").unwrap_err().to_string().contains("any of"));
        assert!(choose(&ids, None, "Roof").unwrap_err().to_string().contains("\"Hall\""));
    }
}
