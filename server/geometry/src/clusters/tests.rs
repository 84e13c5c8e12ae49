use std::collections::{BTreeMap, BTreeSet};

use glam::{Affine3A, DVec3, Mat3, Quat, Vec3};

use super::*;
use crate::shapes::TestMesh;
use crate::{Faces, Ray, TriangleTree};

const PLAIN: Placement = Placement { world_from_local: Affine3A::IDENTITY, cull_back_faces: false, error_share: 1.0 };

fn viewer(eye: Vec3, slope: f32) -> CutCamera {
    let tolerance = Tolerance::Perspective { slope, z_near: 0.05, widest_cosine: 0.6 };
    CutCamera { eye, forward: -eye.normalize(), tolerance, planes: Vec::new() }
}

fn indices(hierarchy: &Hierarchy, clusters: &[u32]) -> Vec<u32> {
    clusters.iter().flat_map(|&cluster| &hierarchy.indices()[hierarchy.range(cluster)]).copied().collect()
}

/// The edges, by position, that are not run along equally often both ways.
fn border(positions: &[Vec3], indices: &[u32]) -> BTreeMap<[[u32; 3]; 2], i32> {
    let place = |index: u32| (positions[index as usize] + Vec3::ZERO).to_array().map(f32::to_bits);
    let mut balance = BTreeMap::new();
    for (from, to) in indices.chunks(3).flat_map(|t| [(t[0], t[1]), (t[1], t[2]), (t[2], t[0])]) {
        let (from, to) = (place(from), place(to));
        *balance.entry([from.min(to), from.max(to)]).or_default() += from.cmp(&to) as i32;
    }
    balance.retain(|_, balance| *balance != 0);
    balance
}

fn random_vector(random: &mut fastrand::Rng) -> Vec3 {
    Vec3::from_array([(); 3].map(|()| 2.0 * random.f32() - 1.0))
}

/// Sheared, unevenly scaled and, half of the time, mirrored.
fn random_placement(random: &mut fastrand::Rng) -> Placement {
    let turn = Mat3::from_quat(Quat::from_scaled_axis(3.0 * random_vector(random)));
    let mirror = if random.bool() { -1.0 } else { 1.0 };
    let scale = Mat3::from_diagonal(mirror * (random_vector(random) + 1.3));
    Placement { world_from_local: Affine3A::from_mat3(scale * turn), ..PLAIN }
}

fn random_viewer(random: &mut fastrand::Rng) -> CutCamera {
    viewer(random_vector(random) * 2f32.powf(7.0 * random.f32()), 2f32.powf(-11.0 + 5.0 * random.f32()))
}

#[test]
fn every_cut_has_exactly_the_border_of_the_mesh() {
    for (shape, is_closed) in [(TestMesh::ball(20, 0.1), true), (TestMesh::sheet(40), false)] {
        let hierarchy = Hierarchy::build(&shape.surface());
        let expected = border(&shape.positions, &shape.indices);
        assert_eq!(expected.is_empty(), is_closed);
        let mut random = fastrand::Rng::with_seed(2);
        let cuts: BTreeSet<Cut> =
            (0..150).map(|_| hierarchy.cut(&random_viewer(&mut random), &random_placement(&mut random))).collect();
        assert!(cuts.len() > 10, "only {} different cuts", cuts.len());
        for cut in cuts {
            let indices = indices(&hierarchy, &cut.clusters);
            assert_eq!(indices.len(), 3 * cut.triangles as usize);
            assert_eq!(border(&shape.positions, &indices), expected);
        }
    }
}

#[test]
fn a_cut_of_a_sphere_stays_near_it_and_shrinks_with_distance() {
    let shape = TestMesh::ball(24, 0.0);
    let hierarchy = Hierarchy::build(&shape.surface());
    let mut triangles = u32::MAX;
    for distance in [3.0, 10.0, 30.0, 100.0] {
        let cut = hierarchy.cut(&viewer(Vec3::Z * distance, 1e-3), &PLAIN);
        assert!(cut.triangles < triangles);
        triangles = cut.triangles;
        for triangle in indices(&hierarchy, &cut.clusters).chunks(3) {
            let middle = triangle.iter().map(|&index| shape.positions[index as usize]).sum::<Vec3>() / 3.0;
            let pixels = (1.0 - middle.length()) / (1e-3 * (distance - middle.z));
            assert!(pixels < 3.0, "{pixels} pixels off at {distance} m");
        }
    }
    assert!(triangles < 500, "{triangles}");
}

