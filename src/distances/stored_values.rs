//! The values that a commit holds, however it stores them.

use crate::error::Result;
use crate::graph::Nodes;
use crate::measure::{Measured, Node, Pair, Value};
use crate::store::Rows;

pub(crate) trait StoredValues: Sync {
    /// Its nodes, removed ones included.
    fn len(&self) -> u32;

    /// Under a symmetric measure, the caller has to ask for the reverse pair too.
    fn get(&self, pair: Pair) -> Result<Option<Value>>;

    /// What can be had of a node's row without a search through the other rows.
    fn row(&self, node: Node) -> Result<Vec<Measured>>;

    /// The part of a row that is the node's own. These parts of all rows hold every value.
    fn own_row(&self, node: Node) -> Result<Vec<Measured>> {
        self.row(node)
    }

    /// The node's row, if no call can ever add to it.
    fn final_row(&self, _node: Node) -> Result<Option<Vec<Measured>>> {
        Ok(None)
    }

    /// Where nothing can be measured: the value of every pair that it lacks, or why this one has none.
    fn in_place_of_call(&self, _pair: Pair) -> Option<Result<Value>> {
        None
    }

    /// The rows that the next commit has to add to the runs, if those are not the ones that have been paid for.
    fn rows_to_keep(&self) -> Result<Option<&dyn Rows>> {
        Ok(None)
    }

    /// A node's descriptor with no trace of the `removed` nodes, if it has any.
    fn descriptor_without(&self, _node: Node, _removed: &Nodes) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }
}

impl dyn StoredValues + '_ {
    /// Goes through every value, and through some more than once.
    pub fn for_each(&self, mut each: impl FnMut(Pair, Value) -> Result<()>) -> Result<()> {
        for node in 0..self.len() {
            self.own_row(node)?.into_iter().try_for_each(|other| each((node, other.node), other.value))?;
        }
        Ok(())
    }

    /// The rows of these nodes, without any node that is `removed`.
    pub fn live_rows(
        &self,
        nodes: impl Iterator<Item = Node>,
        removed: &Nodes,
    ) -> impl Iterator<Item = Result<(Node, Vec<Measured>)>> {
        nodes.filter(|&node| !removed.contains(node)).map(|node| {
            let mut row = self.row(node)?;
            row.retain(|other| !removed.contains(other.node));
            Ok((node, row))
        })
    }
}
