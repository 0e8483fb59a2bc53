//! A node with a distance, and a node with a rating.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::measure::{Measured, Node, Value};

/// A node at a known distance, which is never negative.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct Link {
    pub node: Node,
    pub distance: f32,
}

impl Link {
    /// Orders by distance, and then by node.
    pub fn key(&self) -> u64 {
        Rated::new(self.node, self.distance).0
    }

    pub fn from_key(key: u64) -> Self {
        Self { node: Rated(key).number(), distance: Rated(key).rating() }
    }
}

/// Every distance is a value.
impl From<Link> for Measured {
    fn from(link: Link) -> Self {
        Self { node: link.node, value: Value(link.distance) }
    }
}

/// A node or a cell of a tree, with a rating that is no measured distance, such as a lower bound. It orders by the
/// rating and then by the number. The bits of an `f32` order as its value does, since no rating is negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rated(pub(super) u64);

impl Rated {
    pub fn new(number: u32, rating: f32) -> Self {
        Self(u64::from(rating.to_bits()) << 32 | u64::from(number))
    }

    pub fn number(self) -> u32 {
        self.0 as u32
    }

    pub fn rating(self) -> f32 {
        f32::from_bits((self.0 >> 32) as u32)
    }
}