#[test]
fn culling_clusters_changes_no_ray_in_view() {
    let shape = TestMesh::ball(20, 0.1);
    let hierarchy = Hierarchy::build(&shape.surface());
    let mut random = fastrand::Rng::with_seed(3);
    let (mut kept, mut whole, mut hits) = (0, 0, 0);
    for _ in 0..12 {
        let placement = random_placement(&mut random);
        let open = viewer(random_vector(&mut random).normalize() * 4.0, 3e-4);
        let side = open.forward.any_orthonormal_vector();
        let narrow = CutCamera { planes: vec![side.extend(0.0)], ..open.clone() };
        let cuts = [
            hierarchy.cut(&open, &placement),
            hierarchy.cut(&narrow, &Placement { cull_back_faces: true, ..placement }),
        ];
        (whole, kept) = (whole + cuts[0].triangles, kept + cuts[1].triangles);
        let meshes = cuts.map(|cut| indices(&hierarchy, &cut.clusters));
        let trees = meshes.each_ref().map(|indices| TriangleTree::build(&shape.positions, indices));
        let local_from_world = placement.world_from_local.as_daffine3().inverse();
        for _ in 0..400 {
            let direction: DVec3 = (2.0 * random_vector(&mut random) - open.eye).as_dvec3();
            if direction.dot(side.as_dvec3()) > 0.0 {
                let origin = local_from_world.transform_point3(open.eye.as_dvec3());
                let ray = Ray { origin, direction: local_from_world.transform_vector3(direction), span: 0.0..=9.0 };
                let [a, b] = [0, 1].map(|i| trees[i].cast(&shape.positions, &meshes[i], &ray, Faces::Front));
                assert_eq!(a.map(|hit| hit.t), b.map(|hit| hit.t));
                hits += u32::from(a.is_some());
            }
        }
    }
    assert!(hits > 300 && 2 * kept < whole, "{hits} hits; {kept} of {whole} triangles kept");
}

#[test]
fn a_soup_with_degenerate_triangles_simplifies_like_the_clean_mesh() {
    let clean = TestMesh::ball(16, 0.1);
    let mut soup = TestMesh::default();
    for triangle in clean.indices.chunks(3) {
        let [a, b, c] = [0, 1, 2].map(|corner| clean.positions[triangle[corner] as usize]);
        soup.positions.extend([a, b, c, a, a, b, c, c, c]);
    }
    soup.indices = (0..soup.positions.len() as u32).collect();
    let hierarchy = Hierarchy::build(&soup.surface());
    let far = viewer(Vec3::Z * 40.0, 1e-3);
    let cut = hierarchy.cut(&far, &PLAIN);
    assert!(cut.triangles <= Hierarchy::build(&clean.surface()).cut(&far, &PLAIN).triangles * 3 / 2);
    assert!(border(&soup.positions, &indices(&hierarchy, &cut.clusters)).is_empty());
}

#[test]
fn meshes_of_nothing_or_one_triangle_and_flattened_instances_are_cut_too() {
    let positions = [Vec3::ZERO, Vec3::X, Vec3::Y];
    for (indices, triangles) in [(&[][..], 0), (&[0, 0, 1], 0), (&[0, 1, 2], 1)] {
        let hierarchy = Hierarchy::build(&SourceMesh { positions: &positions, indices, ..SourceMesh::default() });
        for scale in [Vec3::ONE, Vec3::new(1.0, 1.0, 0.0), Vec3::ZERO] {
            let placement = Placement { world_from_local: Affine3A::from_scale(scale), cull_back_faces: true, ..PLAIN };
            assert_eq!(hierarchy.cut(&viewer(Vec3::Z, 1e-3), &placement).triangles, triangles);
        }
    }
}

#[test]
fn meshes_that_are_no_surface_still_give_cuts_that_hold_each_cluster_once() {
    const TRIANGLES: u32 = 20_000;
    let mut random = fastrand::Rng::with_seed(5);
    let mut cloud = |count, size: f32| (0..count).map(|_| size * random_vector(&mut random)).collect::<Vec<_>>();
    let strip: Vec<u32> = (0..TRIANGLES).flat_map(|n| [n, n + 1, n + 2]).collect();
    let cases = [
        ("one triangle many times", cloud(3, 1.0), [0, 1, 2].repeat(TRIANGLES as usize)),
        ("pages on one spine", cloud(TRIANGLES + 2, 1.0), (0..TRIANGLES).flat_map(|n| [0, 1, n + 2]).collect()),
        ("a fan", cloud(TRIANGLES + 2, 1.0), (0..TRIANGLES).flat_map(|n| [0, n + 1, n + 2]).collect()),
        ("a tangle", cloud(40, 1.0), (0..3 * TRIANGLES).map(|n| n.wrapping_mul(2_654_435_761) / 7 % 40).collect()),
        ("a line", (0..TRIANGLES + 2).map(|n| Vec3::X * n as f32).collect(), strip.clone()),
        ("huge", cloud(TRIANGLES + 2, 1e9), strip.clone()),
        ("tiny", cloud(TRIANGLES + 2, 1e-30), strip),
    ];
    for (name, positions, indices) in cases {
        let uvs: Vec<_> = positions.iter().map(|position| position.truncate()).collect();
        let surface =
            SourceMesh { positions: &positions, indices: &indices, normals: &positions, ..SourceMesh::default() };
        let hierarchy = Hierarchy::build(&SourceMesh { uv_sets: [&uvs, &[]], ..surface });
        for slope in [1e-6, 1e-2, 1e12] {
            let cut = hierarchy.cut(&viewer(Vec3::Z * 5.0, slope), &PLAIN);
            assert!((1..=TRIANGLES).contains(&cut.triangles) && cut.clusters.is_sorted_by(|a, b| a < b), "{name}");
        }
    }
}

