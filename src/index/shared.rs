//! One handle for many threads, any of which may change the index.

use std::sync::Arc;

use arc_swap::ArcSwap;

use super::handle::Index;
use crate::error::Result;
use crate::measure::Measure;
use crate::monitor::Monitor;

/// An [`Index`] that can be changed through a shared reference. It has no lock, so a query never waits
/// for a change, and a forked child finds it usable.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("index");
/// # vindex::Builder::new("edit".parse::<vindex::AnyMeasure>()?).build(&path, [])?;
/// let shared = vindex::SharedIndex::new(vindex::Index::open_stored(&path)?);
/// let before = shared.current();
/// shared.change(std::sync::Arc::new(()), |index| index.insert([vindex::Entry::new("new", "lemon".into())]))?;
/// assert_eq!((before.len(), shared.current().len()), (0, 1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct SharedIndex<M: Measure>(ArcSwap<Index<M>>);

impl<M: Measure> SharedIndex<M> {
    /// Starts from this commit.
    pub fn new(index: Index<M>) -> Self {
        Self(ArcSwap::from_pointee(index))
    }

    /// The commit that it has come to.
    pub fn current(&self) -> Index<M> {
        Index::clone(&self.0.load())
    }

    /// Runs `work` on a handle of its own that reports to `monitor`, and then moves on to the latest commit.
    pub fn change<T>(&self, monitor: Arc<dyn Monitor>, work: impl FnOnce(&mut Index<M>) -> Result<T>) -> Result<T> {
        let mut index = self.current().monitor(monitor);
        let result = work(&mut index)?;
        loop {
            // In this order, another thread's later commit is never replaced.
            let before = self.0.load_full();
            index.refresh()?;
            let latest = Arc::new(index.clone().monitor(before.monitor.clone()));
            if Arc::ptr_eq(&self.0.compare_and_swap(&before, latest), &before) {
                return Ok(result);
            }
        }
    }
}
