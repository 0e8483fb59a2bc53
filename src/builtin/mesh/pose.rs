//! Puts a mesh at the origin, at one size and on its principal axes, and spreads points over it.
//!
//! The moments are exact integrals over the triangles, so they do not depend on the tessellation.

use glam::{DMat3, DVec3, Mat3, Mat3A, Vec3, Vec3A};
use rustc_hash::FxHashSet;

use super::surface::Mesh;
use crate::error::Failure;

/// Steps that spread a sequence evenly over a line, and over a square: powers of the golden and the plastic number.
const GOLDEN: f64 = 0.618_033_988_749_894_9;
const PLASTIC: [f64; 2] = [0.754_877_666_246_692_7, 0.569_840_290_998_053_2];
/// An area below this share of the squared extent is only rounding.
const LEAST_AREA: f64 = 1e-12;
const NO_AREA: &str = "the faces of the mesh have no area";
/// A face this many times farther from the centre than is usual would outweigh all others.
const STRAY: f64 = 8.0;

/// A point of the surface.
#[derive(Clone, Copy)]
pub struct Sample {
    pub at: Vec3A,
    pub normal: Vec3A,
}

/// A normal, and its weight.
pub type Facing = (Vec3, f32);

pub struct Posed<'a> {
    mesh: &'a Mesh,
    /// For each triangle, whether it is neither a repeat nor a stray.
    counted: Vec<bool>,
    /// Vertices are taken relative to `centre` and in units of `extent`, so that no product overflows.
    centre: DVec3,
    extent: f64,
    /// In units of `extent`: twice the area, and the root of the mean squared distance from the centre.
    area: f64,
    radius: f64,
    /// The rotation from the file's axes to the principal ones, the longest first.
    turn: DMat3,
    covariance: DMat3,
}

/// A triangle's normal, with a length of twice its area.
fn spanned([a, b, c]: [DVec3; 3]) -> DVec3 {
    (b - a).cross(c - a)
}

impl<'a> Posed<'a> {
    pub fn new(mesh: &'a Mesh) -> Result<Self, Failure> {
        let mut seen = FxHashSet::default();
        let is_new = |corners: [DVec3; 3]| {
            let mut bits = corners.map(|at| (at + 0.0).to_array().map(f64::to_bits));
            bits.sort_unstable();
            seen.insert(xxhash_rust::xxh3::xxh3_64(bytemuck::bytes_of(&bits)))
        };
        let all = Self::centred(mesh, mesh.triangles().map(is_new).collect())?;
        let mean_radius = |corners: [DVec3; 3]| corners.iter().map(|at| at.length()).sum::<f64>() / 3.0;
        let usual: f64 = all.triangles().map(|corners| mean_radius(corners) * all.share(corners)).sum();
        let mut counted = all.counted.clone();
        for (counts, corners) in counted.iter_mut().filter(|counts| **counts).zip(all.triangles()) {
            *counts = corners.iter().sum::<DVec3>().length() / 3.0 <= STRAY * usual;
        }
        let posed = Self::centred(mesh, counted).ok().filter(|posed| posed.area >= LEAST_AREA).ok_or(NO_AREA)?;
        let outer = |at: DVec3| DMat3::from_cols(at * at.x, at * at.y, at * at.z);
        let moments = |[a, b, c]: [DVec3; 3]| outer(a) + outer(b) + outer(c) + outer(a + b + c);
        let covariance: DMat3 = posed.triangles().map(|corners| moments(corners) * (posed.share(corners) / 12.0)).sum();
        let radius = covariance.diagonal().element_sum().sqrt();
        Ok(Self { radius, turn: principal_axes(covariance), covariance, ..posed })
    }

    fn centred(mesh: &'a Mesh, counted: Vec<bool>) -> Result<Self, Failure> {
        let [turn, covariance] = [DMat3::ZERO; 2];
        let mut posed =
            Self { mesh, counted, centre: DVec3::ZERO, extent: 1.0, area: 0.0, radius: 0.0, turn, covariance };
        let first = posed.triangles().next().ok_or("the mesh has no faces; a cloud of points needs a surface first")?;
        posed.centre = first[0];
        posed.extent = posed.triangles().flatten().map(|at| at.abs().max_element()).fold(0.0, f64::max);
        posed.area = posed.triangles().map(|corners| spanned(corners).length()).sum();
        let middle = posed.triangles().map(|[a, b, c]| (a + b + c) * posed.share([a, b, c])).sum::<DVec3>() / 3.0;
        posed.centre += middle * posed.extent;
        if posed.centre.is_finite() { Ok(posed) } else { Err(NO_AREA.into()) }
    }

