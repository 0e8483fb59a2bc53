//! The settings that someone has chosen for a build: its caller, or the index that was exported.

use serde::{Deserialize, Serialize};

use super::budget::DEFAULT_P;
use crate::error::{Error, Result};
use crate::select::{Loss, Selection, Strategy};
use crate::store::Settings;

pub(super) const MOST_VANTAGES: usize = 1024;

/// `None` leaves a setting to its default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Choices {
    pub p: Option<usize>,
    #[serde(default, with = "by_name")]
    pub strategy: Option<Strategy>,
    #[serde(default, with = "by_name")]
    pub loss: Option<Loss>,
    #[serde(default, with = "by_name")]
    pub selection: Option<Selection>,
    pub sample: Option<usize>,
    pub build_budget: Option<usize>,
    pub seed: Option<u64>,
}

impl Choices {
    pub fn of(settings: &Settings) -> Self {
        let Settings { p, strategy, loss, selection, sample, calls_per_object, seed } = settings.clone();
        Self {
            p: Some(p),
            // The objects that were named may be gone.
            strategy: Some(strategy).filter(|strategy| !matches!(strategy, Strategy::Manual(_))),
            loss: Some(loss),
            selection: Some(selection),
            sample,
            build_budget: calls_per_object,
            seed: Some(seed),
        }
    }

    /// Whether they say how to choose vantage objects.
    pub fn choose_vantages(&self) -> bool {
        self.p.is_some() || self.strategy.is_some() || self.loss.is_some()
    }

    /// These choices, and `others` for what they leave open.
    pub fn or(self, others: Self) -> Self {
        Self {
            p: self.p.or(others.p),
            strategy: self.strategy.or(others.strategy),
            loss: self.loss.or(others.loss),
            selection: self.selection.or(others.selection),
            sample: self.sample.or(others.sample),
            build_budget: self.build_budget.or(others.build_budget),
            seed: self.seed.or(others.seed),
        }
    }

    pub fn settings(self) -> Result<Settings> {
        let strategy = self.strategy.unwrap_or_default();
        let p = if let Strategy::Manual(ids) = &strategy { ids.len() } else { self.p.unwrap_or(DEFAULT_P) };
        if !(1..=MOST_VANTAGES).contains(&p) {
            return Err(Error::invalid(format!("an index has 1 to {MOST_VANTAGES} vantage objects, not {p}")));
        }
        if let Some(calls) = self.build_budget.filter(|&calls| calls < p) {
            return Err(Error::invalid(format!(
                "a budget of {calls} calls per object does not cover {p} vantage objects; raise it, or lower p"
            )));
        }
        if self.sample == Some(0) {
            return Err(Error::invalid("a sample needs at least one object"));
        }
        Ok(Settings {
            p,
            strategy,
            loss: self.loss.unwrap_or_default(),
            selection: self.selection.unwrap_or_default(),
            sample: self.sample,
            calls_per_object: self.build_budget,
            seed: self.seed.unwrap_or(0),
        })
    }
}

/// An export spells a setting as the command line does.
mod by_name {
    use std::fmt::Display;
    use std::str::FromStr;

    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    pub fn serialize<S: Serializer>(value: &Option<impl Display>, serializer: S) -> Result<S::Ok, S::Error> {
        value.as_ref().map(ToString::to_string).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(from: D) -> Result<Option<T>, D::Error> {
        Option::<String>::deserialize(from)?.map(|name| name.parse().map_err(D::Error::custom)).transpose()
    }
}
