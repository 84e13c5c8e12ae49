//! Casts rays against level 0 of what a camera could draw, at full detail.

use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use glam::{DAffine3, DVec3, Vec2, Vec3};
use oriel_geometry::{BoxTree, Faces, Ray, TriangleHit, TriangleTree};
use oriel_packet::SurfacePoint;
use oriel_proto::v1;
use oriel_scene::{Aabb, At, EntityKey, Error, View, check_seconds};

use crate::Pipeline;
use crate::extraction::{Model, Part};
use crate::posing::Roots;
use crate::sample::check_point;

/// Making a target of an instance takes about as long as this many crossings of its box.
const CROSSINGS_PER_TARGET: usize = 8;
/// Posing a rig takes about as long as this many crossings of its box.
const CROSSINGS_PER_RIG: usize = 256;

/// Rays, with at least the instances whose boxes they cross.
pub struct RaycastTask {
    rays: Vec<Ray>,
    targets: Vec<Target>,
}

pub(crate) struct Target {
    pub id: Arc<str>,
    pub bounds: Aabb,
    pub world_from_mesh: DAffine3,
    pub model: Arc<Model>,
    /// The positions of each part along the world's axes, and a tree over them.
    /// Only a transform without an inverse needs these.
    flattened: OnceLock<Vec<(Vec<Vec3>, TriangleTree)>>,
}

impl Pipeline {
    /// The hits come in order: rays first, then the pixels of `view`.
    pub fn raycast(&mut self, request: &v1::RaycastRequest, view: Option<&View>) -> Result<RaycastTask, Error> {
        let time = check_seconds(request.time.or(view.map(|view| view.time)).unwrap_or(0.0)).at("time")?;
        let offset = v1::Offset::join(None, request.origin_offset);
        check_point(offset.as_vec3()).at("origin_offset")?;
        let parse = |(index, ray)| parse_ray(ray, offset).at(format_args!("rays[{index}]"));
        let mut rays = request.rays.iter().enumerate().map(parse).collect::<Result<Vec<_>, _>>()?;
        self.pose_unbounded(time);
        if !request.pixels.is_empty() {
            let view = view.ok_or_else(|| Error::invalid("is required with pixels")).at("view")?;
            self.pose_cameras(view, time).at("view")?;
            let camera = self.camera(view)?;
            let (eye, at_origin) = (camera.exact_eye(), camera.relative_to(camera.exact_eye()));
            for (index, pixel) in request.pixels.iter().enumerate() {
                let point = check_point(Vec3::new(pixel.x, pixel.y, 0.0)).at(format_args!("pixels[{index}]"))?;
                let (origin, direction) = at_origin.ray(Vec2::new(point.x, point.y));
                let span = f64::from(camera.near)..=f64::from(camera.far);
                rays.push(Ray { origin: eye + origin.as_dvec3(), direction: direction.as_dvec3(), span });
            }
        }
        self.pose(&self.rigs_along(&rays), time);
        self.extraction.check_poses()?;
        let targets = self.candidates(&rays).into_iter().filter_map(|key| self.target(key)).collect();
        Ok(RaycastTask { rays, targets })
    }

    /// The playing rigs whose envelopes the rays cross, or all of them once that is the quicker answer.
    fn rigs_along(&self, rays: &[Ray]) -> Roots {
        let (all, mut crossed) = (self.visibility.playing_rigs(), Vec::new());
        for ray in rays {
            if crossed.len() >= CROSSINGS_PER_RIG * all.len() {
                return all.clone();
            }
            crossed.extend(self.visibility.rigs_along_ray(ray.origin.as_vec3(), ray.direction.as_vec3()));
        }
        crossed.into_iter().collect()
    }

    /// The instances whose boxes the rays cross, or all entities once that is the quicker answer. So the world is held
    /// for the sum of the rays and the entities, not for their product.
    fn candidates(&self, rays: &[Ray]) -> Vec<EntityKey> {
        let (mut seen, mut crossed, mut crossings) = (HashSet::default(), Vec::new(), 0);
        for ray in rays {
            if crossings > CROSSINGS_PER_TARGET * self.world.entity_count() {
                return self.world.keys().collect();
            }
            self.visibility.along_ray(ray.origin.as_vec3(), ray.direction.as_vec3(), |key| {
                crossings += 1;
                crossed.extend(seen.insert(key).then_some(key));
            });
        }
        crossed
    }

    pub(crate) fn target(&self, key: EntityKey) -> Option<Target> {
        Some(Target {
            bounds: self.seen_bounds(key)?,
            id: self.world.id(key).clone(),
            world_from_mesh: self.world.world_from_mesh(key),
            model: self.extraction.model(&self.world, key)?.clone(),
            flattened: OnceLock::new(),
        })
    }
}

