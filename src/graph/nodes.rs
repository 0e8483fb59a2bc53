//! A set of nodes.

use crate::measure::Node;

#[derive(Clone, Default)]
pub(crate) struct Nodes {
    /// A bit for each node.
    pub(super) words: Vec<u64>,
    count: usize,
}

impl Nodes {
    pub(super) fn from_words(words: Vec<u64>) -> Self {
        Self { count: words.iter().map(|word| word.count_ones() as usize).sum(), words }
    }

    pub fn contains(&self, node: u32) -> bool {
        self.words.get(node as usize / 64).is_some_and(|word| word >> (node % 64) & 1 == 1)
    }

    /// In rising order.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.iter_from(0)
    }

    /// The nodes from `first` on.
    pub fn iter_from(&self, first: u32) -> impl Iterator<Item = u32> {
        let words = (0u32..).zip(&self.words).skip(first as usize / 64);
        let bits = words.flat_map(|(place, &word)| {
            let rests = std::iter::successors(Some(word), |&rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| 64 * place + rest.trailing_zeros())
        });
        bits.skip_while(move |&node| node < first)
    }

    pub fn count_below(&self, end: u32) -> usize {
        let whole = self.words.iter().take(end as usize / 64);
        let rest = self.words.get(end as usize / 64).map(|word| word & ((1 << (end % 64)) - 1));
        whole.copied().chain(rest).map(|word| word.count_ones() as usize).sum()
    }

    pub fn insert(&mut self, node: u32) {
        self.count += usize::from(!self.contains(node));
        self.words.resize(self.words.len().max(node as usize / 64 + 1), 0);
        self.words[node as usize / 64] |= 1 << (node % 64);
    }

    pub fn len(&self) -> usize {
        self.count
    }
}

impl FromIterator<Node> for Nodes {
    fn from_iter<I: IntoIterator<Item = Node>>(nodes: I) -> Self {
        let mut set = Self::default();
        nodes.into_iter().for_each(|node| set.insert(node));
        set
    }
}
