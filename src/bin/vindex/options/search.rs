//! What a search looks for, among which objects, and how hard.

use vindex::{Condition, Filter, QueryOptions};

use crate::values::{Usage, count, not_negative, share};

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

#[derive(clap::Args)]
pub struct FilterOptions {
    /// Only objects with this label, or with any of several
    #[arg(long, allow_hyphen_values = true)]
    label: Vec<String>,
    /// Only objects whose meta passes, as 'year>=2020' or 'camera.make=Nikon'; also !=, <, <=, >. All have to hold
    #[arg(long = "where", value_name = "KEY=VALUE")]
    conditions: Vec<String>,
}

impl FilterOptions {
    pub fn filter(&self) -> Result<Filter, Usage> {
        let mut filter = Filter::default();
        let conditions = self.conditions.iter().map(|text| text.parse::<Condition>());
        filter.conditions = conditions.collect::<Result<_, _>>().map_err(|error| Usage(error.facts()))?;
        filter.labels.clone_from(&self.label);
        Ok(filter)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Mode [default: exact under a metric, else --recall 0.99]")]
pub struct ModeOptions {
    /// The true answer; under a non-metric this measures every object
    #[arg(long, group = "mode")]
    exact: bool,
    /// Find this share of the true answer, on average
    #[arg(long, group = "mode", value_name = "R", value_parser = share)]
    recall: Option<f64>,
    /// Make at most this many calls per query; in a graph, per object on average
    #[arg(long, group = "mode", value_name = "CALLS", value_parser = count())]
    budget: Option<usize>,
    /// The paper's rule: measure only the vantage objects, and rank by vantage vector
    #[arg(long, group = "mode")]
    vantage_only: bool,
    /// Order by the neighbourhood's structure as well as by distance, for more of the query's own kind
    #[arg(long, conflicts_with = "vantage_only")]
    rerank: bool,
    /// Take a hint that leads to nothing as proof that nothing is there, which saves such a query most of a scan
    #[arg(long)]
    trust_hints: bool,
}

impl ModeOptions {
    pub fn options(&self) -> QueryOptions {
        let mut options = QueryOptions::default();
        options.exact = self.exact;
        options.recall = self.recall;
        options.budget = self.budget;
        options.vantage_only = self.vantage_only;
        options.rerank = self.rerank;
        options.trust_hints = self.trust_hints;
        options
    }
}
