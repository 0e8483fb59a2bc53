//! The settings of a build: as someone has chosen them, with their defaults, and as they are stored.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::{Error, Result};
use crate::select::{Loss, Selection, Strategy};

pub(super) const MOST_VANTAGES: usize = 1024;
const DEFAULT_P: usize = 16;
/// "All" means those of today, or this many: a later, larger build must not measure all its pairs.
const LEAST_OF_ALL: usize = 300;

/// The objects among which a build measures all pairs, to choose vantage objects from. It parses
/// from a number or `all`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sample {
    /// This many, at random.
    Of(usize),
    /// All of them, as in the paper.
    All,
}

impl FromStr for Sample {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let size = text.parse().ok().filter(|&size| size > 0).map(Self::Of);
        let sample = size.or(text.eq_ignore_ascii_case("all").then_some(Self::All));
        sample.ok_or_else(|| Error::invalid(format!("a sample is a positive number or `all`, not {text}")))
    }
}

impl Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Of(size) = self { size.fmt(f) } else { f.write_str("all") }
    }
}

/// The settings of a build, as every front end takes them. `None` leaves one to its default.
/// [`Builder`](crate::Builder)'s methods describe some, and [`select`](crate::select) the strategy, the loss and the selection function.
/// A `build_budget` of 0 is a [lazy](crate::Builder::lazy) build. With `no_hints`, a build does without hints, those of the measure included. In JSON they are spelled as on the command line.
///
/// ```
/// let options: vindex::BuildOptions = serde_json::from_str(r#"{"p": 8, "strategy": "cv:20", "sample": "all"}"#)?;
/// assert_eq!(options.sample, Some(vindex::Sample::All));
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
#[expect(missing_docs)]
pub struct BuildOptions {
    pub p: Option<usize>,
    #[serde(with = "by_name")]
    pub strategy: Option<Strategy>,
    #[serde(with = "by_name")]
    pub loss: Option<Loss>,
    #[serde(with = "by_name")]
    pub selection: Option<Selection>,
    #[serde(with = "by_name")]
    pub sample: Option<Sample>,
    pub build_budget: Option<usize>,
    pub seed: Option<u64>,
    pub no_hints: Option<bool>,
}

impl BuildOptions {
    /// Whether they say how to choose vantage objects.
    pub(super) fn choose_vantages(&self) -> bool {
        self.p.is_some() || self.strategy.is_some() || self.loss.is_some()
    }

    /// These, and `others` for what they leave open.
    pub(super) fn or(self, others: Self) -> Self {
        Self {
            p: self.p.or(others.p),
            strategy: self.strategy.or(others.strategy),
            loss: self.loss.or(others.loss),
            selection: self.selection.or(others.selection),
            sample: self.sample.or(others.sample),
            build_budget: self.build_budget.or(others.build_budget),
            seed: self.seed.or(others.seed),
            no_hints: self.no_hints.or(others.no_hints),
        }
    }

    /// The settings of a build of this many objects.
    pub(super) fn settings(self, objects: usize) -> Result<Settings> {
        let strategy = self.strategy.unwrap_or_default();
        let p = if let Strategy::Manual(ids) = &strategy { ids.len() } else { self.p.unwrap_or(DEFAULT_P) };
        if !(1..=MOST_VANTAGES).contains(&p) {
            return Err(Error::invalid(format!("an index has 1 to {MOST_VANTAGES} vantage objects, not {p}")));
        }
        if let Some(calls) = self.build_budget.filter(|calls| (1..p).contains(calls)) {
            let cause = format!("a budget of {calls} calls per object does not cover {p} vantage objects");
            return Err(Error::invalid(cause).remedied("raise it, lower p, or use [--lazy]"));
        }
        if self.sample == Some(Sample::Of(0)) {
            return Err(Error::invalid("a sample needs at least one object"));
        }
        let settings = Settings {
            p,
            strategy,
            loss: self.loss.unwrap_or_default(),
            selection: self.selection.unwrap_or_default(),
            sample: self
                .sample
                .map(|sample| if let Sample::Of(size) = sample { size } else { objects.max(LEAST_OF_ALL) }),
            calls_per_object: self.build_budget,
            seed: self.seed.unwrap_or(0),
            no_hints: self.no_hints.unwrap_or(false),
        };
        // What could not be read back is refused now.
        Settings::read(&settings.spelled()).map(|_| settings)
    }
}

