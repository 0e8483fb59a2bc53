//! What a search looks for.

use vindex::{Filter, QueryOptions};

use super::filter::FilterOptions;
use super::mode::ModeOptions;
use crate::values::{Usage, count, not_negative};

#[derive(clap::Args)]
pub struct Wanted {
    /// The number of neighbours [default: 10, or with --radius or --at-least all]
    #[arg(short, value_name = "N", value_parser = count())]
    k: Option<usize>,
    /// Only objects within this distance, inclusive
    #[arg(long, value_name = "R", value_parser = not_negative, conflicts_with = "vantage_only")]
    radius: Option<f64>,
    /// Under --similarity, only objects with at least this score
    #[arg(long, value_name = "SCORE", allow_hyphen_values = true, conflicts_with_all = ["radius", "vantage_only"])]
    at_least: Option<f64>,
    #[command(flatten)]
    filter: FilterOptions,
    #[command(flatten)]
    mode: ModeOptions,
}

impl Wanted {
    pub fn options(&self) -> Result<QueryOptions, Usage> {
        let Filter { labels, conditions, .. } = self.filter.filter()?;
        let mut options = self.mode.options();
        options.k = self.k;
        options.radius = self.radius;
        options.at_least = self.at_least;
        options.labels = labels;
        options.conditions = conditions;
        Ok(options)
    }
}
