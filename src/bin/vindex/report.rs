use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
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
        let page = Replacement::of(&self.output)?;
        let html = vindex::report::overview(&context.open_to_measure(&self.scoring.measure)?, &self.scoring.options())?;
        page.write(|file| file.write_all(html.as_bytes()))?;
        context.console.clear();
        let path = self.output.display().to_string();
        Ok(context.print(&serde_json::json!({ "report": path }), || format!("wrote {path}"))?)
    }
}
