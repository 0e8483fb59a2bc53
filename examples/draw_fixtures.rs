//! Draws the silhouettes in `fixtures/`: ten classes of twelve, and two more fish to try them with.
//!
//!     cargo run --example draw_fixtures -- fixtures
//!
//! Each class is a few ellipses and polygons with seeded proportions, bent, turned and mirrored.

use std::f64::consts::{PI, TAU};
use std::path::Path;

use fastrand::Rng;
use image::GrayImage;

const SIDE: u32 = 160;
const PER_CLASS: usize = 12;
const CLASSES: [&str; 10] =
    ["arrow", "bottle", "butterfly", "fish", "heart", "key", "moon", "mushroom", "rabbit", "star"];

type Point = [f64; 2];

/// Coordinates run from -1 to 1, with y upwards.
enum Part {
    /// The centre, the half axes and the angle.
    Ellipse(Point, Point, f64),
    Polygon(Vec<Point>),
    /// Takes away from the parts before it.
    Cut(Box<Part>),
}
use Part::{Cut, Ellipse, Polygon};

impl Part {
    fn rectangle([left, bottom]: Point, [right, top]: Point) -> Self {
        Polygon(vec![[left, bottom], [right, bottom], [right, top], [left, top]])
    }

    fn paint(&self, is_inside: bool, [x, y]: Point) -> bool {
        match self {
            Ellipse(centre, axes, angle) => {
                let [u, v] = turn([x - centre[0], y - centre[1]], -angle);
                is_inside || (u / axes[0]).hypot(v / axes[1]) <= 1.0
            }
            Polygon(corners) => {
                let sides = corners.iter().zip(corners.iter().cycle().skip(1));
                let crossed = sides
                    .filter(|(a, b)| (a[1] > y) != (b[1] > y) && x < a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0]));
                is_inside || crossed.count() % 2 == 1
            }
            Cut(part) => is_inside && !part.paint(false, [x, y]),
        }
    }
}

fn turn([x, y]: Point, angle: f64) -> Point {
    [x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos()]
}

