//! Models the meshes in `fixtures/meshes`: six classes of four, one in each format.
//!
//!     cargo run --example model_fixtures -- fixtures
//!
//! Each is a few tapered rods with seeded proportions, turned around the upright and scaled.

use std::f64::consts::TAU;
use std::path::Path;

use fastrand::Rng;
use glam::{DQuat, DVec3, dvec3};

/// Its ends, its radius at each, and its sides.
type Rod = (DVec3, DVec3, [f64; 2], usize);

fn rods(class: &str, rng: &mut Rng) -> Vec<Rod> {
    let [a, b, c] = [(); 3].map(|()| 0.8 + 0.4 * rng.f64());
    let up = |height: f64| DVec3::Y * height;
    let corners = |x: f64, z: f64| [(x, z), (x, -z), (-x, z), (-x, -z)].map(|(x, z)| dvec3(x, 0.0, z));
    let legs = |x, z, height| corners(x, z).map(|foot| (foot, foot + up(height), [0.06, 0.08], 4));
    match class {
        "table" => [&legs(0.6 * a, 0.6 * a, b)[..], &[(up(b), up(b + 0.1), [1.1 * a; 2], 12)]].concat(),
        "dog" => {
            let (tail, neck) = (dvec3(-a, b, 0.0), dvec3(a, b, 0.0));
            let head = (neck + up(0.4), neck + dvec3(0.6 * c, 0.3, 0.0), [0.25, 0.1], 6);
            let rest = [(tail, neck, [0.3, 0.36], 8), head, (tail, tail + dvec3(-0.5, 0.5 * c, 0.0), [0.07, 0.02], 4)];
            [&legs(0.8 * a, 0.2, b)[..], &rest].concat()
        }
        "tree" => {
            let tier = |tier: f64| (up(b * tier), up(b * (tier + 1.4)), [a * (1.2 - 0.25 * tier), 0.01], 9);
            vec![(up(0.0), up(b), [0.15; 2], 6), tier(1.0), tier(1.8), tier(2.6)]
        }
        "plane" => {
            let wing = |x: f64, span: f64| (dvec3(x, 0.0, 0.0), dvec3(x - 0.5 * c, 0.0, span), [0.13, 0.05], 4);
            let body = (dvec3(-1.6 * a, 0.0, 0.0), dvec3(1.2, 0.0, 0.0), [0.08, 0.22], 8);
            vec![body, wing(0.4, 1.6 * b), wing(0.4, -1.6 * b), wing(-1.2 * a, 0.5), wing(-1.2 * a, -0.5)]
        }
        "goblet" => vec![
            (up(0.0), up(0.1), [0.5 * a, 0.4], 12),
            (up(0.1), up(b), [0.07; 2], 6),
            (up(b), up(b + c), [0.25, 0.55 * a], 12),
        ],
        _ => {
            let weight = |x: f64| (DVec3::X * x * a, DVec3::X * x * (a + 0.4 * c), [0.5 * b; 2], 10);
            vec![(DVec3::X * -a, DVec3::X * a, [0.1; 2], 6), weight(1.0), weight(-1.0)]
        }
    }
}

fn surface(rods: &[Rod], rng: &mut Rng) -> (Vec<DVec3>, Vec<Vec<usize>>) {
    let (turn, size, mut vertices, mut faces) =
        (DQuat::from_rotation_y(rng.f64() * TAU), 1.0 + 9.0 * rng.f64(), vec![], vec![]);
    for &(from, to, radii, sides) in rods {
        let ((across, up), first) = ((to - from).normalize().any_orthonormal_pair(), vertices.len());
        for (end, radius) in [from, to].into_iter().zip(radii) {
            let angles = (0..sides).map(|side| (side as f64 / sides as f64 * TAU).sin_cos());
            faces.push((vertices.len()..).take(sides).collect());
            vertices.extend(angles.map(|(sin, cos)| turn * (end + (across * cos + up * sin) * radius) * size));
        }
        let wall = |(a, b)| vec![first + a, first + b, first + sides + b, first + sides + a];
        faces.extend((0..sides).map(|side| (side, (side + 1) % sides)).map(wall));
    }
    (vertices, faces)
}

fn file(format: &str, vertices: &[DVec3], faces: &[Vec<usize>]) -> Vec<u8> {
    let points = |start: &str| {
        vertices.iter().map(|at| format!("{start}{:.3} {:.3} {:.3}\n", at.x, at.y, at.z)).collect::<String>()
    };
    let corners =
        |face: &[usize], from: usize| face.iter().map(|corner| format!(" {}", corner + from)).collect::<String>();
    let counted: String = faces.iter().map(|face| format!("{}{}\n", face.len(), corners(face, 0))).collect();
    match format {
        "obj" => points("v ") + &faces.iter().map(|face| format!("f{}\n", corners(face, 1))).collect::<String>(),
        "off" => format!("OFF\n{} {} 0\n{}{counted}", vertices.len(), faces.len(), points("")),
        "ply" => format!(
            "ply\nformat ascii 1.0\nelement vertex {}\nproperty float x\nproperty float y\nproperty float z\n\
             element face {}\nproperty list uchar int vertex_indices\nend_header\n{}{counted}",
            vertices.len(),
            faces.len(),
            points("")
        ),
        _ => {
            let (mut body, mut count) = (vec![], 0u32);
            for triangle in faces.iter().flat_map(|face| face[1..].windows(2).map(|pair| [face[0], pair[0], pair[1]])) {
                let numbers = triangle.into_iter().flat_map(|corner| vertices[corner].as_vec3().to_array());
                body.extend([0; 12].into_iter().chain(numbers.flat_map(f32::to_le_bytes)).chain([0; 2]));
                count += 1;
            }
            return [&[0; 80][..], &count.to_le_bytes(), &body].concat();
        }
    }
    .into_bytes()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (folder, rng) = (std::env::args().nth(1).ok_or("name the folder to write into")?, &mut Rng::with_seed(2007));
    for class in ["dog", "dumbbell", "goblet", "plane", "table", "tree"] {
        let folder = Path::new(&folder).join("meshes").join(class);
        std::fs::create_dir_all(&folder)?;
        for (number, format) in (1..).zip(["obj", "off", "ply", "stl"]) {
            let (vertices, faces) = surface(&rods(class, rng), rng);
            std::fs::write(folder.join(format!("{number}.{format}")), file(format, &vertices, &faces))?;
        }
    }
    Ok(())
}
