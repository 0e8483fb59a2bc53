use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use vindex::Replacement;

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
        let page = page_at(&self.output)?;
        let (map, mut options) = (self.map.as_deref().map(Replacement::of).transpose()?, self.scoring.options()?);
        options.all_pairs = self.all_pairs;
        let report = vindex::report::Report::new(page.folder(), &self.scoring.measure.open(context)?, &options)?;
        page.write(|file| file.write_all(report.html.as_bytes()))?;
        map.map_or(Ok(()), |map| map.write(|file| file.write_all(&report.map_csv)))?;
        context.console.clear();
        let path = self.output.display().to_string();
        Ok(context.print(&serde_json::json!({ "report": path }), || format!("wrote {path}"))?)
    }
}

/// The place for a page, which replaces no file but another page.
pub fn page_at(path: &Path) -> Result<Replacement> {
    let is_page = path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("html") || extension.eq_ignore_ascii_case("htm"));
    let holds_data = path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
    ensure!(is_page || !holds_data, "{} is there already and is no .html file; name another output", path.display());
    Ok(Replacement::of(path)?)
}