/// How an index was built, and is built again.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Settings {
    pub p: usize,
    pub strategy: Strategy,
    pub loss: Loss,
    pub selection: Selection,
    pub sample: Option<usize>,
    pub calls_per_object: Option<usize>,
    pub seed: u64,
    pub no_hints: bool,
}

impl Settings {
    /// Whether a build stores the objects, and measures nothing but its checks.
    pub fn is_lazy(&self) -> bool {
        self.calls_per_object == Some(0)
    }

    /// As an export passes them on. The objects that a strategy names may be gone by then.
    pub fn as_options(&self) -> BuildOptions {
        BuildOptions {
            p: Some(self.p),
            strategy: Some(self.strategy.clone()).filter(|strategy| !matches!(strategy, Strategy::Manual(_))),
            loss: Some(self.loss.clone()),
            selection: Some(self.selection),
            sample: self.sample.map(Sample::Of),
            build_budget: self.calls_per_object,
            seed: Some(self.seed),
            no_hints: Some(self.no_hints),
        }
    }

    /// As a manifest holds them. Named objects are a JSON list, since an id may hold any separator.
    pub fn spelled(&self) -> BTreeMap<String, String> {
        let strategy = match &self.strategy {
            Strategy::Manual(ids) => ("vantage_ids", Some(serde_json::Value::from(&ids[..]).to_string())),
            strategy => ("strategy", Some(strategy.to_string())),
        };
        let settings = [
            ("p", Some(self.p.to_string())),
            strategy,
            ("loss", Some(self.loss.to_string())),
            ("selection", Some(self.selection.to_string())),
            ("sample", self.sample.map(|size| size.to_string())),
            ("build_budget", self.calls_per_object.map(|calls| calls.to_string())),
            ("seed", Some(self.seed.to_string())),
            ("no_hints", self.no_hints.then(|| true.to_string())),
        ];
        settings.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }

    pub fn read(spelled: &BTreeMap<String, String>) -> Result<Self> {
        fn get<T: FromStr<Err: Display>>(spelled: &BTreeMap<String, String>, name: &str) -> Result<Option<T>> {
            let parsed = spelled.get(name).map(|text| text.parse()).transpose();
            parsed.map_err(|cause| Error::invalid(format!("the setting {name:?}: {cause}")))
        }
        let ids =
            spelled.get("vantage_ids").map(|ids| serde_json::from_str(ids)).transpose().map_err(Error::invalid)?;
        Ok(Self {
            p: get(spelled, "p")?.unwrap_or(DEFAULT_P).min(MOST_VANTAGES),
            strategy: ids.map(Strategy::Manual).or(get(spelled, "strategy")?).unwrap_or_default(),
            loss: get(spelled, "loss")?.unwrap_or_default(),
            selection: get(spelled, "selection")?.unwrap_or_default(),
            sample: get(spelled, "sample")?,
            calls_per_object: get(spelled, "build_budget")?,
            seed: get(spelled, "seed")?.unwrap_or(0),
            no_hints: get(spelled, "no_hints")?.unwrap_or(false),
        })
    }
}

mod by_name {
    use serde::de::Error;
    use serde_json::Value;

    use super::*;

    pub fn serialize<S: Serializer>(value: &Option<impl Display>, serializer: S) -> Result<S::Ok, S::Error> {
        let spelled = |name: String| name.parse::<u64>().map_or(Value::from(name), Value::from);
        value.as_ref().map(ToString::to_string).map(spelled).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(from: D) -> Result<Option<T>, D::Error> {
        let name = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Option::<Value>::deserialize(from)?.map(|value| name(value).parse().map_err(D::Error::custom)).transpose()
    }
}
