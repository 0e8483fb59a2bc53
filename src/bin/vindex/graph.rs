use anyhow::Result;

use crate::context::Context;
use crate::options::MeasureOptions;
use crate::query::{Wanted, print_answer};

#[derive(clap::Args)]
pub struct Graph {
    #[command(flatten)]
    wanted: Wanted,
    #[command(flatten)]
    measure: MeasureOptions,
}

impl Graph {
    pub fn run(self, context: &Context) -> Result<()> {
        let index = self.measure.open(context)?;
        let query = index.query(&self.wanted.options())?;
        let mut is_first = true;
        Ok(query.to_all(|id, answer| print_answer(context, id, &answer, std::mem::take(&mut is_first)))?)
    }
}
