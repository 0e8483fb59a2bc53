//! How hard a query looks.

use vindex::QueryOptions;

use crate::values::{count, share};

#[derive(clap::Args)]
#[command(next_help_heading = "Mode [default: exact under a metric, else --recall 0.99]")]
pub struct ModeOptions {
    /// The true answer; under a non-metric this measures every object
    #[arg(long, group = "mode")]
    exact: bool,
    /// Find this share of the true answer, on average
    #[arg(long, group = "mode", value_name = "R", value_parser = share)]
    recall: Option<f64>,
    /// Make at most this many calls per query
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
