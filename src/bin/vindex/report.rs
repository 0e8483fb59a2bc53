use std::path::PathBuf;

use anyhow::Result;
use vindex::commands;

use crate::context::Context;
use crate::eval::Scoring;

#[derive(clap::Args)]
pub struct Report {
    /// The page to write
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    /// Also save the map's coordinates, as CSV
    #[arg(long, value_name = "FILE", aliases = ["csv", "map-csv"])]
    map: Option<PathBuf>,
    /// Measure all pairs, whatever that costs, so that every figure is exact; --exact does so too
    #[arg(long, conflicts_with = "queries")]
    all_pairs: bool,
    #[command(flatten)]
    scoring: Scoring,
}

impl Report {
    pub fn run(self, context: &Context) -> Result<()> {
        let scoring = commands::Scoring { all_pairs: self.all_pairs, ..self.scoring.request() };
        commands::report(&self.scoring.measure.open(context)?, &self.output, self.map.as_deref(), &scoring)?;
        context.console.clear();
        let path = self.output.display().to_string();
        Ok(context.print(&serde_json::json!({ "report": path }), || format!("wrote {path}"))?)
    }
}
