//! How inputs and their labels are read.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Result;
use vindex::input::{self, Entries};
use vindex::{AnyMeasure, Matrix, Measure, Monitor};

use crate::context::Context;
use crate::values::Usage;

#[derive(clap::Args)]
#[command(next_help_heading = "Inputs")]
pub struct InputOptions {
    /// Take from folders only the files that match, such as '*.png' (may be repeated)
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Pass over objects that cannot be read, and name each
    #[arg(long)]
    skip_bad: bool,
    /// Under a program, read the files as records instead of one object each
    #[arg(long)]
    records: bool,
    /// A table's column of ids, by name or by number from 1
    #[arg(long, value_name = "COLUMN")]
    id_column: Option<String>,
    /// A table's first row names its columns [default: told from the content]
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// A table's first row is an object
    #[arg(long)]
    no_header: bool,
    #[command(flatten)]
    pub labels: LabelOptions,
    /// Cheap vectors that roughly follow the measure: .npy or a table, by id or in the order of input
    #[arg(long, value_name = "FILE")]
    pub hints: Option<PathBuf>,
    /// A program that is run for each object, as 'prog {a}', and prints such a vector
    #[arg(long, value_name = "COMMAND", env = "VINDEX_HINT_CMD")]
    hint_cmd: Option<String>,
    #[arg(skip)]
    pub interactive: bool,
}

#[derive(clap::Args)]
pub struct LabelOptions {
    /// A table of id (or file name) and label, or one label a line
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// The column of labels, by name or by number from 1: in --labels if given, else in a table
    #[arg(long, value_name = "COLUMN")]
    label_column: Option<String>,
}

impl LabelOptions {
    pub fn of_rows(&self, matrix: &Matrix, context: &Context) -> Result<Vec<Option<String>>> {
        let Some(path) = &self.labels else { return Ok(vec![]) };
        let names = (0..matrix.len()).map(|row| matrix.name(row));
        Ok(input::Labels::read(path, self.label_column.as_deref())?.assign(names, &*context.console)?)
    }
}

impl InputOptions {
    /// The entries of `paths`, or with none those on standard input. `own_files` are not inputs.
    pub fn open<'a>(
        &self,
        paths: &[PathBuf],
        measure: Option<&AnyMeasure>,
        own_files: &[PathBuf],
        context: &'a Context,
    ) -> Result<Entries<'a>> {
        if paths.is_empty() && std::io::stdin().is_terminal() {
            return Err(Usage("name an input file or folder, or pipe JSON or an image to standard input".into()).into());
        }
        let mut options = input::Options::default();
        options.include = self.include.clone();
        options.skip_bad = self.skip_bad;
        options.records = self.records;
        options.id_column = self.id_column.clone();
        options.header = (self.header || self.no_header).then_some(self.header);
        options.labels = self.labels.labels.clone();
        options.label_column = self.labels.label_column.clone();
        options.hints = self.hints.clone();
        options.hint_cmd = self.hint_cmd.clone().filter(|line| !line.is_empty() && self.hints.is_none());
        options.interactive = self.interactive;
        options.exclude = own_files.iter().chain([&context.index]).chain(&self.hints).cloned().collect();
        let stdin = [PathBuf::from("-")];
        let entries =
            Entries::open(if paths.is_empty() { &stdin } else { paths }, measure, &options, &*context.console)?;
        if measure.is_none() {
            context.console.notice(&format!(
                "using the measure `{}`, which fits these objects (--measure names another)",
                entries.measure().spec()
            ));
        }
        Ok(entries)
    }
}