    fn share(&self, corners: [DVec3; 3]) -> f64 {
        spanned(corners).length() / self.area
    }

    fn triangles(&self) -> impl Iterator<Item = [DVec3; 3]> {
        let counted = self.mesh.triangles().zip(&self.counted).filter(|(_, counts)| **counts);
        counted.map(|(corners, _)| corners.map(|at| (at - self.centre) / self.extent))
    }

    /// The triangles on the axes that are the rows of `frame`. A row need not have unit length.
    pub fn triangles_in(&self, frame: Mat3A) -> impl Iterator<Item = [Vec3A; 3]> {
        let whole = frame * Mat3A::from((self.turn / self.radius).as_mat3());
        self.triangles().map(move |corners| corners.map(|at| whole * at.as_vec3a()))
    }

    /// Each face's normal, with its share of the area.
    pub fn facings(&self) -> Vec<Facing> {
        let facing =
            |normal: DVec3| ((self.turn * normal.normalize_or_zero()).as_vec3(), (normal.length() / self.area) as f32);
        self.triangles().map(spanned).map(facing).collect()
    }

    /// The mean squares along the rows of `frame`, which add up to 1.
    pub fn spreads(&self, frame: Mat3A) -> Vec3A {
        let turn = Mat3::from(frame).as_dmat3() * self.turn;
        ((turn * self.covariance * turn.transpose()).diagonal() / self.radius.powi(2)).as_vec3a()
    }

    /// The rotation from the file's axes to the principal ones.
    pub fn turn(&self) -> Mat3A {
        self.turn.as_mat3().into()
    }

    pub fn area(&self) -> f32 {
        (self.area / 2.0 / self.radius.powi(2)) as f32
    }

    /// Spreads points evenly by area, in an order whose every prefix is even too. Normals may point in or out.
    pub fn samples(&self, count: usize) -> Vec<Sample> {
        let mut samples = Vec::with_capacity(count);
        let mut due = 0.0;
        // The jitter keeps a regular order of faces from beating against the steps.
        let jitter = |number: usize| (0.5 + number as f64 * GOLDEN).fract();
        for [a, b, c] in self.triangles() {
            let normal = spanned([a, b, c]);
            due += normal.length() / self.area * count as f64;
            while samples.len() as f64 + jitter(samples.len()) < due {
                let [u, v] = PLASTIC.map(|step| (samples.len() as f64 * step).fract());
                let at =
                    if u + v > 1.0 { b + c - a - (b - a) * u - (c - a) * v } else { a + (b - a) * u + (c - a) * v };
                let [at, normal] = [at / self.radius, normal.normalize()].map(|own| (self.turn * own).as_vec3a());
                samples.push(((samples.len() as u32).reverse_bits(), Sample { at, normal }));
            }
        }
        samples.sort_unstable_by_key(|sample| sample.0);
        samples.into_iter().map(|sample| sample.1).collect()
    }
}

/// The eigenvectors as rows, by falling eigenvalue: Jacobi's method.
fn principal_axes(mut covariance: DMat3) -> DMat3 {
    let mut axes = DMat3::IDENTITY;
    for (i, j, around) in [(0, 1, DVec3::Z), (1, 2, DVec3::X), (2, 0, DVec3::Y)].into_iter().cycle().take(24) {
        let slope = 2.0 * covariance.col(i)[j] / (covariance.col(i)[i] - covariance.col(j)[j]);
        let turn = DMat3::from_axis_angle(around, if slope.is_nan() { 0.0 } else { slope.atan() / 2.0 });
        covariance = turn.transpose() * covariance * turn;
        axes *= turn;
    }
    let mut order = [0, 1, 2];
    order.sort_by(|&a, &b| covariance.diagonal()[b].total_cmp(&covariance.diagonal()[a]));
    DMat3::from_cols_array_2d(&order.map(|axis| axes.col(axis).to_array())).transpose()
}
