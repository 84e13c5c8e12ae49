//! Choosing a clip or a material variant by the name that its file gave it.

use std::collections::{BTreeMap, BTreeSet};

use oriel_proto::v1::asset_ref::Kind;
use tonic::Code;

use crate::{Animation, Edit, Entity, Error, Query, Result, World};

/// A refusal lists at most this many names.
const MOST_LISTED: usize = 40;

/// A clip, with the rigs that offer it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RigClip {
    /// The clip's id.
    pub id: String,
    /// The clip's name for people, which may be empty.
    pub name: String,
    /// The time of the clip's last key, in seconds.
    pub duration: f32,
    /// The ids of the entities whose `animation` lists it.
    pub rigs: Vec<String>,
}

impl RigClip {
    /// The edit that has each of its rigs play it. Their start, speed and looping stay as they are.
    pub fn play(&self) -> Edit {
        let playing = self.rigs.iter().map(|rig| Entity::new(rig).animation(Animation::playing(&self.id)));
        playing.fold(Edit::new(), |edit, entity| edit.update_fields(entity, ["animation.clip"]))
    }
}

impl World {
    /// The clips that the world's rigs offer. Those of one file come in the file's order.
    pub async fn clips(&self) -> Result<Vec<RigClip>> {
        let mut unlisted = BTreeMap::new();
        for info in self.assets().await? {
            if let Some(Kind::Clip(id)) = info.asset.and_then(|asset| asset.kind) {
                unlisted.insert(id.clone(), RigClip { id, name: info.name, duration: info.duration, rigs: Vec::new() });
            }
        }
        let (mut clips, mut places) = (Vec::new(), BTreeMap::new());
        for rig in self.query(Query::new().having("animation")).await? {
            for id in rig.animation.into_iter().flat_map(|animation| animation.clips) {
                if let Some(clip) = unlisted.remove(&id) {
                    places.insert(id.clone(), clips.len());
                    clips.push(clip);
                }
                places.get(&id).into_iter().for_each(|&place| clips[place].rigs.push(rig.id.clone()));
            }
        }
        Ok(clips)
    }

    /// The one of [`clips`](Self::clips) that has this name, else this id, else this index. Fails with `NotFound`.
    pub async fn find_clip(&self, name: &str) -> Result<RigClip> {
        let mut clips = self.clips().await?;
        let named = clips.iter().position(|clip| clip.name == name).or(clips.iter().position(|clip| clip.id == name));
        match named.or(name.parse().ok()).filter(|&place| place < clips.len()) {
            Some(place) => Ok(clips.swap_remove(place)),
            None => {
                let label = |clip: RigClip| if clip.name.is_empty() { clip.id } else { clip.name };
                let labels = clips.into_iter().map(label).enumerate();
                Err(unknown("animation", name, labels.map(|(at, label)| format!("{at} {label:?}"))))
            }
        }
    }

    /// The names of the material variants of the world's meshes, sorted.
    pub async fn variants(&self) -> Result<Vec<String>> {
        let names: BTreeSet<String> = self.assets().await?.into_iter().flat_map(|info| info.variants).collect();
        Ok(names.into_iter().collect())
    }

    /// The edit that gives each entity without a parent this variant. Fails with `NotFound` if no mesh has it.
    pub async fn variant_edit(&self, name: &str) -> Result<Edit> {
        let names = self.variants().await?;
        if !names.iter().any(|known| known == name) {
            return Err(unknown("variant", name, names.iter().map(|name| format!("{name:?}"))));
        }
        let tops = self.query(Query::new().children_of("")).await?;
        Ok(tops.into_iter().fold(Edit::new(), |edit, top| edit.update(Entity::new(top.id).variant(name))))
    }
}

fn unknown(noun: &str, name: &str, known: impl ExactSizeIterator<Item = String>) -> Error {
    let more = if known.len() > MOST_LISTED { ", and more" } else { "" };
    let message = match Vec::from_iter(known.take(MOST_LISTED)).join(", ") {
        known if known.is_empty() => format!("there is no {noun} {name:?}, nor any other"),
        known => format!("there is no {noun} {name:?}; there are {known}{more}"),
    };
    Error::local(Code::NotFound, message)
}
