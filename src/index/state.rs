//! One commit, with what is worked out from it. All clones of a handle share it.

use std::sync::OnceLock;

use crate::build::{Settings, cached, load_probes, uncached};
use crate::distances::Journalled;
use crate::error::Result;
use crate::monitor::Monitor;
use crate::search::{Space, Tuning};
use crate::store::{Folder, Snapshot};

pub(crate) struct State {
    pub snapshot: Snapshot,
    pub settings: Settings,
    pub journalled: Journalled,
    folder: Folder,
    tuning: OnceLock<Tuning>,
}

impl State {
    pub fn new(folder: &Folder, snapshot: Snapshot) -> Result<Self> {
        let tuning =
            uncached(&snapshot.manifest.tuning).or_else(|| uncached(&folder.read_side_cache(&snapshot.manifest)?));
        Ok(Self {
            settings: Settings::read(&snapshot.manifest.settings)?,
            snapshot,
            journalled: Journalled::default(),
            folder: folder.clone(),
            tuning: tuning.map_or_else(OnceLock::new, OnceLock::from),
        })
    }

    /// The stored tuning. One that another version of the search has made is fitted again, at no
    /// calls, and kept beside the commit until the next change stores it.
    pub fn tuning(&self, monitor: &dyn Monitor) -> Result<&Tuning> {
        if let Some(tuning) = self.tuning.get() {
            return Ok(tuning);
        }
        monitor.stage("tuning the search", 0);
        let (snapshot, untrained) = (&self.snapshot, Tuning::default());
        let probes = load_probes(snapshot, &snapshot.manifest)?;
        let vantages: Vec<_> =
            snapshot.manifest.vantages.iter().map(|vantage| (!vantage.retired).then_some(vantage.node)).collect();
        let space = Space {
            graph: &snapshot.contents.graph,
            vantages: &vantages,
            tuning: &untrained,
            is_metric: snapshot.manifest.spec.metric,
            is_wary: snapshot.manifest.is_one_sided(),
        };
        let fitted = Tuning::fitted(space, &probes, self.settings.seed, monitor)?;
        self.folder.write_side_cache(&snapshot.manifest, &cached(&fitted));
        Ok(self.tuning.get_or_init(|| fitted))
    }
}
