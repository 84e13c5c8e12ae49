use std::sync::Arc;

use glam::{Vec3, Vec4};
use oriel_proto::v1;

use super::CameraSpec;
use crate::{At, Error, check};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Culling {
    Full,
    FrustumOnly,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ToneMapping {
    PbrNeutral,
    Aces,
    Agx,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shadows {
    None,
    /// Soft shadows are traced through the distance field.
    Soft,
    Sharp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Background {
    /// A linear colour with straight alpha. It is neither exposed nor tone mapped.
    Color(Vec4),
    Environment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DebugView {
    Rooms,
    Portals,
    Bounds,
    Levels,
    Clusters,
    Field,
}

/// How a view is drawn, with defaults filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    pub culling: Culling,
    pub ambient_occlusion: bool,
    /// `None` follows the scene. The view in a frame's packet has it filled in.
    pub ambient_occlusion_radius: Option<f32>,
    pub shadows: Shadows,
    /// The unit vector to the view's own sun.
    pub sun: Option<Vec3>,
    pub ground: bool,
    pub antialias: bool,
    pub field_center: Option<Vec3>,
    pub pixel_error: f32,
    /// The exposure as a factor, not in stops.
    pub exposure: f32,
    pub tone_mapping: ToneMapping,
    pub background: Background,
    /// Entity ids, which need not exist.
    pub selection: Arc<[String]>,
    pub debug_view: Option<DebugView>,
    pub culling_camera: Option<CameraSpec>,
}

const DARK_GREY: Vec4 = Vec4::new(0.02, 0.02, 0.02, 1.0);

impl Options {
    pub(super) fn parse(source: &v1::RenderOptions) -> Result<Self, Error> {
        let background = check::color(source.background, DARK_GREY).at("background")?;
        let radius = source.ambient_occlusion_radius.map(|radius| check::positive(radius).and_then(check::coordinate));
        Ok(Self {
            culling: match check::known(source.culling).at("culling")? {
                v1::Culling::Unspecified | v1::Culling::Full => Culling::Full,
                v1::Culling::FrustumOnly => Culling::FrustumOnly,
                v1::Culling::None => Culling::None,
            },
            ambient_occlusion: source.ambient_occlusion,
            ambient_occlusion_radius: radius.transpose().at("ambient_occlusion_radius")?,
            shadows: match check::known(source.shadows).at("shadows")? {
                v1::Shadows::Unspecified | v1::Shadows::None => Shadows::None,
                v1::Shadows::DistanceField => Shadows::Soft,
                v1::Shadows::Sharp => Shadows::Sharp,
            },
            sun: source.sun.map(direction).transpose().at("sun")?,
            ground: source.ground,
            antialias: source.antialias,
            field_center: source.field_center.map(check::vec3).transpose().at("field_center")?,
            pixel_error: check::non_negative(source.pixel_error.unwrap_or(1.0)).at("pixel_error")?,
            exposure: check::non_negative(source.exposure.unwrap_or(1.0)).at("exposure")?,
            tone_mapping: match check::known(source.tone_mapping).at("tone_mapping")? {
                v1::ToneMapping::Unspecified | v1::ToneMapping::PbrNeutral => ToneMapping::PbrNeutral,
                v1::ToneMapping::Aces => ToneMapping::Aces,
                v1::ToneMapping::Agx => ToneMapping::Agx,
                v1::ToneMapping::None => ToneMapping::None,
            },
            background: if source.show_environment { Background::Environment } else { Background::Color(background) },
            selection: source.selection.as_slice().into(),
            debug_view: match check::known(source.debug_view).at("debug_view")? {
                v1::DebugView::Unspecified => None,
                v1::DebugView::Rooms => Some(DebugView::Rooms),
                v1::DebugView::Portals => Some(DebugView::Portals),
                v1::DebugView::Bounds => Some(DebugView::Bounds),
                v1::DebugView::Levels => Some(DebugView::Levels),
                v1::DebugView::Clusters => Some(DebugView::Clusters),
                v1::DebugView::Field => Some(DebugView::Field),
            },
            culling_camera: source.culling_camera.as_ref().map(CameraSpec::parse).transpose().at("culling_camera")?,
        })
    }

    /// Whether occlusion or shadows are traced through the distance field.
    pub fn traces_field(&self) -> bool {
        self.ambient_occlusion || self.shadows == Shadows::Soft
    }
}

fn direction(vector: v1::Vec3) -> Result<Vec3, Error> {
    check::vec3(vector)?.try_normalize().ok_or_else(|| Error::invalid("is zero, which is no direction"))
}

impl Default for Options {
    fn default() -> Self {
        Self::parse(&v1::RenderOptions::default()).expect("the defaults are valid")
    }
}
