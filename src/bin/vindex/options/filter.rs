//! Which objects to look at.

use vindex::{Condition, Filter};

use crate::values::Usage;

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
