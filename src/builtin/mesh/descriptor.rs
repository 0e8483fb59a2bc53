//! What the measure keeps of a mesh: its views in two frames, its patches, and a picture.

use std::io::Read;

use fearless_simd::Level;
use glam::Mat3A;
use serde::{Deserialize, Serialize};

use super::frames::{self, TURNS};
use super::kernel::{self, Features, UNIT, WIDTH};
use super::patches::{self, PATCHES};
use super::pose::Posed;
use super::surface::Mesh;
use super::{depth, picture, views};
use crate::error::Failure;

/// The number of points that decide what is hidden, and that draw the picture.
const DENSE: usize = 40_000;
/// The number of points that the patches are computed from.
const SAMPLES: usize = 5000;
const BYTES: usize = (2 * TURNS + PATCHES) * WIDTH;

/// What the `mesh` measure keeps of a [`Mesh`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Solid {
    /// The views on the principal axes, those in the squarest frame, and the patches.
    #[serde(with = "crate::format::bytes")]
    rows: Vec<u8>,
    /// The pixels, compressed with deflate.
    #[serde(with = "crate::format::bytes")]
    picture: Vec<u8>,
}

#[derive(Deserialize)]
struct Stored(#[serde(with = "crate::format::bytes")] Vec<u8>, #[serde(with = "crate::format::bytes")] Vec<u8>);

impl TryFrom<Stored> for Solid {
    type Error = &'static str;

    fn try_from(Stored(rows, picture): Stored) -> Result<Self, Self::Error> {
        if rows.len() == BYTES { Ok(Self { rows, picture }) } else { Err("these bytes are no mesh descriptor") }
    }
}

impl Solid {
    /// Describes a mesh, in time linear in its faces.
    pub fn from_mesh(mesh: &Mesh) -> Result<Self, Failure> {
        let posed = Posed::new(mesh)?;
        let dense = posed.samples(DENSE);
        let views = [Mat3A::IDENTITY, frames::squarest(&posed, &dense)].map(|frame| views::features(&posed, frame));
        let patches = patches::features(&depth::outside(posed.samples(SAMPLES), &dense));
        let rows = [views.as_flattened(), &patches].concat().concat();
        let mut picture = vec![];
        flate2::read::DeflateEncoder::new(&picture::drawn(&posed, &dense)[..], flate2::Compression::default())
            .read_to_end(&mut picture)?;
        Ok(Self { rows, picture })
    }

    /// The dissimilarity `v + min(v, p)`, where `v` is the mean gap between the views in the better frame, and
    /// `p` is the mean gap between the patches. It is exactly symmetric.
    pub fn distance(&self, other: &Self) -> f64 {
        let level = Level::new();
        self.distance_by(other, |a, b| kernel::best_turn(level, a, b), |a, b| kernel::best_matches(level, a, b))
    }

    /// Computes [`distance`](Self::distance) by the plain formulas, as a reference.
    pub fn plain_distance(&self, other: &Self) -> f64 {
        self.distance_by(other, kernel::plain_best_turn, kernel::plain_best_matches)
    }

    fn distance_by(
        &self,
        other: &Self,
        best_turn: impl Fn(&[Features; TURNS], &[Features; TURNS]) -> u32,
        best_matches: impl Fn(&[Features; PATCHES], &[Features; PATCHES]) -> u32,
    ) -> f64 {
        let views = self.views().iter().zip(other.views()).map(|(a, b)| best_turn(a, b)).fold(u32::MAX, u32::min);
        let views = f64::from(views) / TURNS as f64;
        let patches = f64::from(best_matches(self.patches(), other.patches())) / (2 * PATCHES) as f64;
        // Patches depend on where the samples fall. Views do not, so they cap the gap between two copies of a mesh.
        (views + patches.min(views)) / f64::from(UNIT) / WIDTH as f64
    }

    fn views(&self) -> &[[Features; TURNS]] {
        &self.rows.as_chunks().0.as_chunks().0[..2]
    }

    fn patches(&self) -> &[Features; PATCHES] {
        self.rows.as_chunks().0.last_chunk().expect("the length has been checked")
    }

    /// The mean and the deviation of each column, which no order of the rows changes.
    pub(super) fn hint(&self) -> Vec<f32> {
        let moments = |(rows, column): (&[Features], usize)| {
            let values = || rows.iter().map(|row| f32::from(row[column]));
            let mean = values().sum::<f32>() / rows.len() as f32;
            [mean, (values().map(|value| (value - mean).powi(2)).sum::<f32>() / rows.len() as f32).sqrt()]
        };
        let sets = [self.views().as_flattened(), self.patches()];
        sets.into_iter().flat_map(|rows| (0..WIDTH).map(move |column| (rows, column))).flat_map(moments).collect()
    }

    #[cfg(feature = "report")]
    pub(super) fn picture(&self) -> Option<image::RgbaImage> {
        let mut pixels = [0; picture::SIDE * picture::SIDE];
        flate2::read::DeflateDecoder::new(&self.picture[..]).read_exact(&mut pixels).ok()?;
        Some(picture::colored(&pixels))
    }
}
