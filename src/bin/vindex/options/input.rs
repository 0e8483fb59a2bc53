//! How inputs and their labels are read.

use std::io::IsTerminal;
use std::path::PathBuf;

use vindex::commands::{GivenLabels, Inputs};
use vindex::input::{self, Background, IdFrom, SeriesIn};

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
    pub fn given(self) -> Option<GivenLabels> {
        self.labels.map(|path| GivenLabels::File(path, self.label_column))
    }
}

impl InputOptions {
    /// These files and folders, to be read with these options.
    pub fn of(self, paths: Vec<PathBuf>) -> Inputs<'static> {
        let either = |yes: bool, no: bool| (yes || no).then_some(yes);
        let mut options = input::Options::default();
        options.include = self.include;
        options.exclude_patterns = self.exclude;
        options.skip_bad = self.skip_bad;
        options.records = self.records;
        options.no_records = self.no_records;
        options.id_from = self.id_from;
        options.id_column = self.id_column;
        options.header = either(self.header, self.no_header);
        options.by_position = self.by_position;
        options.series_in = self.series_in;
        options.time_column = self.time_column;
        options.channels_first = either(self.channels_first, self.channels_last);
        options.array = self.array;
        options.background = self.background;
        options.labels = self.labels.labels;
        options.label_column = self.labels.label_column;
        if self.hints.is_none() {
            options.hint_cmd = self.hint_cmd.filter(|line| !line.is_empty());
        }
        options.hints = self.hints;
        Inputs { options, ..Inputs::files(paths) }
    }

    /// These paths, or standard input if there are none.
    pub fn of_paths_or_pipe(self, paths: Vec<PathBuf>) -> Result<Inputs<'static>, Usage> {
        if !paths.is_empty() {
            Ok(self.of(paths))
        } else if std::io::stdin().is_terminal() {
            Err(Usage("name an input file or folder, or pipe one to standard input".into()))
        } else {
            Ok(self.of(vec!["-".into()]))
        }
    }
}
