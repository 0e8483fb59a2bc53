//! Weighted points, which `emd` and `color` compare.

use serde::{Deserialize, Serialize};

use super::transport::MOST_POINTS;
use crate::builtin::numbers::{check_numbers, compact};
use crate::error::Failure;

/// Points with weights, which are scaled to add up to 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Points {
    #[serde(with = "compact")]
    coordinates: Vec<f64>,
    #[serde(with = "compact")]
    weights: Vec<f64>,
}

impl Points {
    /// `coordinates` holds the first point, then the second, and so on.
    pub fn new(coordinates: Vec<f64>, weights: Vec<f64>) -> Result<Self, Failure> {
        let points = Self { coordinates, weights };
        points.check().map(|()| points)
    }

    /// The coordinates, point by point.
    pub(crate) fn coordinates(&self) -> &[f64] {
        &self.coordinates
    }

    /// A weight per point.
    pub(crate) fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The number of coordinates of each point.
    pub(crate) fn dimensions(&self) -> usize {
        self.coordinates.len() / self.weights.len().max(1)
    }

    pub(super) fn point(&self, index: usize) -> &[f64] {
        let dimensions = self.dimensions();
        &self.coordinates[index * dimensions..][..dimensions]
    }

    pub(in crate::builtin) fn check(&self) -> Result<(), Failure> {
        check_numbers(&self.coordinates)?;
        check_weights(&self.weights)?;
        if !self.coordinates.len().is_multiple_of(self.weights.len()) {
            return Err("the points and their weights differ in number".into());
        }
        Ok(())
    }
}

pub fn check_weights(weights: &[f64]) -> Result<(), Failure> {
    check_size(weights.len())?;
    if let Some(at) = weights.iter().position(|&weight| weight < 0.0) {
        return Err(format!("weight {} is negative ({})", at + 1, weights[at]).into());
    }
    match weights.iter().sum::<f64>() {
        1e-290..1e290 => Ok(()),
        sum => Err(format!("the weights add up to {sum}, so they cannot be scaled to 1").into()),
    }
}

pub fn check_size(points: usize) -> Result<(), Failure> {
    match points {
        1..=MOST_POINTS => Ok(()),
        _ => Err(format!("emd takes 1 to {MOST_POINTS} bins or points, not {points}").into()),
    }
}
