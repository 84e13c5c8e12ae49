//! Entities become nodes. What glTF cannot say goes in `extras.oriel`.

use std::collections::HashMap;

use glam::Vec3;
use oriel_proto::json::to_value;
use oriel_proto::user_data::Struct;
use oriel_proto::v1::{self, environment_settings::Source};
use serde_json::{Value, json};

use crate::animations::Animator;
use crate::buffers::unit;
use crate::contents::Contents;
use crate::deformation::{fitted, target_count};
use crate::document::Document;
use crate::error::Error;
use crate::materials::Missing;
use crate::meshes::{Levels, Meshes};
use crate::rigs::Rigs;
use crate::skins::Skins;
use crate::{attachments, extras};

/// The file, and what had to be left out of it.
pub(crate) fn write(contents: &Contents, is_partial: bool) -> Result<(Vec<u8>, Vec<String>), Error> {
    let rigs = Rigs::new(&Vec::from_iter(&contents.entities));
    let mut writer = Writer {
        contents,
        document: Document::default(),
        meshes: Meshes::new(contents),
        coarser: Vec::new(),
        coarser_places: HashMap::new(),
        first_coarser: 0,
        warnings: Vec::new(),
    };
    let mut skins = Skins::new(contents.entities.len());
    let placed: Vec<_> = (0..contents.entities.len()).map(|node| writer.place(node, &rigs, &mut skins)).collect();
    writer.first_coarser = contents.entities.len() + skins.helpers.len();

    let mut children: HashMap<&str, Vec<usize>> = HashMap::new();
    for (helper, &parent) in skins.helpers.iter().enumerate() {
        children.entry(&contents.entities[parent].id).or_default().push(contents.entities.len() + helper);
    }
    for (index, entity) in contents.entities.iter().enumerate() {
        children.entry(entity.parent()).or_default().push(index);
    }
    for (entity, (levels, skin)) in contents.entities.iter().zip(placed) {
        let mut node = writer.node(entity, &levels, skin);
        node["children"] = json!(children.get(entity.id.as_str()));
        writer.document.push("nodes", node);
    }
    skins.helpers.iter().for_each(|_| _ = writer.document.push("nodes", json!({})));
    for (mesh, skin) in std::mem::take(&mut writer.coarser) {
        writer.document.push("nodes", json!({ "mesh": mesh, "skin": skin }));
    }
    let mut animator =
        Animator { document: &mut writer.document, contents, rigs: &rigs, materials: &writer.meshes.materials };
    contents.clips.values().for_each(|clip| animator.write(clip));
    let file = extras::merged_file_info(&contents.entities);
    writer
        .document
        .push("scenes", json!({ "nodes": children.get(""), "extras": extras::plain(file.scene_extras.as_ref()) }));
    let copyright = Some(&file.copyright).filter(|copyright| !copyright.is_empty());
    let asset = json!({ "copyright": copyright, "extras": extras::plain(file.asset_extras.as_ref()) });
    let partial = is_partial.then_some(true);
    let notes = json!({ "explicit": true, "ids": true, "partial": partial, "settings": writer.settings() });
    let extras = extras::of(file.extras.as_ref(), notes);
    Ok((writer.document.into_glb(asset, extras)?, writer.warnings))
}

struct Writer<'a> {
    contents: &'a Contents,
    document: Document,
    meshes: Meshes<'a>,
    /// The meshes and skins of the nodes that `MSFT_lod` names. They come last, outside the scene.
    coarser: Vec<(Option<usize>, Option<usize>)>,
    coarser_places: HashMap<(Option<usize>, Option<usize>), usize>,
    first_coarser: usize,
    warnings: Vec<String>,
}

impl<'a> Writer<'a> {
    /// Writes the meshes of an entity, and its skin.
    fn place(&mut self, node: usize, rigs: &Rigs, skins: &mut Skins<'a>) -> (Levels, Option<usize>) {
        let entity = &self.contents.entities[node];
        let levels = self.levels(entity);
        let mesh = self.mesh_of(entity).filter(|_| levels.iter().any(Option::is_some));
        (levels, mesh.and_then(|mesh| skins.write(&mut self.document, rigs, node, mesh)))
    }

