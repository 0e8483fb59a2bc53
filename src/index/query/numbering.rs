//! Between an index's nodes and the objects of rounds, which are numbered from 0 in the order of input.

use crate::measure::{Node, Pair};

pub(super) struct Numbering {
    /// The node of each object.
    pub nodes: Vec<Node>,
    objects: Vec<Option<Node>>,
}

impl Numbering {
    pub fn new(nodes: &[Node]) -> Self {
        let mut objects = vec![None; nodes.iter().max().map_or(0, |&last| last as usize + 1)];
        (0..).zip(nodes).for_each(|(object, &node)| objects[node as usize] = Some(object));
        Self { nodes: nodes.to_vec(), objects }
    }

    /// `None` if the node takes no part.
    pub fn object_of(&self, node: Node) -> Option<Node> {
        *self.objects.get(node as usize)?
    }

    pub fn objects_of(&self, (a, b): Pair) -> Option<Pair> {
        self.object_of(a).zip(self.object_of(b))
    }

    pub fn nodes_of(&self, (a, b): Pair) -> Pair {
        (self.nodes[a as usize], self.nodes[b as usize])
    }
}
