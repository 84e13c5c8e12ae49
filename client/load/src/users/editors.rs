use std::sync::Arc;

use glam::{Quat, Vec3};
use oriel_client::{Code, Edit, Entity, Mesh, Primitive, v1::PortalMode};
use serde_json::{Value, json};
use tokio::time::{sleep_until, timeout_at};

use super::{Ledger, User};
use crate::record::Kind;

type Script = Arc<dyn Fn(u32, u64) -> Edit + Send + Sync>;

/// A group of users who send pipelined edits.
#[derive(Clone)]
#[must_use]
pub struct Editors {
    pub(crate) count: u32,
    pub(crate) rate: f64,
    entities: u32,
    script: Option<Script>,
}

impl Editors {
    /// Makes a group of this many editors. By default each drags one small box, 60 times a second. The boxes only go
    /// into worlds that the run makes.
    pub fn new(count: u32) -> Self {
        Self { count, rate: 60.0, entities: 1, script: None }
    }

    /// Sets how many edits each editor sends a second.
    pub fn rate(self, rate: f64) -> Self {
        Self { rate, ..self }
    }

    /// Sets how many boxes each edit moves.
    pub fn entities(self, entities: u32) -> Self {
        Self { entities, ..self }
    }

    /// Sends these edits in place of dragging boxes. It is given the editor's number in its group, and the edit's.
    /// Unless the run makes its own worlds, they change the scenario's world for good.
    pub fn edits(self, edit: impl Fn(u32, u64) -> Edit + Send + Sync + 'static) -> Self {
        Self { script: Some(Arc::new(edit)), ..self }
    }

    pub(crate) fn drags_boxes(&self) -> bool {
        self.script.is_none()
    }

    /// Describes the group for a report, unless it is empty.
    pub(crate) fn describe(&self) -> Option<Value> {
        let Self { count, rate, entities, .. } = *self;
        (count > 0)
            .then(|| json!({"count": count, "rate": rate, "entities": entities, "scripted": !self.drags_boxes()}))
    }

    /// The edit that spawns these editors' boxes under an entity and a mesh named `props`, if they have any.
    pub(crate) fn set_up(
        &self,
        props: &str,
        editors: impl ExactSizeIterator<Item = u32>,
        centre: Vec3,
    ) -> Option<Edit> {
        let has_boxes = self.drags_boxes() && editors.len() > 0;
        let ids = editors.flat_map(|editor| (0..self.entities).map(move |n| box_id(props, editor, n)));
        let boxes = ids.map(|id| Entity::new(id).parent(props).mesh(props).portal_mode(PortalMode::Roaming));
        let edit = || Edit::new().put_mesh(Mesh::new(props, Primitive::cuboid([0.2; 3])));
        has_boxes.then(|| edit().spawn(Entity::new(props).at(centre)).spawn_all(boxes))
    }

    fn edit(&self, props: &str, user: &User, request: u64) -> Edit {
        if let Some(script) = &self.script {
            return script(user.number, request);
        }
        let seconds = user.schedule.since_first(request).as_secs_f32();
        (0..self.entities).fold(Edit::new(), |edit, n| {
            let turn = Quat::from_rotation_y(seconds + (user.number * self.entities + n) as f32);
            edit.update(Entity::new(box_id(props, user.number, n)).at(turn * Vec3::X))
        })
    }

    pub(crate) async fn stream(self, props: String, user: User) {
        let mut ledger = Ledger::new(&user, Kind::Edits);
        while ledger.needs_stream().await {
            if let Ok(Err(code)) = timeout_at(user.deadline, self.stream_once(&props, &user, &mut ledger)).await {
                ledger.broke(code).await;
            }
        }
    }

    async fn stream_once(&self, props: &str, user: &User, ledger: &mut Ledger<'_>) -> Result<(), Code> {
        let first = ledger.next;
        let (mut sender, mut receiver) = user.world.open_edits().await.map_err(|error| error.code())?;
        let send = async {
            for request in first..user.schedule.requests {
                sleep_until(user.schedule.due(request)).await;
                sender.send(self.edit(props, user, request)).await.map_err(|error| error.code())?;
            }
            std::future::pending().await
        };
        let receive = async {
            while !ledger.is_settled() {
                match receiver.next().await {
                    Ok(Some(applied)) => {
                        user.recorder.sighted(user.sightings.edited(applied.revision, user.schedule.due(ledger.next)));
                        ledger.answer(ledger.next);
                    }
                    Ok(None) => return Err(Code::Unavailable),
                    Err(error) if error.refused_sequence().is_some() => ledger.refuse(ledger.next, error.code()),
                    Err(error) => return Err(error.code()),
                }
            }
            Ok(())
        };
        tokio::select! { biased; ended = receive => ended, ended = send => ended }
    }
}

fn box_id(props: &str, editor: u32, n: u32) -> String {
    format!("{props}/{editor}.{n}")
}
