//! How much work a guided search puts into the choice of each call.

pub(super) const MOST_SCATTERED: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct Care {
    /// Whether a step that ends beyond the k nearest so far is learnt from, and its links are followed.
    pub(super) heeds_all: bool,
    /// The candidates that a step takes from the tree, and the most from all over the index.
    pub(super) from_tree: usize,
    pub(super) scattered: usize,
    /// All candidates are rated again when the steps have grown by one in so many, without a find and with one.
    pub(super) rating_shares: [usize; 2],
    /// A candidate this far below the last one taken, in log-odds, is rarely rated again without new evidence.
    pub(super) out_of_reach: f32,
    /// A search of a fixed number of steps takes them in about so many rounds at most.
    pub(crate) rounds: usize,
}

impl Care {
    /// That of every search with a stopping rule.
    pub const FULL: Self = Self {
        heeds_all: true,
        from_tree: 1,
        scattered: MOST_SCATTERED,
        rating_shares: [3, 6],
        out_of_reach: 4.5,
        rounds: usize::MAX,
    };

    /// Finds nearly as good links in half the time, if the net has been trained with it.
    pub const HASTY: Self =
        Self { heeds_all: false, from_tree: 2, scattered: 1, rating_shares: [3, 3], out_of_reach: 3.0, rounds: 11 };
}
