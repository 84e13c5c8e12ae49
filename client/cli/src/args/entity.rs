//! Finds the entity that a name on the command line means.

use std::path::Path;

use anyhow::{Context, bail};
use oriel_client::{Import, Query, v1};

use super::source::SourceWorld;

impl SourceWorld {
    /// The id of the one entity that has this id or name.
    pub async fn entity(&self, name: &str) -> anyhow::Result<String> {
        let entities = self.world.query(Query::new().named(name)).await?;
        let id = choose(&entities, self.root.as_deref(), name)?;
        Ok(id.with_context(|| format!("there is no entity {name:?}; `oriel query` lists them"))?.to_owned())
    }

    /// The id of the one camera entity that has this id or name, or whose glTF camera has this name.
    pub async fn camera_entity(&self, name: &str) -> anyhow::Result<String> {
        let (cameras, root) = (self.world.query(Query::new().having("camera")).await?, self.root.as_deref());
        let of_node = || {
            let names = node_of_camera(self.file.as_deref()?, name)?;
            names.iter().find_map(|name| choose(&cameras, root, name).ok()?)
        };
        if let Some(id) = choose(&cameras, root, name)?.or_else(of_node) {
            return Ok(id.to_owned());
        }
        match cameras.iter().map(|camera| short(&camera.id, root)).collect::<Vec<_>>()[..] {
            [] => bail!("there is no camera {name:?}, nor any other; use --eye and --target"),
            ref names => bail!("there is no camera {name:?}; there are {names:?}"),
        }
    }
}

/// glTF names a camera apart from its node, and entities are named after nodes. Gives both ids that the node may have.
fn node_of_camera(file: &Path, name: &str) -> Option<[String; 2]> {
    let document = Import::file(file).document().ok()?;
    let camera = document["cameras"].as_array()?.iter().position(|camera| camera["name"] == name)?;
    let (index, node) = document["nodes"].as_array()?.iter().enumerate().find(|(_, node)| node["camera"] == camera)?;
    let name = node["name"].as_str().unwrap_or_default();
    Some([format!("{name}#{index}"), name.to_owned()])
}

/// An id without its root.
fn short<'a>(id: &'a str, root: Option<&str>) -> &'a str {
    match root {
        Some(root) => id.strip_prefix(root).and_then(|rest| rest.strip_prefix('/')).unwrap_or(id),
        None => id.split_once('/').map_or(id, |(_, rest)| rest),
    }
}

/// Tries the id, the id under a root, either side of a `NAME#INDEX`, and then the entity's name.
fn choose<'a>(entities: &'a [v1::Entity], root: Option<&str>, name: &str) -> anyhow::Result<Option<&'a str>> {
    let is_side = |(shared, index): (&str, &str)| shared == name || (shared.is_empty() && index == name);
    let tests: [&dyn Fn(&v1::Entity) -> bool; 4] = [
        &|entity| entity.id == name,
        &|entity| short(&entity.id, root) == name,
        &|entity| short(&entity.id, root).rsplit_once('#').is_some_and(is_side),
        &|entity| entity.name.as_deref() == Some(name),
    ];
    for test in tests {
        match entities.iter().filter(|entity| test(entity)).map(|entity| entity.id.as_str()).collect::<Vec<_>>()[..] {
            [] => {}
            [id] => return Ok(Some(id)),
            ref several => bail!("{name:?} could be any of {several:?}"),
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entity_is_found_by_any_unambiguous_name() {
        let mut all = ["set/old/Top", "set/#4", "set/Hall", "set/Spy#1", "set/Spy#2"]
            .map(|id| v1::Entity { id: id.into(), ..Default::default() });
        all[0].name = Some("Top".into());
        for (name, id) in [
            ("Hall", "set/Hall"),
            ("set/Hall", "set/Hall"),
            ("Spy#2", "set/Spy#2"),
            ("4", "set/#4"),
            ("Top", "set/old/Top"),
        ] {
            assert_eq!(choose(&all, Some("set"), name).unwrap(), Some(id));
            assert_eq!(choose(&all, None, name).unwrap(), Some(id));
        }
        assert!(choose(&all, None, "Spy").unwrap_err().to_string().contains("any of"));
        assert_eq!(choose(&all, None, "Roof").unwrap(), None);
    }
}
