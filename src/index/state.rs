//! One commit, with what is worked out from it. All clones of a handle share it.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use crate::build::{Settings, cached, load_probes, uncached};
use crate::distances::Journalled;
use crate::error::Result;
use crate::fork::PerProcess;
use crate::measure::{Ceiling, Noise};
use crate::monitor::Monitor;
use crate::search::{Bounds, Space, Tuning};
use crate::store::{Folder, Snapshot};

pub(crate) struct State {
    pub snapshot: Snapshot,
    pub settings: Settings,
    /// The stored noise, or if there is none, any that a check has found since.
    pub noise: Arc<OnceLock<Noise>>,
    pub journalled: PerProcess<Journalled>,
    /// Whether the user has been told of a query without a hint.
    pub has_missed_hint: AtomicBool,
    folder: Folder,
    tuning: OnceLock<Tuning>,
}

impl State {
    pub fn new(folder: &Folder, mut snapshot: Snapshot) -> Result<Self> {
        if snapshot.manifest.scale.ceiling == Ceiling::NONE {
            snapshot.manifest.scale.ceiling = ceiling_of_vantages(&snapshot);
        }
        let tuning =
            uncached(&snapshot.manifest.tuning).or_else(|| uncached(&folder.read_side_cache(&snapshot.manifest)?));
        Ok(Self {
            settings: Settings::read(&snapshot.manifest.settings)?,
            noise: Arc::new(snapshot.manifest.noise.map_or_else(OnceLock::new, OnceLock::from)),
            snapshot,
            journalled: PerProcess::default(),
            has_missed_hint: AtomicBool::default(),
            folder: folder.clone(),
            tuning: tuning.map_or_else(OnceLock::new, OnceLock::from),
        })
    }

    pub fn noise(&self) -> Noise {
        self.noise.get().copied().unwrap_or_default()
    }

    pub fn space<'a>(&'a self, vantages: &'a [Option<u32>], tuning: &'a Tuning) -> Space<'a> {
        let Snapshot { contents, manifest, .. } = &self.snapshot;
        let bounds = Bounds::new(manifest.scale.ceiling, self.noise());
        let mut space = Space::new(&contents.graph, &contents.hints, vantages, tuning, &manifest.spec, bounds);
        space.must_converge = manifest.has_biased_probes();
        space
    }

    /// The stored tuning. One that another version of the search has made is fitted again, at no
    /// calls, and kept beside the commit until the next change stores it.
    pub fn tuning(&self, monitor: &dyn Monitor) -> Result<&Tuning> {
        if let Some(tuning) = self.tuning.get() {
            return Ok(tuning);
        }
        monitor.stage("tuning the search", 0);
        let snapshot = &self.snapshot;
        let probes = load_probes(snapshot, &snapshot.manifest)?;
        let vantages = snapshot.manifest.vantages_in_use();
        let untrained = Tuning::default();
        let fitted = Tuning::fitted(self.space(&vantages, &untrained), &probes, self.settings.seed, monitor)?;
        self.folder.write_side_cache(&snapshot.manifest, &cached(&fitted));
        Ok(self.tuning.get_or_init(|| fitted))
    }
}

/// A ceiling for an index that has none stored. Damage is left for the search that meets it to report.
fn ceiling_of_vantages(snapshot: &Snapshot) -> Ceiling {
    let points =
        snapshot.manifest.vantages.iter().filter_map(|vantage| snapshot.contents.graph.point(vantage.node).ok());
    Ceiling::above(points.flat_map(|point| point.vector).copied().fold(0.0, f32::max), false)
}
