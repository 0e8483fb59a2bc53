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
    #[command(flatten)]
    scoring: Scoring,
}

impl Report {
    pub fn run(self, context: &Context) -> Result<()> {
        let page = page_at(&self.output)?;
        let html = vindex::report::overview(&self.scoring.measure.open(context)?, &self.scoring.options()?)?;
        page.write(|file| file.write_all(html.as_bytes()))?;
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
