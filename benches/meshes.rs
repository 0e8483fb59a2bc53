//! `mesh`: whether changed copies find their originals, and the time to describe and to compare.
//!
//!     cargo bench --bench meshes -- FOLDER

mod data;

use glam::{DQuat, DVec3, dvec3};
use rayon::prelude::*;
use vindex::measures::{Mesh, Solid};

type Triangles = Vec<[DVec3; 3]>;

/// Meshes that are nearer than this are the same one, which the sets have twice.
const SAME: f64 = 0.002;

fn mesh(triangles: &Triangles) -> Mesh {
    let faces = (0..3 * triangles.len() as i64).step_by(3).map(|first| [first, first + 1, first + 2]);
    Mesh::new(triangles.iter().flatten().map(DVec3::to_array), faces).expect("the corners are there")
}

fn described(triangles: &Triangles) -> Solid {
    Solid::from_mesh(&mesh(triangles)).expect("the mesh has an area")
}

fn subdivided(triangles: &Triangles) -> Triangles {
    let quarters = |&[a, b, c]: &[DVec3; 3]| {
        let (ab, bc, ca) = (a.midpoint(b), b.midpoint(c), c.midpoint(a));
        [[a, ab, ca], [b, bc, ab], [c, ca, bc], [ab, bc, ca]]
    };
    triangles.iter().flat_map(quarters).collect()
}

/// Turned, mirrored, scaled, moved, subdivided, shuffled and rounded as STL rounds.
fn disguised(triangles: &Triangles, rng: &mut fastrand::Rng) -> Triangles {
    let turn = DQuat::from_array([(); 4].map(|()| rng.f64() - 0.5)).normalize();
    let moved = |at: DVec3| (turn * at * dvec3(-3.0, 3.0, 3.0) + 7.0).as_vec3().as_dvec3();
    let mut copy: Triangles = subdivided(triangles).iter().map(|corners| corners.map(moved)).collect();
    rng.shuffle(&mut copy);
    copy
}

fn main() -> anyhow::Result<()> {
    let (folder, _) = data::arguments()?;
    println!(
        "| set | copies that find their original first | or its double | µs a pair | plain |\n|---|---|---|---|---|"
    );
    let mut last = vec![];
    for set in ["course", "watertight"] {
        let files = walkdir::WalkDir::new(folder.join(set)).min_depth(2).sort_by_file_name();
        let read = |file: Result<walkdir::DirEntry, walkdir::Error>| {
            let mesh = vindex::input::read_mesh(file?.path())?;
            anyhow::Ok(mesh.corners().map(|corners| corners.map(DVec3::from)).collect())
        };
        let meshes = files.into_iter().map(read).collect::<Result<Vec<Triangles>, _>>()?;
        let solids: Vec<_> = meshes.par_iter().map(described).collect();
        let found = |(own, triangles): (usize, &Triangles)| {
            let copy = described(&disguised(triangles, &mut fastrand::Rng::with_seed(own as u64)));
            let distances = solids.iter().map(|solid| copy.distance(solid)).enumerate();
            let (nearest, _) = distances.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
            (nearest == own, solids[own].distance(&solids[nearest]) < SAME)
        };
        let found: Vec<_> = meshes.par_iter().enumerate().map(found).collect();
        let [first, double] =
            [found.iter().filter(|found| found.0).count(), found.iter().filter(|found| found.1).count()];
        let [tuned, plain] = [Solid::distance, Solid::plain_distance].map(|distance| {
            data::best_seconds(|| {
                solids[..100].iter().map(|solid| distance(solid, &solids[100])).map(std::hint::black_box).sum::<f64>()
            }) * 1e4
        });
        println!("| {set} | {first} of {} | {double} | {tuned:.0} | {plain:.0} |", meshes.len());
        last = meshes.into_iter().next().unwrap_or_default();
    }
    println!("\n| faces | ms to describe |\n|---|---|");
    for triangles in std::iter::successors(Some(last), |triangles| Some(subdivided(triangles))).take(5) {
        let mesh = mesh(&triangles);
        println!("| {} | {:.0} |", triangles.len(), data::best_seconds(|| Solid::from_mesh(&mesh)) * 1e3);
    }
    Ok(())
}
