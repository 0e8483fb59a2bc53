//! A neighbour graph in rounds: one ranking of all unknown pairs, of which each round pays for the best.
//!
//! 1. A few objects, the [`columns`], are measured against all.
//! 2. [`coordinates`] are fitted to all that is known, and give a guess for any pair.
//! 3. Each object gets [`candidates`]: objects that are two links away, near in the coordinates, near by hint, or random.
//! 4. A net reads their [`features`], and gives each its odds of entering either end's nearest. It takes its
//!    [`lessons`] from the results of the last rounds.
//! 5. The round [`picks`] the best pairs and measures them as one batch. Then it goes on at step 2.
//!
//! An [`audit`] measures a random sample of the other pairs, and so counts the neighbours that are still missing.
//!
//! Following neighbours of neighbours is NN-descent (Dong, Charikar and Li, 2011). No I/O is done here, and nothing
//! depends on threads or timing. Constants that name no other origin were chosen with `benches/graph.py`.

mod audit;
mod candidates;
mod columns;
mod coordinates;
mod estimate;
mod features;
mod forecast;
mod leaves;
mod lessons;
mod measured;
mod model;
mod picks;
mod question;
mod ring;
mod round;
mod rows;
mod ruler;
mod run;
mod scene;
mod standing;
mod trend;

pub(crate) use forecast::usual_calls;
pub(crate) use question::{Direction, Question};
pub(crate) use run::{Rounds, Step, Until};
