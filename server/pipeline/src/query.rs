//! Finds entities, with the spatial indexes where a query names a place.

use glam::Vec2;
use oriel_proto::v1;
use oriel_scene::{At, Camera, Culling, Error, Limits, Page, Query, View};

use crate::Pipeline;

impl Pipeline {
    pub fn query(&mut self, request: &v1::QueryEntitiesRequest, limits: &Limits) -> Result<Page<v1::Entity>, Error> {
        self.settle();
        let query = Query::parse(request)?;
        if request.rectangle.is_none() && query.bounds.is_some() {
            self.rest();
        }
        let camera = request.rectangle.as_ref().map(|rectangle| self.pose_rectangle(rectangle, limits));
        let candidates = match camera.transpose().at("rectangle")? {
            Some(camera) => Some(
                self.visibility.in_frustum(&camera).into_iter().filter(|&key| !self.world.is_hidden(key)).collect(),
            ),
            None => query.bounds.map(|bounds| self.visibility.in_box(&bounds)),
        };
        self.world.query(&query, candidates)
    }

    /// Poses what can show in a rectangle, and returns the camera whose whole picture that is.
    fn pose_rectangle(&mut self, rectangle: &v1::ScreenRectangle, limits: &Limits) -> Result<Camera, Error> {
        let view = rectangle.view.as_ref().ok_or_else(|| Error::invalid("is required"));
        let view = view.and_then(|view| View::parse(view, limits)).at("view")?;
        let camera = self.pose_cameras(&view, view.time).and_then(|_| view.resolve_camera(&self.world)).at("view")?;
        let camera = cropped(camera, rectangle)?;
        self.pose(&self.visibility.rigs_in_view(&camera, Culling::FrustumOnly, 0.0).into_iter().collect(), view.time);
        Ok(camera)
    }
}

fn cropped(mut camera: Camera, rectangle: &v1::ScreenRectangle) -> Result<Camera, Error> {
    let [min, max] = [rectangle.min, rectangle.max].map(|corner| Vec2::from(corner.unwrap_or_default()));
    if !(min.cmplt(max).all() && min.min_element() > -Limits::COORDINATE && max.max_element() < Limits::COORDINATE) {
        return Err(
            Error::invalid(format_args!("must be finite, and right of and below min, {min}, not {max}")).at("max")
        );
    }
    let (origin, size) = (Vec2::new(camera.left, camera.top), Vec2::new(camera.width as f32, camera.height as f32));
    let per_pixel = (Vec2::new(camera.right, camera.bottom) - origin) / size;
    [camera.left, camera.top] = (origin + min * per_pixel).to_array();
    [camera.right, camera.bottom] = (origin + max * per_pixel).to_array();
    Ok(camera)
}