#[test]
fn a_fan_too_large_to_cluster_stays_whole_and_sealed_to_the_rest() {
    const SECTORS: u32 = 3000;
    let ring =
        |height| (0..SECTORS).map(move |n| Quat::from_rotation_z(n as f32 / 480.0) * Vec3::new(1.0, 0.0, height));
    let positions: Vec<Vec3> = (0..4).flat_map(|row| ring(-0.1 * row as f32)).chain([Vec3::ZERO]).collect();
    let fan = (0..SECTORS - 1).flat_map(|n| [4 * SECTORS, n, n + 1]);
    let cells = (0..3 * SECTORS).filter(|n| (n + 1) % SECTORS > 0);
    let whole: Vec<u32> =
        fan.chain(cells.flat_map(|n| [n, n + SECTORS, n + 1, n + 1, n + SECTORS, n + SECTORS + 1])).collect();
    let hierarchy = Hierarchy::build(&SourceMesh { positions: &positions, indices: &whole, ..SourceMesh::default() });
    let cut = indices(&hierarchy, &hierarchy.cut(&viewer(Vec3::Z * 100.0, 1e-3), &PLAIN).clusters);
    assert_eq!(cut.iter().filter(|&&index| index == 4 * SECTORS).count() as u32, SECTORS - 1);
    assert!(cut.len() < whole.len() && border(&positions, &cut) == border(&positions, &whole));
}

#[test]
fn colours_painted_on_a_flat_sheet_keep_their_triangles() {
    let mut shape = TestMesh::sheet(32);
    shape.positions.iter_mut().for_each(|position| position.z = 0.0);
    let colors: Vec<_> =
        shape.positions.iter().map(|p| (20.0 * p).map(f32::sin).abs().extend(1.0).to_array()).collect();
    let near = viewer(Vec3::Z * 3.0, 1e-3);
    let plain = Hierarchy::build(&shape.surface()).cut(&near, &PLAIN);
    let painted = Hierarchy::build(&SourceMesh { colors: &colors, ..shape.surface() }).cut(&near, &PLAIN);
    assert!(painted.triangles > 4 * plain.triangles, "{} and {}", painted.triangles, plain.triangles);
}

#[test]
#[ignore = "needs ../shared/data"]
fn every_cut_of_a_scanned_skull_is_closed() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data/meshes/skull.glb");
    let file = gltf::Gltf::open(path).unwrap();
    let primitive = file.meshes().next().unwrap().primitives().next().unwrap();
    let reader = primitive.reader(|_| file.blob.as_deref());
    let positions: Vec<Vec3> = reader.read_positions().unwrap().map(Vec3::from).collect();
    let normals: Vec<Vec3> = reader.read_normals().unwrap().map(Vec3::from).collect();
    let whole: Vec<u32> = reader.read_indices().unwrap().into_u32().collect();
    let hierarchy = Hierarchy::build(&SourceMesh {
        positions: &positions,
        normals: &normals,
        indices: &whole,
        ..SourceMesh::default()
    });

    // Every cut of even detail, and then cuts whose detail falls off with distance.
    let even = hierarchy.groups.iter().filter(|group| group.error.is_finite()).map(|group| {
        let viewer = CutCamera { tolerance: Tolerance::Orthographic { metres: group.error }, ..viewer(Vec3::Z, 0.0) };
        hierarchy.cut(&viewer, &PLAIN)
    });
    let mut random = fastrand::Rng::with_seed(4);
    let uneven = (0..100).map(|_| hierarchy.cut(&random_viewer(&mut random), &random_placement(&mut random)));
    let cuts: BTreeSet<Cut> = even.chain(uneven).collect();
    assert!(cuts.len() > 100, "only {} different cuts", cuts.len());
    for cut in cuts {
        assert!(border(&positions, &indices(&hierarchy, &cut.clusters)).is_empty(), "{} triangles", cut.triangles);
    }
}
