//! Mesh files, and the measure `mesh`.

use std::f64::consts::TAU;

use glam::{DQuat, DVec3, dvec3};
use vindex::input::read_mesh;
use vindex::measures::{Mesh, Solid};

use crate::common::*;

/// An L-shaped floor, which no fan from its first corner covers, and a wall.
const CORNERS: [[f64; 3]; 7] =
    [[2., 0., 0.], [2., 1., 0.], [1., 1., 0.], [1., 3., 0.], [0., 3., 0.], [0., 0., 0.], [0., 0., 2.]];
const FACES: [&[i32]; 2] = [&[0, 1, 2, 3, 4, 5], &[0, 5, 6]];
const TRIANGLES: [[usize; 3]; 5] = [[0, 1, 2], [0, 2, 5], [2, 3, 4], [2, 4, 5], [0, 5, 6]];

fn points(before: &str, after: &str) -> String {
    CORNERS.map(|[x, y, z]| format!("{before}{x} {y:e} {z:.1}{after}\n")).concat()
}

fn ply(format: &str) -> String {
    format!(
        "ply\nformat {format} 1.0\ncomment a test\nelement vertex 7\nproperty double x\nproperty double y\nproperty double z\n\
         property uchar red\nelement face 2\nproperty list uchar int vertex_index\nend_header\n"
    )
}

fn files() -> Vec<(&'static str, Vec<u8>)> {
    let counted = "6 0 1 2 3 4 5\n3 0 5 6\n";
    let facet = |corners: [usize; 3]| {
        let vertices = corners.map(|corner| CORNERS[corner]).map(|[x, y, z]| format!(" vertex {x} {y} {z}\n")).concat();
        format!("facet normal nan -1.#IND 0\nouter loop\n{vertices}endloop\nendfacet\n")
    };
    let facets = TRIANGLES.map(facet);
    let text_stl = format!("solid\n{}endsolid\n\nsolid é b\n{}endsolid b", facets[..2].concat(), facets[2..].concat());
    let mut stl = [format!("{:80}", "solid, says this binary file").as_bytes(), &5u32.to_le_bytes()].concat();
    for triangle in TRIANGLES {
        let numbers =
            triangle.into_iter().flat_map(|corner| CORNERS[corner]).flat_map(|value| (value as f32).to_le_bytes());
        stl.extend([0; 12].into_iter().chain(numbers).chain([0; 2]));
    }
    let (mut big_ply, mut off) =
        (ply("binary_big_endian").into_bytes(), b"OFF BINARY\n\0\0\0\x07\0\0\0\x02\0\0\0\0".to_vec());
    for corner in CORNERS {
        big_ply.extend(corner.into_iter().flat_map(f64::to_be_bytes).chain([255]));
        off.extend(corner.into_iter().flat_map(|value| (value as f32).to_be_bytes()));
    }
    for face in FACES {
        big_ply.extend([face.len() as u8].into_iter().chain(face.iter().flat_map(|corner| corner.to_be_bytes())));
        off.extend([&[face.len() as i32], face, &[0]].concat().into_iter().flat_map(i32::to_be_bytes));
    }
    let odd_obj = format!(
        "mtllib gone.mtl\n{}vt 0\ng a\nusemtl b\\\nf -7/1 -6/1 -5/1 \\\n -4/1 -3/1 -2/1 # floor\nl 1 2\no b\nf 1//9 6//9 7//9",
        points("v ", " 1 0 0 1")
    );
    vec![
        ("a.obj", format!("{}f 1 2 3 4 5 6\nf 1 6 7\n", points("v ", "")).into()),
        ("b.OBJ", [b"# caf\xe9\r\n", odd_obj.replace('\n', "\r\n").as_bytes()].concat()),
        ("a.off", format!("OFF\n7 2 0\n{}{counted}", points("", "")).into()),
        (
            "b.off",
            format!("\u{feff}# first\nCOFF7 2 0\n\n{}6 0 1 2 3 4 5 255 0 0\n3 0 5 6 # wall", points("", " 9 9 9 255"))
                .into(),
        ),
        ("c.off", off),
        ("a.ply", format!("{}{}\n{counted}", ply("ascii"), points("", " 7")).replace('\n', "\r\n").into()),
        ("b.ply", big_ply),
        ("a.stl", text_stl.to_uppercase().into()),
        ("b.stl", stl),
    ]
}

