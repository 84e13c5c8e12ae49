//! Presence events.

use glam::Vec3;
use oriel_client::v1::PortalMode;
use oriel_client::{Edit, Entity};
use oriel_scene::Presence;
use oriel_tests::rooms::{Plan, block, doorway, prop};
use oriel_visibility::PresenceState;

use crate::stage::Stage;

/// Five rooms in a row, whose doors are on alternate sides. From the first, no line passes more than two doors.
fn zigzag() -> Edit {
    let plan = (0..5).fold(Plan::default(), |plan, n| {
        let (x, id) = (4.0 * n as f32, format!("r{n}"));
        let plan = plan.room(&id, block([x, 0.0, -5.0], [x + 4.0, 3.0, 5.0]));
        if n == 4 {
            plan
        } else {
            plan.door(&format!("d{n}"), &id, "", doorway(x + 4.0, if n % 2 == 0 { 4.0 } else { -4.0 }))
        }
    });
    plan.edit()
}

struct Listener {
    stage: Stage,
    state: PresenceState,
    mode: Presence,
}

impl Listener {
    fn new(edit: Edit, mode: Presence) -> Self {
        Self { stage: Stage::new(edit), state: PresenceState::default(), mode }
    }

    /// The events with the eye at `x`, as "+ID" and "-ID".
    fn events(&mut self, x: f32) -> String {
        let events =
            self.stage.visibility.presence(&self.stage.world, Vec3::new(x, 1.0, 4.0), self.mode, &mut self.state);
        events
            .iter()
            .map(|event| format!("{}{}", if event.entered { '+' } else { '-' }, event.entity))
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn after(&mut self, edit: Edit) -> String {
        self.stage.edit(edit);
        self.events(1.0)
    }
}

fn walker(x: f32) -> Entity {
    prop("walker", [x, 1.0, 0.0]).portal_mode(PortalMode::Roaming)
}

#[test]
fn rooms_groups_notifiers_and_roamers_enter_and_leave_as_the_camera_moves() {
    let wings = [Entity::new("house").room_group(0), Entity::new("east").parent("house").room_group(0)];
    let bell = Entity::new("bell").at([18.0, 1.0, 0.0]).notifier([-0.5; 3], [0.5; 3]);
    let edit =
        zigzag().spawn_all(wings).update(Entity::new("r4").parent("east")).update(Entity::new("r0").parent("house"));
    let mut listener =
        Listener::new(edit.spawn(bell).spawn(walker(2.0)).spawn(prop("static", [2.0, 1.0, 0.0])), Presence::Pvs);
    assert_eq!(listener.events(1.0), "+house +r0 +r1 +r2 +walker");
    assert_eq!(listener.events(2.0), "");
    assert_eq!(listener.events(17.0), "-r0 -r1 -walker +bell +east +r3 +r4");
    assert_eq!(listener.events(-5.0), "+r0 +r1 +walker", "from outside, anything may be visible");
}

#[test]
fn neighbours_add_one_room() {
    assert_eq!(Listener::new(zigzag(), Presence::PvsAndNeighbours).events(1.0), "+r0 +r1 +r2 +r3");
}

#[test]
fn edits_are_heard_and_doors_are_not() {
    let mut listener = Listener::new(zigzag().spawn(walker(14.0)), Presence::Pvs);
    assert_eq!(listener.events(1.0), "+r0 +r1 +r2");
    assert_eq!(listener.after(Edit::new().update(walker(10.0))), "+walker");
    assert_eq!(
        listener.after(Edit::new().update(Entity::new("d0").portal(doorway(4.0, 4.0).portal(Vec3::X).closed(true)))),
        ""
    );
    listener.stage.edit(Edit::new().despawn("walker"));
    assert_eq!(listener.after(Edit::new().spawn(walker(10.0))), "-walker +walker");
    assert_eq!(listener.after(Edit::new().update(Entity::new("d1").portal(doorway(8.0, 4.0).portal(Vec3::X)))), "+r3");
    assert_eq!(listener.after(Edit::new().despawn("d0")), "-r1 -r2 -r3 -walker");
}

#[test]
fn a_gap_between_hulls_makes_nothing_flicker() {
    let narrower = block([4.05, 0.0, -5.0], [8.0, 3.0, 5.0]).room("r1");
    let mut listener = Listener::new(zigzag().update(narrower).spawn(walker(4.02)), Presence::Pvs);
    assert_eq!([1.0, 4.02, 5.0].map(|x| listener.events(x)), ["+r0 +r1 +r2 +walker", "+r3", ""]);
}