    fn mesh_of(&self, entity: &v1::Entity) -> Option<&'a v1::Mesh> {
        self.contents.meshes.get(&entity.instance.as_ref()?.mesh)
    }

    fn node(&mut self, entity: &'a v1::Entity, levels: &Levels, skin: Option<usize>) -> Value {
        let mut rest =
            v1::Entity { id: String::new(), parent: None, user_data: None, original_id: None, ..entity.clone() };
        let transform = rest.transform.take().unwrap_or_default();
        let mesh = levels.first().copied().flatten();
        let targets = mesh.and(self.mesh_of(entity)).map_or(0, target_count);
        let weights = rest.morph.take_if(|_| targets > 0).map(|morph| fitted(&morph.weights, targets));
        let stages = rest.instance.take().map(|instance| instance.stages).filter(|stages| !stages.is_empty());
        if levels.iter().all(Option::is_none) {
            rest.lod_switch = None;
        } else {
            let default_stages = || Some(self.contents.settings.extraction.as_ref()?.stages.clone());
            let stages = stages.or_else(default_stages).filter(|stages| !stages.is_empty());
            rest.instance = stages.map(|stages| v1::Instance { stages, ..Default::default() });
        }
        let coarser: Vec<usize> =
            levels.iter().skip(1).map(|&mesh| self.coarser_node((mesh, mesh.and(skin)))).collect();

        let file = entity.file.as_deref();
        let camera = self.attach(
            "cameras",
            &mut rest.camera,
            file.and_then(|file| file.camera_extras.as_ref()),
            attachments::camera,
        );
        let light = self.attach(
            "lights",
            &mut rest.light,
            file.and_then(|file| file.light_extras.as_ref()),
            attachments::light,
        );
        let extensions = self.document.extensions([
            ("KHR_lights_punctual", light.map(|light| json!({ "light": light }))),
            ("KHR_node_visibility", entity.hidden().then(|| json!({ "visible": false }))),
            ("MSFT_lod", (!coarser.is_empty()).then(|| json!({ "ids": coarser }))),
        ]);
        let has_translation = transform.translation.is_some() || transform.translation_offset.is_some();
        let vector = |vector: Option<v1::Vec3>| vector.map(|vector| Vec3::from(vector).to_array());
        json!({
            "name": entity.id,
            "translation": has_translation.then(|| transform.exact_translation().to_array()),
            "rotation": transform.rotation.map(|rotation| unit(rotation.into()).to_array()),
            "scale": vector(transform.scale),
            "mesh": mesh,
            "skin": mesh.and(skin),
            "weights": weights,
            "camera": camera,
            "extensions": extensions,
            "extras": extras::of(entity.user_data.as_ref(), to_value(&rest)),
        })
    }

    /// The levels of an entity's mesh. There are none if it draws nothing, as when it waits for an asset.
    fn levels(&mut self, entity: &'a v1::Entity) -> Levels {
        let levels = entity.instance.as_ref().map(|instance| self.meshes.levels(&mut self.document, instance));
        levels.transpose().map(Option::unwrap_or_default).unwrap_or_else(|Missing(asset)| {
            self.warnings.push(format!("entity {:?} is written without its mesh, as it waits for {asset}", entity.id));
            Levels::new()
        })
    }

    fn coarser_node(&mut self, mesh_and_skin: (Option<usize>, Option<usize>)) -> usize {
        let place = *self.coarser_places.entry(mesh_and_skin).or_insert_with(|| {
            self.coarser.push(mesh_and_skin);
            self.coarser.len() - 1
        });
        self.first_coarser + place
    }

    /// Writes a component in glTF's form, and clears it if that form says it all.
    fn attach<T>(
        &mut self,
        list: &'static str,
        component: &mut Option<T>,
        user_data: Option<&Struct>,
        convert: fn(&T) -> (Value, bool),
    ) -> Option<usize> {
        let (mut written, complete) = convert(component.as_ref()?);
        written["extras"] = extras::plain(user_data);
        component.take_if(|_| complete);
        Some(self.document.push(list, written))
    }

    /// The sections that are not at their defaults. The extraction settings are already in the meshes and nodes.
    fn settings(&mut self) -> Option<Value> {
        let original = &self.contents.settings;
        let mut settings = v1::WorldSettings {
            lod: original.lod.filter(|lod| *lod != Default::default()),
            field: original.field.filter(|field| *field != Default::default()),
            environment: original.environment.clone().filter(|environment| *environment != Default::default()),
            ..Default::default()
        };
        if let Some(v1::EnvironmentSettings { source: Some(Source::Texture(id)), .. }) = &original.environment {
            let index = self.meshes.materials.texture(&mut self.document, id, None).inspect_err(|Missing(asset)| {
                self.warnings.push(format!("the environment is written without its image, as it waits for {asset}"));
            });
            settings.environment.get_or_insert_default().source =
                index.ok().map(|index| Source::Texture(index.to_string()));
        }
        (settings != v1::WorldSettings::default()).then(|| to_value(&settings))
    }
}