#[test]
fn every_format_gives_the_same_surface() {
    let sandbox = Sandbox::new();
    for (name, bytes) in files() {
        let mesh = read_mesh(&sandbox.write(format!("all/{name}"), bytes)).unwrap();
        let area = |[a, b, c]: [DVec3; 3]| (b - a).cross(c - a).length() / 2.0;
        assert_eq!(mesh.corners().map(|corners| area(corners.map(DVec3::from))).sum::<f64>(), 6.0, "{name}");
    }
    sandbox.write("all/texture.png", std::fs::read(fixture("fish.png")).unwrap());
    assert_mentions(&sandbox.run("build all").1, &["read 9 meshes", "texture.png"]);
    sandbox.write("q.json", serde_json::json!({"mesh": {"vertices": CORNERS, "faces": FACES}}).to_string());
    let piped = sandbox.command("query --json").stdin(std::fs::File::open(sandbox.path("all/b.stl")).unwrap()).output();
    for answer in [sandbox.json("query q.json"), texts(piped.unwrap(), 0).0.parse().unwrap()] {
        assert!(answer["neighbors"][8]["distance"].as_f64().unwrap() < 0.01, "{answer}");
    }
}

#[test]
fn a_broken_file_is_named_with_its_place_and_none_panics() {
    let (sandbox, triangle) = (Sandbox::new(), "v 0 0 0\nv 1 0 0\nv 0 1 0\n");
    let huge_stl = [&[0; 80][..], &u32::MAX.to_le_bytes()].concat();
    for (name, content, cause) in [
        ("a.obj", format!("{triangle}\nf 1 2 9\nf 1 2 3\n").into_bytes(), "a.obj, line 5: there is no vertex 9"),
        ("a.obj", format!("{triangle}f 1 2 -4\n").into(), "line 4: there is no vertex -4"),
        ("a.obj", format!("# c\n{triangle}v 1,5 2 3\n").into(), "line 5: a vertex is three numbers"),
        ("a.obj", format!("{triangle}f 1 2 2\n").into(), "a.obj: the faces of the mesh have no area"),
        ("a.obj", triangle.into(), "no faces"),
        ("a.obj", format!("{triangle}v nan 0 0\nf 1 2 4").into(), "line 5: it has a corner at [NaN"),
        ("a.off", "OFF\n3 1 0\n0 0 0\n1 0 0\n".into(), "ends at vertex 3 of the 3"),
        ("a.off", "OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 1 2 3".into(), "line 6: there is no vertex 3"),
        ("a.off", "OFF\n3 4000000000 0\n".into(), "line 2: 4000000000 faces are more than the limit"),
        ("a.ply", ply("ascii").replace("face 2", "face 999999999").into(), "more than the limit"),
        ("a.ply", (ply("ascii") + "0 0 x 1\n").into(), "a.ply, line 12"),
        ("a.ply", (ply("ascii") + &points("", " 7") + &"3 0 1 2\n".repeat(3)).into(), "more faces than"),
        ("a.stl", [&[0; 80][..], &[1, 0, 0, 0], &[7; 100]].concat(), "more faces than"),
        ("a.stl", huge_stl, "more than the limit"),
        ("a.stl", "solid\nfacet\nouter loop\nvertex 0 0 x\n".into(), "line 4: expected a coordinate"),
    ] {
        sandbox.write(name, content);
        sandbox.fails(&format!("build {name}"), &[name, cause]);
    }
    let rng = &mut fastrand::Rng::with_seed(1);
    for (name, mut bytes) in files().into_iter().cycle().take(900) {
        let place = rng.usize(..bytes.len());
        match rng.u8(..3) {
            0 => bytes.truncate(place),
            1 => bytes[place] = rng.u8(..),
            _ => bytes.insert(place, rng.choice(*b"-9e \n").unwrap()),
        }
        let described = read_mesh(&sandbox.write(name, bytes))
            .map(|mesh| place.is_multiple_of(10).then(|| Solid::from_mesh(&mesh)));
        assert!(described.err().is_none_or(|fault| fault.to_string().contains(name)));
    }
}

/// A prism, or with `top` at 0 a pyramid, or with `height` at 0 a flat polygon.
fn prism(sides: u32, height: f64, top: f64) -> Vec<[DVec3; 3]> {
    let corner = |side: u32, radius: f64, z| {
        (glam::DVec2::from_angle(f64::from(side) / f64::from(sides) * TAU) * radius).extend(z)
    };
    let wedge = |side| {
        let [a, b, c, d] = [
            corner(side, 1.0, 0.0),
            corner(side + 1, 1.0, 0.0),
            corner(side + 1, top, height),
            corner(side, top, height),
        ];
        [[DVec3::ZERO, a, b], [a, b, c], [a, c, d], [DVec3::Z * height, c, d]]
    };
    (0..sides).flat_map(wedge).collect()
}

