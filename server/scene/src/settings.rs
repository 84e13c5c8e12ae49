use glam::{Vec3, Vec4};
use oriel_proto::v1::{self, environment_settings::Source};

use crate::{At, Error, Stages, check};

/// What holds for a whole world, with defaults filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub fallback_material: Option<String>,
    /// The stages of instances that name none.
    pub stages: Stages,
    pub geometry_budget_bytes: Option<u64>,
    pub reference_fov_y: Option<f32>,
    pub field: FieldSettings,
    pub environment: Environment,
    pub(crate) source: v1::WorldSettings,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FieldSettings {
    pub levels: u32,
    pub resolution: u32,
    /// `None` follows the scene and the view.
    pub cell_size: Option<f32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Environment {
    pub source: EnvironmentSource,
    pub intensity: f32,
    /// The rotation about +Y, in radians.
    pub rotation: f32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum EnvironmentSource {
    Studio,
    Uniform(Vec3),
    /// The id of an equirectangular texture, which may not be there yet.
    Texture(String),
}

impl Settings {
    /// An absent section changes nothing when it is set, so this gives each default as an empty one.
    pub(crate) fn every_section(source: &v1::WorldSettings) -> v1::WorldSettings {
        let v1::WorldSettings { extraction, lod, field, environment, imports: _ } = source.clone();
        v1::WorldSettings {
            extraction: Some(extraction.unwrap_or_default()),
            lod: Some(lod.unwrap_or_default()),
            field: Some(field.unwrap_or_default()),
            environment: Some(environment.unwrap_or_default()),
            imports: Vec::new(),
        }
    }

    pub(crate) fn parse(source: v1::WorldSettings) -> Result<Self, Error> {
        let extraction = source.extraction.clone().unwrap_or_default();
        let fallback = check::reference(&extraction.fallback_material).at("extraction.fallback_material")?;
        let reference_fov_y = source.lod.and_then(|lod| lod.reference_fov_y);
        Ok(Self {
            fallback_material: (!fallback.is_empty()).then(|| fallback.to_owned()),
            stages: Stages::parse(&extraction.stages).at("extraction")?.unwrap_or(Stages::all()),
            geometry_budget_bytes: Some(extraction.geometry_budget_bytes).filter(|&bytes| bytes > 0),
            reference_fov_y: reference_fov_y.map(check::view_angle).transpose().at("lod.reference_fov_y")?,
            field: FieldSettings::parse(source.field.unwrap_or_default()).at("field")?,
            environment: Environment::parse(source.environment.clone().unwrap_or_default()).at("environment")?,
            source,
        })
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::parse(v1::WorldSettings::default()).expect("the defaults are valid")
    }
}

impl FieldSettings {
    fn parse(source: v1::FieldSettings) -> Result<Self, Error> {
        Ok(Self {
            levels: check::within(source.levels.unwrap_or(4), 1..=8).at("levels")?,
            resolution: check::within(source.resolution.unwrap_or(64), 16..=128).at("resolution")?,
            cell_size: source.cell_size.map(|size| check::within(size, 0.001..=1000.0)).transpose().at("cell_size")?,
        })
    }
}

impl Default for FieldSettings {
    fn default() -> Self {
        Settings::default().field
    }
}

impl Environment {
    fn parse(settings: v1::EnvironmentSettings) -> Result<Self, Error> {
        let source = match settings.source {
            None => EnvironmentSource::Studio,
            Some(Source::Color(color)) => {
                EnvironmentSource::Uniform(check::color(Some(color), Vec4::ONE).at("color")?.truncate())
            }
            Some(Source::Texture(id)) => EnvironmentSource::Texture(check::id(&id).at("texture")?.to_owned()),
        };
        Ok(Self {
            source,
            intensity: check::non_negative(settings.intensity.unwrap_or(1.0)).at("intensity")?,
            rotation: check::finite(settings.rotation).at("rotation")?,
        })
    }
}