fn parts(class: &str, rng: &mut Rng) -> Vec<Part> {
    // Three proportions, each within a third of 1.
    let [a, b, c] = [(); 3].map(|()| 0.67 + 0.66 * rng.f64());
    let both_sides = |part: &dyn Fn(f64) -> Part| [part(-1.0), part(1.0)];
    match class {
        "arrow" => vec![
            Part::rectangle([-0.9, -0.16 * a], [0.5, 0.16 * a]),
            Polygon(vec![[0.9, 0.0], [0.9 - 0.65 * b, 0.5 * c], [0.9 - 0.65 * b, -0.5 * c]]),
        ],
        "bottle" => vec![
            Part::rectangle([-0.3 * a, -0.9], [0.3 * a, 0.15 * b]),
            Ellipse([0.0, 0.15 * b], [0.3 * a, 0.3], 0.0),
            Part::rectangle([-0.1 * c, 0.0], [0.1 * c, 0.9]),
        ],
        "butterfly" => {
            let upper = both_sides(&|side| Ellipse([side * 0.42, 0.3], [0.52, 0.26 * a], side * 0.7 * c));
            let lower = both_sides(&|side| Ellipse([side * 0.28, -0.3], [0.36 * b, 0.19], -side * 0.8));
            upper.into_iter().chain(lower).chain([Ellipse([0.0, 0.0], [0.09, 0.45], 0.0)]).collect()
        }
        "fish" => vec![
            Ellipse([0.2, 0.0], [0.7, 0.3 * a], 0.0),
            Polygon(vec![[-0.3, 0.0], [-0.92, 0.33 * b], [-0.78, 0.0], [-0.92, -0.33 * b]]),
            Polygon(vec![[0.45, 0.15], [0.0, 0.3 * a + 0.18 * c], [-0.05, 0.1]]),
            Polygon(vec![[0.3, -0.15], [0.0, -0.3 * a - 0.1 * c], [0.05, -0.1]]),
        ],
        "heart" => {
            let lobes = both_sides(&|side| Ellipse([side * 0.37, 0.3], [0.42, 0.42 * a], 0.0));
            lobes.into_iter().chain([Polygon(vec![[-0.75, 0.15], [0.0, -0.55 - 0.3 * b], [0.75, 0.15]])]).collect()
        }
        "key" => {
            let teeth = (0..rng.usize(2..4))
                .map(|tooth| 0.78 - 0.24 * tooth as f64)
                .map(|x| Part::rectangle([x, -0.3 * c], [x + 0.12, 0.0]));
            let bow = [
                Ellipse([-0.55, 0.0], [0.35, 0.35 * a], 0.0),
                Part::rectangle([-0.3, -0.08 * b], [0.9, 0.08 * b]),
                Cut(Box::new(Ellipse([-0.6, 0.0], [0.12, 0.12], 0.0))),
            ];
            teeth.chain(bow).collect()
        }
        "moon" => vec![
            Ellipse([0.0, 0.0], [0.85, 0.85], 0.0),
            Cut(Box::new(Ellipse([0.42 * a, 0.0], [0.75, 0.62 + 0.1 * b], 0.0))),
        ],
        "mushroom" => vec![
            Ellipse([0.0, 0.1], [0.8, 0.55 * a], 0.0),
            Cut(Box::new(Part::rectangle([-1.0, -1.0], [1.0, 0.05]))),
            Ellipse([0.0, -0.25], [0.2 * b, 0.35 + 0.2 * c], 0.0),
        ],
        "rabbit" => vec![
            Ellipse([-0.15, -0.35], [0.55, 0.4 * a], 0.2),
            Ellipse([0.4, 0.08], [0.29, 0.21], -0.3),
            Ellipse([0.12, 0.48], [0.36 * b, 0.075], 2.1),
            Ellipse([0.38, 0.52], [0.36 * b, 0.075], 1.5 * c.sqrt()),
            Ellipse([-0.72, -0.45], [0.13, 0.13], 0.0),
            Ellipse([0.25, -0.62], [0.3, 0.09], -0.2),
        ],
        _ => vec![Polygon(
            (0..10)
                .map(|corner| {
                    turn(
                        [0.0, if corner % 2 == 0 { 0.75 + 0.2 * rng.f64() } else { 0.36 * a }],
                        f64::from(corner) * PI / 5.0,
                    )
                })
                .collect(),
        )],
    }
}

fn draw(class: &str, rng: &mut Rng) -> GrayImage {
    let parts = parts(class, rng);
    let (angle, zoom, mirror) = (rng.f64() - 0.5, 1.25 + 0.3 * rng.f64(), if rng.bool() { 1.0 } else { -1.0 });
    let phases = [rng.f64() * TAU, rng.f64() * TAU];
    GrayImage::from_fn(SIDE, SIDE, |column, row| {
        let [x, y] =
            turn([column, SIDE - row].map(|pixel| (2.0 * f64::from(pixel) / f64::from(SIDE) - 1.0) * zoom), angle);
        let bent = [mirror * x + 0.07 * (2.5 * y + phases[0]).sin(), y + 0.07 * (2.5 * x + phases[1]).sin()];
        [if parts.iter().fold(false, |is_inside, part| part.paint(is_inside, bent)) { 0 } else { 255 }].into()
    })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args().nth(1).ok_or("name the folder to draw into")?;
    let (folder, rng) = (Path::new(&folder), &mut Rng::with_seed(2003));
    for class in CLASSES {
        let class_folder = folder.join("shapes").join(class);
        std::fs::create_dir_all(&class_folder)?;
        for number in 1..=PER_CLASS {
            draw(class, rng).save(class_folder.join(format!("{number:02}.png")))?;
        }
    }
    for name in ["fish.png", "new-fish.png"] {
        draw("fish", rng).save(folder.join(name))?;
    }
    Ok(())
}
