//! The spellings of strategies, losses and selection functions.

use std::fmt;
use std::str::FromStr;

use super::loss::MOST_WEIGHTS;
use super::{Loss, Selection, Strategy};
use crate::error::{Error, Result};

const DEFAULT_OFFSET: f64 = 0.3;

fn name_and_parameter(text: &str) -> (String, Option<&str>) {
    let (name, parameter) = text.split_once(':').map_or((text, None), |(name, parameter)| (name, Some(parameter)));
    (name.trim().to_ascii_lowercase(), parameter)
}

fn positive(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number| (1e-37..1e37).contains(number))
}

fn count(text: &str) -> Option<usize> {
    text.trim().parse().ok().filter(|&count| count > 0)
}

impl FromStr for Strategy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, parameter) = name_and_parameter(text);
        let strategy = match (name.as_str(), parameter) {
            ("sfloo", None) => Some(Self::Sfloo),
            ("maximin", None) => Some(Self::Maximin),
            ("cluster", None) => Some(Self::Cluster),
            ("1loo", None) => Some(Self::OneLoo),
            ("random", None) => Some(Self::Random),
            ("cv", Some(t)) => count(t).map(Self::Cv),
            ("ncv", Some(t)) => count(t).map(Self::Ncv),
            ("manual", Some(ids)) => {
                let ids: Vec<_> = ids.split('+').map(str::to_owned).collect();
                if let Some(repeated) = (0..ids.len()).find(|&i| ids[..i].contains(&ids[i])) {
                    return Err(Error::invalid(format!("the vantage object {:?} is named twice", ids[repeated])));
                }
                Some(Self::Manual(ids))
            }
            _ => None,
        };
        let choices = "sfloo, cv:T, ncv:T, maximin, cluster, 1loo, random or manual:ID+ID+...";
        strategy.ok_or_else(|| Error::invalid(format!("there is no strategy {text:?}; choose {choices}")))
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sfloo => f.write_str("sfloo"),
            Self::Cv(t) => write!(f, "cv:{t}"),
            Self::Ncv(t) => write!(f, "ncv:{t}"),
            Self::Maximin => f.write_str("maximin"),
            Self::Cluster => f.write_str("cluster"),
            Self::OneLoo => f.write_str("1loo"),
            Self::Random => f.write_str("random"),
            Self::Manual(ids) => write!(f, "manual:{}", ids.join("+")),
        }
    }
}

impl FromStr for Loss {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, parameter) = name_and_parameter(text);
        let loss = match (name.as_str(), parameter) {
            ("l0", None) => Some(Self::Nearest),
            ("lc", Some(cutoff)) => positive(cutoff).map(Self::Cutoff),
            ("lk", Some(weights)) if weights.contains('+') => {
                weights.split('+').map(positive).collect::<Option<_>>().map(Self::Weighted)
            }
            ("lk", Some(k)) => count(k).filter(|&k| k <= MOST_WEIGHTS).map(|k| Self::Weighted(vec![1.0; k])),
            _ => None,
        };
        let choices = format!("l0, lc:CUTOFF, lk:K (up to {MOST_WEIGHTS}) or lk:W1+W2+..., with positive numbers");
        loss.ok_or_else(|| Error::invalid(format!("there is no loss {text:?}; choose {choices}")))
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nearest => f.write_str("l0"),
            Self::Cutoff(cutoff) => write!(f, "lc:{cutoff}"),
            Self::Weighted(weights) if weights.iter().all(|&weight| weight == weights[0]) => {
                write!(f, "lk:{}", weights.len())
            }
            Self::Weighted(weights) => {
                write!(f, "lk:{}", weights.iter().map(f64::to_string).collect::<Vec<_>>().join("+"))
            }
        }
    }
}

impl FromStr for Selection {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, parameter) = name_and_parameter(text);
        let selection = match (name.as_str(), parameter) {
            ("euclidean", None) => Some(Self::Euclidean),
            ("weighted", None) => Some(Self::Weighted(DEFAULT_OFFSET)),
            ("weighted", Some(offset)) => positive(offset).map(Self::Weighted),
            _ => None,
        };
        let choices = "euclidean, weighted or weighted:OFFSET, with a positive offset";
        selection.ok_or_else(|| Error::invalid(format!("there is no selection function {text:?}; choose {choices}")))
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Euclidean => f.write_str("euclidean"),
            Self::Weighted(offset) => write!(f, "weighted:{offset}"),
        }
    }
}