fn described(triangles: impl Iterator<Item = [DVec3; 3]>) -> Solid {
    let corners: Vec<_> = triangles.flatten().map(|at| at.to_array()).collect();
    let faces = (0..corners.len() as i64).step_by(3).map(|first| [first, first + 1, first + 2]);
    Solid::from_mesh(&Mesh::new(corners, faces).unwrap()).unwrap()
}

#[test]
fn a_symmetric_solid_finds_its_original_in_any_pose_size_and_tessellation() {
    let root = 2f64.sqrt();
    let sizes =
        [(4, root, 1.0), (4, 1.6, 1.0), (3, root, 0.0), (3, 1.0, 1.0), (5, 2.0, 1.0), (6, 2.0, 1.0), (7, 2.0, 1.0)];
    let round = [(48, 2.0, 1.0), (48, 2.3, 1.0), (48, 3.0, 0.0), (48, 0.0, 1.0), (4, 0.0, 1.0), (4, 1.0, 0.0)];
    let shapes: Vec<_> = sizes.into_iter().chain(round).map(|(sides, height, top)| prism(sides, height, top)).collect();
    let (solids, rng) = (
        shapes.iter().map(|shape| described(shape.iter().copied())).collect::<Vec<_>>(),
        &mut fastrand::Rng::with_seed(2),
    );
    for (scale, (own, shape)) in
        [1e-150, -1.0, 3e150].into_iter().flat_map(|scale| shapes.iter().enumerate().map(move |shape| (scale, shape)))
    {
        let turn = DQuat::from_array([(); 4].map(|()| rng.f64() - 0.5)).normalize();
        let halves = shape.iter().flat_map(|&[a, b, c]| [[a, b, b.lerp(c, 0.3)], [a, c, b.lerp(c, 0.3)]]);
        let copy = described(halves.map(|corners| corners.map(|at| (turn * at + dvec3(9.0, 0.0, 4.0)) * scale)));
        let distances: Vec<_> = solids.iter().map(|solid| copy.distance(solid)).collect();
        assert!(
            (0..solids.len()).all(|other| other == own || distances[other] > distances[own]),
            "{own}: {distances:?}"
        );
        assert_eq!((copy.distance(&copy), solids[0].plain_distance(&copy)), (0.0, distances[0]));
    }
}

#[test]
fn repeated_faces_a_stray_one_and_a_far_origin_change_nothing() {
    let (sandbox, shape) = (Sandbox::new(), prism(7, 1.5, 0.4));
    let (original, doubled) = (described(shape.iter().copied()), shape[..9].iter().map(|&[a, b, c]| [b, a, c]));
    for gap in [30.0, 1e9] {
        let stray = [DVec3::ZERO, DVec3::X, DVec3::Y].map(|at| at * 0.1 + gap);
        let copy = described([stray].into_iter().chain(shape.iter().copied()).chain(doubled.clone()));
        assert!(copy.distance(&original) < 0.01);
    }
    let corners = "5400000.001 0 0\n5400000.002 1 0\n5400000.003 0 1\n";
    let stl = corners.lines().map(|corner| format!("vertex {corner}\n")).collect::<String>();
    let header = ply("ascii")
        .replace("double", "float")
        .replace("uchar red", "int64 label")
        .replace("x 7", "x 3")
        .replace("e 2", "e 1");
    for (name, text) in [
        ("a.stl", format!("solid\nfacet\nouter loop\n{stl}endloop\nendfacet\nendsolid\n\0")),
        ("a.ply", header + &corners.replace('\n', " 5\n") + "3 0 1 2"),
    ] {
        assert_eq!(read_mesh(&sandbox.write(name, text)).unwrap().corners().next().unwrap()[1][0], 5400000.002);
    }
}

#[test]
fn a_folder_of_meshes_needs_no_option() {
    let sandbox = Sandbox::new();
    copy_folder(&fixture("meshes"), &sandbox.path("meshes"));
    sandbox.run("build meshes");
    let scores = sandbox.json("eval -k 3");
    assert!(scores["queries"] == 24 && scores["overall"]["first_tier"].as_f64() > Some(0.9), "{scores}");
    std::fs::rename(sandbox.path("meshes/dog/1.obj"), sandbox.path("meshes/dog/one.obj")).unwrap();
    assert_eq!(
        (&sandbox.json("sync")["moved"], &sandbox.json("classify meshes/tree/4.stl -k 3")["label"]),
        (&1.into(), &"tree".into())
    );
    ["export -o all.jsonl", "-i copy build all.jsonl"].into_iter().for_each(|line| _ = sandbox.run(line));
    assert_eq!(sandbox.run("graph --exact --csv").0, sandbox.run("-i copy graph --exact --csv").0);
}
