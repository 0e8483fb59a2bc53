//! What a query costs, and when the build has paid for itself.

use std::fmt;

use crate::monitor::Monitor;
use crate::search::Space;

/// A query that measures more than this share of the objects gains little.
const LITTLE_GAIN: f64 = 0.5;
/// A saving below this share is within the error of the figure.
const NO_GAIN: f64 = 0.02;

/// What a default query for 10 neighbours costs, beside a scan and the build. It displays as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Forecast {
    /// The mean calls of such a query, with a hint if the index uses those.
    pub expected_calls: f64,
    /// The queries after which the calls saved are as many as the build took; `None` if none are saved.
    pub pays_after: Option<u64>,
    #[serde(skip)]
    objects: usize,
    #[serde(skip)]
    is_exact: bool,
    #[serde(skip)]
    uses_hints: bool,
    /// The calls of a query for the default recall, where a scan is quicker all the same.
    #[serde(skip)]
    guided_calls: Option<f64>,
}

impl Forecast {
    /// For searches in this `space`. `calls` is `None` for a scan.
    pub(crate) fn new(objects: usize, calls: Option<f32>, build_calls: f64, space: &Space<'_>) -> Self {
        let expected_calls = calls.map_or(f64::MAX, f64::from).min(objects as f64).round();
        let saved = objects as f64 - expected_calls;
        let pays_after = (saved > NO_GAIN * objects as f64).then(|| (build_calls / saved).ceil() as u64);
        let uses_hints = space.takes_hints();
        let own =
            Self { expected_calls, pays_after, objects, is_exact: space.is_metric, uses_hints, guided_calls: None };
        if space.is_metric || !space.cost.prefers_scan(Some(expected_calls as f32), objects) {
            return own;
        }
        let guided_calls = (!own.is_poor()).then_some(expected_calls);
        Self { expected_calls: objects as f64, pays_after: None, guided_calls, ..own }
    }

    /// A scan that is chosen because calls are quick is no cause for a warning.
    pub(super) fn tell(&self, opening: &str, monitor: &dyn Monitor) {
        let message = format!("{opening} {self}");
        if self.is_poor() && self.guided_calls.is_none() { monitor.warning(&message) } else { monitor.notice(&message) }
    }

    /// Whether the index hardly beats a scan.
    fn is_poor(&self) -> bool {
        self.expected_calls > LITTLE_GAIN * self.objects as f64
    }
}

impl fmt::Display for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { expected_calls, objects, .. } = self;
        if *expected_calls == 0.0 {
            return f.write_str("a query takes no calls");
        } else if let Some(calls) = self.guided_calls {
            return write!(
                f,
                "calls are so quick that a query measures all {objects} objects, and is exact; one for a recall takes about {calls} calls"
            );
        }
        write!(f, "a query for 10 neighbours takes about {expected_calls} calls, where a scan takes {objects}")?;
        match self.pays_after {
            Some(queries) => write!(f, ", so the build pays for itself after about {queries} queries")?,
            None => write!(f, ", so the build never pays for itself")?,
        }
        if !self.is_poor() {
            return Ok(());
        }
        f.write_str(". The index will hardly beat a scan. ")?;
        f.write_str(match (self.is_exact, self.uses_hints) {
            (true, true) => "That query is exact; one for a recall uses the hints, and may take far less",
            (true, false) => "That query is exact; one for a recall may take far less, above all with hints",
            (false, true) => "The hints may still find fewer neighbours, or those within a limit, for far less",
            (false, false) => "Good hints, such as k-mer counts or embeddings, may change that",
        })
    }
}
