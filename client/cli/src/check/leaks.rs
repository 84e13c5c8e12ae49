//! Looks around from inside each room, and compares what rays hit with what culling keeps. It needs no GPU.

use std::collections::BTreeMap;

use oriel_client::glam::{Vec2, Vec3};
use oriel_client::{Camera, Hit, View, World, v1};

pub const FOV_DEGREES: f32 = 90.0;
const DIRECTIONS: [Vec3; 6] = [Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::NEG_Y, Vec3::Z, Vec3::NEG_Z];
/// Rays count pixels of a picture of this size, so that the camera that is reported culls alike.
const SIDE: u32 = 720;
/// How many places are tried for each one that is wanted, since some are inside walls and furniture.
const TRIES: usize = 3;

/// The worst view from one room.
pub struct Leak {
    pub room: String,
    pub eye: Vec3,
    pub target: Vec3,
    /// The culled entity that the most rays hit, and one of those hits.
    pub entity: String,
    pub position: Vec3,
    /// How many of the view's rays hit something that is culled.
    pub rays: usize,
}

#[derive(Default)]
pub struct Survey {
    pub leaks: Vec<Leak>,
    pub rays: usize,
    pub rays_into_nothing: usize,
}

impl Survey {
    pub async fn search(&mut self, world: &World, room: &v1::RoomInfo, eyes: usize, across: u32) -> anyhow::Result<()> {
        let (mut leaks, mut used) = (Vec::new(), 0);
        for eye in places_in(&room.hull).take(TRIES * eyes) {
            if used < eyes && !is_buried(world, eye).await? {
                used += 1;
                for direction in DIRECTIONS {
                    leaks.extend(self.look(world, eye, eye + direction, across).await?);
                }
            }
        }
        self.leaks.extend(leaks.into_iter().max_by_key(|leak| leak.rays));
        Ok(())
    }

    async fn look(&mut self, world: &World, eye: Vec3, target: Vec3, across: u32) -> anyhow::Result<Option<Leak>> {
        let view =
            View::new(Camera::look_at(eye, target).fov_y(FOV_DEGREES.to_radians())).size(SIDE, SIDE).list_drawn();
        let centre_of = |step: u32| ((2 * step + 1) * SIDE / (2 * across)) as f32 + 0.5;
        let pixels = (0..across * across).map(|n| Vec2::new(centre_of(n % across), centre_of(n / across)));
        let terms = oriel_client::RenderTerms::new().allow_incomplete();
        let (frame, hits) = tokio::try_join!(world.render_with(&view, terms), world.pick(&view, pixels))?;
        self.rays += hits.len();
        self.rays_into_nothing += hits.iter().filter(|hit| hit.is_none()).count();

        let is_culled = |hit: &&Hit| frame.drawn().binary_search_by(|drawn| drawn.entity.cmp(&hit.entity)).is_err();
        let mut culled: BTreeMap<&str, Vec<Vec3>> = BTreeMap::new();
        for hit in hits.iter().flatten().filter(is_culled) {
            culled.entry(&hit.entity).or_default().push(hit.position);
        }
        let rays = culled.values().map(Vec::len).sum();
        Ok(culled.into_iter().max_by_key(|(_, positions)| positions.len()).map(|(entity, positions)| Leak {
            room: frame.cull().camera_room,
            eye,
            target,
            entity: entity.to_owned(),
            position: positions[positions.len() / 2],
            rays,
        }))
    }
}

/// The middle of a hull, and then points spread towards its corners, all on whole millimetres.
fn places_in(hull: &[v1::Vec3]) -> impl Iterator<Item = Vec3> {
    let middle = hull.iter().map(|&corner| Vec3::from(corner)).sum::<Vec3>() / hull.len() as f32;
    (0..).map(move |n: u32| {
        // Multiples of these irrational numbers spread evenly.
        let [first, second, reach] =
            [0.819_172_5, 0.671_043_6, 0.549_700_5].map(|step: f64| (f64::from(n) * step).fract() as f32);
        let [first, second] =
            [first, second].map(|share| Vec3::from(hull[(share * hull.len() as f32) as usize % hull.len()]));
        (middle.lerp(first.lerp(second, 0.3), 0.85 * reach.sqrt()) * 1e3).round() / 1e3
    })
}

/// Whether the backs of faces are on nearly every side, as they are inside a solid. Rays meet only fronts, so each is
/// cast back to the eye from as far out as is clear.
async fn is_buried(world: &World, eye: Vec3) -> anyhow::Result<bool> {
    const REACH: f32 = 20.0;
    let outward = world.raycast(DIRECTIONS.map(|direction| (eye, direction))).await?;
    let clear: Vec<f32> =
        outward.iter().map(|hit| 0.999 * hit.as_ref().map_or(REACH, |hit| hit.distance.min(REACH))).collect();
    let back = world
        .raycast(DIRECTIONS.iter().zip(&clear).map(|(&direction, &clear)| (eye + direction * clear, -direction)))
        .await?;
    let blocked = back.iter().zip(&clear).filter(|&(hit, &clear)| hit.as_ref().is_some_and(|hit| hit.distance < clear));
    Ok(blocked.count() >= 5)
}
