//! How inputs and their labels are read.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Result;
use vindex::input::{self, Background, Entries, IdFrom, SeriesIn};
use vindex::{AnyMeasure, Index, Measure, Monitor};

use crate::context::Context;
use crate::values::Usage;

#[derive(clap::Args)]
#[command(next_help_heading = "Inputs")]
pub struct InputOptions {
    /// Take from folders only the files that match, such as '*.png' (may be repeated)
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Leave out the files and folders that match, such as 'drafts' (may be repeated)
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Pass over objects that cannot be read, and name each
    #[arg(long)]
    skip_bad: bool,
    /// Under a program, read the files as records instead of one object each
    #[arg(long)]
    records: bool,
    /// Under a program, take each file whole, whatever the build did
    #[arg(long, conflicts_with = "records")]
    no_records: bool,
    /// What ids are made of [default: name]
    #[arg(long, value_name = "PART")]
    id_from: Option<IdFrom>,
    /// A table's column of ids, by name or by number from 1, or `none`
    #[arg(long, value_name = "COLUMN")]
    id_column: Option<String>,
    /// A table's first row names its columns [default: told from the content]
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// A table's first row is an object
    #[arg(long)]
    no_header: bool,
    /// Match a table's columns to the index's by position, and not by name
    #[arg(long)]
    by_position: bool,
    /// Where a table's series lie [default: rows, unless it looks otherwise]
    #[arg(long, value_name = "WHERE")]
    series_in: Option<SeriesIn>,
    /// Where time runs down the rows: its column, by name or by number from 1, or `none`
    #[arg(long, value_name = "COLUMN")]
    time_column: Option<String>,
    /// An array is cases x channels x steps
    #[arg(long, conflicts_with = "channels_last")]
    channels_first: bool,
    /// An array is cases x steps x channels, even with more channels than steps
    #[arg(long)]
    channels_last: bool,
    /// The array to take from an .npz of several
    #[arg(long, value_name = "NAME")]
    array: Option<String>,
    /// The background of silhouettes [default: the colour that holds the border]
    #[arg(long, value_name = "SIDE")]
    background: Option<Background>,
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
    /// The files that the command will write.
    #[arg(skip)]
    pub outputs: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct LabelOptions {
    /// A table of id (or file name) and label, or one label a line
    #[arg(long, value_name = "FILE")]
    pub labels: Option<PathBuf>,
    /// The column of labels, by name or by number from 1, or `none`: in --labels if given, else in a table
    #[arg(long, value_name = "COLUMN")]
    label_column: Option<String>,
}

impl LabelOptions {
    /// A label or none for each id; nothing at all without a file.
    pub fn of_ids(&self, ids: impl Iterator<Item = String>, context: &Context) -> Result<Vec<Option<String>>> {
        let Some(path) = &self.labels else { return Ok(vec![]) };
        Ok(input::Labels::read(path, self.label_column.as_deref())?.assign(ids, &*context.console)?)
    }
}

impl InputOptions {
    /// The entries of a new collection. `own_files` are not inputs.
    pub fn open<'a>(
        &self,
        paths: &[PathBuf],
        measure: Option<&AnyMeasure>,
        own_files: &[PathBuf],
        context: &'a Context,
    ) -> Result<Entries<'a>> {
        let mut options = self.options(context);
        options.exclude.extend_from_slice(own_files);
        let entries = Entries::open(&or_stdin(paths)?, measure, &options, &*context.console)?;
        if measure.is_none() {
            let spec = entries.measure().spec();
            let other = if spec.name == "color" {
                "--measure photo compares what they show"
            } else {
                "--measure names another"
            };
            context.console.notice(&format!("using the measure `{spec}`, which fits these objects ({other})"));
        }
        Ok(entries)
    }

    /// Entries that are read as those of `index` were.
    pub fn open_for<'a>(
        &self,
        paths: &[PathBuf],
        index: &Index<AnyMeasure>,
        context: &'a Context,
    ) -> Result<Entries<'a>> {
        let options = self.options(context).following(index);
        Ok(Entries::open(&or_stdin(paths)?, Some(index.measure()), &options, &*context.console)?)
    }

    pub fn options(&self, context: &Context) -> input::Options {
        let either = |yes: bool, no: bool| (yes || no).then_some(yes);
        let mut options = input::Options::default();
        (options.include, options.exclude_patterns) = (self.include.clone(), self.exclude.clone());
        (options.skip_bad, options.records, options.no_records) = (self.skip_bad, self.records, self.no_records);
        (options.id_from, options.id_column) = (self.id_from, self.id_column.clone());
        (options.header, options.by_position) = (either(self.header, self.no_header), self.by_position);
        (options.series_in, options.time_column) = (self.series_in, self.time_column.clone());
        (options.channels_first, options.array) = (either(self.channels_first, self.channels_last), self.array.clone());
        (options.labels, options.label_column) = (self.labels.labels.clone(), self.labels.label_column.clone());
        (options.background, options.hints) = (self.background, self.hints.clone());
        options.hint_cmd = self.hint_cmd.clone().filter(|line| !line.is_empty() && self.hints.is_none());
        options.outputs = self.outputs.clone();
        (options.interactive, options.exclude) = (self.interactive, vec![context.index.clone()]);
        options
    }
}

fn or_stdin(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    if paths.is_empty() && std::io::stdin().is_terminal() {
        return Err(Usage("name an input file or folder, or pipe one to standard input".into()).into());
    }
    Ok(if paths.is_empty() { vec!["-".into()] } else { paths.to_vec() })
}