fn parse_ray(ray: &v1::Ray, offset: DVec3) -> Result<Ray, Error> {
    let origin = check_point(ray.origin.unwrap_or_default().into()).at("origin")?.as_dvec3() + offset;
    let given = Vec3::from(ray.direction.unwrap_or_default());
    let direction = given.as_dvec3().try_normalize();
    let direction = direction.ok_or_else(|| Error::invalid(format_args!("must be finite and not zero, not {given}")));
    Ok(Ray { origin, direction: direction.at("direction")?, span: 0.0..=f64::INFINITY })
}

impl RaycastTask {
    /// Casts each ray when its hit is asked for. Slow when a ray is the first to reach a mesh.
    pub fn run(mut self) -> impl Iterator<Item = v1::Hit> {
        // A tie goes to the first target, and so to the lowest id.
        self.targets.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        let tree = BoxTree::new(self.targets.iter().map(|target| (target.bounds.min, target.bounds.max)));
        std::mem::take(&mut self.rays).into_iter().map(move |ray| self.cast(&tree, &ray).unwrap_or_default())
    }

    fn cast(&self, tree: &BoxTree, ray: &Ray) -> Option<v1::Hit> {
        let (target, t, normal) =
            tree.nearest(ray, |target| self.targets[target].cast(ray, |part| Some(drawn_faces(part))))?;
        let (position, position_offset) = v1::Offset::split(ray.origin + t * ray.direction);
        Some(v1::Hit {
            entity: self.targets[target].id.to_string(),
            distance: (t * ray.direction.length()) as f32,
            position,
            position_offset,
            normal: Some(normal.normalize_or_zero().as_vec3().into()),
        })
    }
}

impl Target {
    /// The ray's parameter at the nearest hit, and the normal there. `faces` says which of a part's stop it, if any.
    pub fn cast(&self, ray: &Ray, faces: impl Fn(&Part) -> Option<Faces>) -> Option<(f64, DVec3)> {
        let parts = &self.model.levels[0];
        let Some(local_from_world) = invert(self.world_from_mesh) else {
            let ray = &Ray {
                origin: ray.origin - self.world_from_mesh.translation,
                direction: ray.direction,
                span: ray.span.clone(),
            };
            let flattened = self.flattened.get_or_init(|| parts.iter().map(|part| self.flatten(part)).collect());
            let hits = parts
                .iter()
                .zip(flattened)
                .map(|(part, (positions, tree))| cast(part, positions, tree, ray, faces(part)?));
            return nearest(hits).map(|hit| (hit.t, hit.normal));
        };
        let local = Ray {
            origin: local_from_world.transform_point3(ray.origin),
            direction: local_from_world.transform_vector3(ray.direction),
            span: ray.span.clone(),
        };
        let hits = parts.iter().map(|part| {
            faces(part).and_then(|faces| cast(part, &part.shape.geometry.positions, part.shape.tree(), &local, faces))
        });
        nearest(hits).map(|hit| (hit.t, local_from_world.matrix3.transpose() * hit.normal))
    }

    fn flatten(&self, part: &Part) -> (Vec<Vec3>, TriangleTree) {
        let geometry = &part.shape.geometry;
        let positions: Vec<_> = geometry
            .positions
            .iter()
            .map(|&p| self.world_from_mesh.transform_vector3(p.as_dvec3()).as_vec3())
            .collect();
        let tree = TriangleTree::build(&positions, geometry.triangles().as_flattened());
        (positions, tree)
    }
}

/// Returns `None` for a transform that squashes space flat, to within the rounding of single precision.
fn invert(matrix: DAffine3) -> Option<DAffine3> {
    let axes = matrix.matrix3;
    let box_volume = axes.x_axis.length() * axes.y_axis.length() * axes.z_axis.length();
    (axes.determinant().abs() > 1e-6 * box_volume).then(|| matrix.inverse())
}

pub(crate) fn drawn_faces(part: &Part) -> Faces {
    if part.surface.material.double_sided { Faces::Both } else { Faces::Front }
}

fn cast(part: &Part, positions: &[Vec3], tree: &TriangleTree, ray: &Ray, faces: Faces) -> Option<TriangleHit> {
    let geometry = &part.shape.geometry;
    let is_solid = |triangle: usize, weights: DVec3| {
        part.surface.covers(SurfacePoint {
            geometry,
            corners: geometry.triangles()[triangle],
            weights: weights.as_vec3(),
        })
    };
    tree.cast_where(positions, geometry.triangles().as_flattened(), ray, faces, is_solid)
}

fn nearest(hits: impl Iterator<Item = Option<TriangleHit>>) -> Option<TriangleHit> {
    hits.flatten().min_by(|a, b| a.t.total_cmp(&b.t))
}
