//! One commit, with what is worked out from it. All clones of a handle share it.

use std::sync::OnceLock;

use crate::build::{Settings, load_examples, uncached};
use crate::distances::Journalled;
use crate::error::Result;
use crate::monitor::Monitor;
use crate::search::{Space, Tuning};
use crate::store::Snapshot;

pub(crate) struct State {
    pub snapshot: Snapshot,
    pub settings: Settings,
    pub journalled: Journalled,
    tuning: OnceLock<Tuning>,
}

impl State {
    pub fn new(snapshot: Snapshot) -> Result<Self> {
        let tuning = uncached(&snapshot.manifest.tuning).map_or_else(OnceLock::new, OnceLock::from);
        Ok(Self {
            settings: Settings::read(&snapshot.manifest.settings)?,
            snapshot,
            journalled: Journalled::default(),
            tuning,
        })
    }

    /// The stored tuning. One that another version of the search has made is fitted again, at no
    /// calls, and the next change stores that.
    pub fn tuning(&self, monitor: &dyn Monitor) -> Result<&Tuning> {
        if let Some(tuning) = self.tuning.get() {
            return Ok(tuning);
        }
        monitor.stage("tuning the search", 0);
        let (snapshot, untrained) = (&self.snapshot, Tuning::default());
        let examples = load_examples(snapshot, &snapshot.manifest)?;
        let vantages: Vec<_> =
            snapshot.manifest.vantages.iter().map(|vantage| (!vantage.retired).then_some(vantage.node)).collect();
        let space = Space {
            graph: &snapshot.contents.graph,
            vantages: &vantages,
            tuning: &untrained,
            is_metric: snapshot.manifest.spec.metric,
        };
        let fitted = Tuning::fitted(space, &examples, self.settings.seed, monitor)?;
        Ok(self.tuning.get_or_init(|| fitted))
    }
}
