//! The objects that one object has been measured against, at about two bytes each. They are most of the memory of a
//! large graph.

use crate::measure::Node;

/// A step that leads to no member.
const SKIP: u16 = u16::MAX;

/// A set that is stored as the steps from each member to the next.
#[derive(Clone, Default)]
pub(super) struct MeasuredSet {
    steps: Box<[u16]>,
    len: u32,
}

impl MeasuredSet {
    /// The members have to rise.
    pub fn new(members: &[Node]) -> Self {
        let mut steps = Vec::with_capacity(members.len());
        let mut previous = 0;
        for &member in members {
            let step = member - previous;
            steps.extend(std::iter::repeat_n(SKIP, (step / Node::from(SKIP)) as usize));
            steps.push((step % Node::from(SKIP)) as u16);
            previous = member;
        }
        Self { steps: steps.into(), len: members.len() as u32 }
    }

    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// In rising order.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = Node> {
        let mut member = 0;
        self.steps.iter().filter_map(move |&step| {
            member += Node::from(step);
            (step != SKIP).then_some(member)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_come_back_whatever_the_steps_between_them() {
        let skip = Node::from(SKIP);
        for members in [vec![], vec![0], vec![skip], vec![0, 1, skip + 1, 3 * skip, 3 * skip + 1, 1 << 30]] {
            let set = MeasuredSet::new(&members);
            assert_eq!((set.len(), set.iter().collect()), (members.len(), members));
        }
    }
}
