//! The one error type. An error has a kind, its facts, and often a remedy.

mod remedy;

pub use remedy::{Control, Remedy};

use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

/// Whatever a [`Measure`](crate::Measure) fails with.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. A change that fails leaves the index as it was.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// An input is faulty.
    Input {
        /// The file and the place in it, or the object's id.
        place: String,
        /// What is wrong there.
        cause: String,
    },
    /// The request cannot be carried out as it stands.
    Invalid(String),
    /// The folder holds no index.
    NoIndex(PathBuf),
    /// A build would replace an index.
    Exists(PathBuf),
    /// A file of the index is not as it was written.
    Damaged {
        /// The file.
        path: PathBuf,
        /// How the damage shows.
        cause: String,
    },
    /// A later release wrote the index.
    NewerFormat {
        /// The manifest.
        path: PathBuf,
        /// Its format version.
        found: u32,
    },
    /// The measure is not the one that the index was built with.
    WrongMeasure {
        /// The index's measure.
        stored: String,
        /// The measure at hand.
        given: String,
        /// A pair whose distance changed, where that is how it showed.
        evidence: String,
    },
    /// The measure failed on a pair, or returned something that is no distance.
    Measure {
        /// The first argument's name.
        a: String,
        /// The second argument's name.
        b: String,
        /// The measure's own error.
        cause: Failure,
    },
    /// The measure gave a pair another distance than it had given before, in the course of one command.
    MeasureChanged {
        /// The pair and both distances.
        evidence: String,
        /// The calls since the last good check. Nothing is kept of them.
        set_aside: u64,
    },
    /// A measure that claims to be a metric is none. The text gives a counter-example.
    NotMetric(String),
    /// A measure that claims to be symmetric is not. The text gives a counter-example.
    NotSymmetric(String),
    /// An id is in the index already.
    DuplicateId(String),
    /// An id is not in the index.
    UnknownId(String),
    /// The [`Monitor`](crate::Monitor) asked to stop.
    Cancelled,
    /// This process was forked from one that had written an index, and cannot write one itself.
    Forked,
    /// Another error, with a remedy that fits where it arose. It has that error's [kind](Self::kind).
    Remediable(Box<Error>, Remedy),
}

/// Who has to act on an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The system refused a read or a write.
    Io,
    /// An input, or an id in it, is faulty.
    Input,
    /// The request or its options are faulty.
    Request,
    /// An id is not in the index.
    NotFound,
    /// The folder holds no index, holds one already, or holds one of a later release.
    Index,
    /// The index's files are damaged.
    Damage,
    /// The measure failed on a pair.
    MeasureFailed,
    /// The measure is not what the index was built with, or what it was declared to be.
    MeasureUnfit,
    /// The work was stopped.
    Cancelled,
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.worded(remedy::as_method))
    }
}

impl std::error::Error for Error {}

impl Error {
    /// The kind.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Io { .. } => ErrorKind::Io,
            Self::Input { .. } | Self::DuplicateId(_) => ErrorKind::Input,
            Self::Invalid(_) | Self::Forked => ErrorKind::Request,
            Self::UnknownId(_) => ErrorKind::NotFound,
            Self::NoIndex(_) | Self::Exists(_) | Self::NewerFormat { .. } => ErrorKind::Index,
            Self::Damaged { .. } => ErrorKind::Damage,
            Self::Measure { .. } => ErrorKind::MeasureFailed,
            Self::WrongMeasure { .. } | Self::MeasureChanged { .. } | Self::NotMetric(_) | Self::NotSymmetric(_) => {
                ErrorKind::MeasureUnfit
            }
            Self::Cancelled => ErrorKind::Cancelled,
            Self::Remediable(error, _) => error.kind(),
        }
    }

    /// What is wrong, and where.
    pub fn facts(&self) -> String {
        match self {
            Self::Io { path, cause } => format!("{}: {cause}", path.display()),
            Self::Input { place, cause } => format!("{place}: {cause}"),
            Self::Invalid(cause) => cause.clone(),
            Self::NoIndex(path) => format!("there is no index at {}", path.display()),
            Self::Exists(path) => format!("there is already an index at {}", path.display()),
            Self::Damaged { path, cause } => format!("{} is damaged: {cause}", path.display()),
            Self::NewerFormat { path, found } => {
                format!("{} has format {found}, which is newer than this vindex reads", path.display())
            }
            Self::WrongMeasure { stored, given, evidence } => {
                format!("the index was built with the measure {stored}, and {given} is not that measure{evidence}")
            }
            Self::Measure { a, b, cause } => format!("cannot measure {a:?} against {b:?}: {}", cause_of(cause)),
            Self::MeasureChanged { evidence, set_aside } => format!(
                "the measure went wrong along the way: {evidence}. The {set_aside} calls since the last good check are \
                 set aside, and answers that rest on them may be wrong"
            ),
            Self::NotMetric(evidence) => format!("the measure is declared a metric but is none: {evidence}"),
            Self::NotSymmetric(evidence) => format!("the measure is declared symmetric but is not: {evidence}"),
            Self::DuplicateId(id) => format!("the id {id:?} is already in the index"),
            Self::UnknownId(id) => format!("the id {id:?} is not in the index"),
            Self::Cancelled => "interrupted".into(),
            Self::Forked => "this process was forked from one that had built, changed or verified an index, and lacks \
                the threads that the store needs for those"
                .into(),
            Self::Remediable(error, _) => error.facts(),
        }
    }

    /// What to do about it.
    pub fn remedy(&self) -> Option<Remedy> {
        Some(Remedy(match self {
            Self::NoIndex(_) => "make one with [build]",
            Self::Exists(_) => "add to it with [insert], or replace it with [--force]",
            Self::Damaged { .. } => "run [repair]",
            Self::NewerFormat { .. } => "upgrade vindex",
            Self::MeasureChanged { .. } => "mend the measure, and run the same command again to go on",
            Self::NotMetric(_) => "build without [--metric]",
            Self::NotSymmetric(_) => "build without [--symmetric]",
            Self::DuplicateId(_) => "use [--replace] to replace that object",
            Self::UnknownId(_) => "[list] shows its ids",
            Self::Cancelled => "run the same command again to go on",
            Self::Forked => "it can query; leave changes to the parent, or start workers by `spawn` or `forkserver`",
            Self::Measure { cause, .. } => match cause.downcast_ref().and_then(Self::remedy) {
                Some(own) => return Some(own),
                None => "[--retries=] tries a call again, and [--skip-failed] records such pairs and goes on",
            },
            Self::Remediable(_, remedy) => return Some(*remedy),
            Self::Io { .. } | Self::Input { .. } | Self::Invalid(_) | Self::WrongMeasure { .. } => return None,
        }))
    }

    /// The facts and then the remedy, with each control as `spell` writes it.
    pub fn worded(&self, spell: impl Fn(Control<'_>) -> String) -> String {
        self.facts() + &self.remedy().map_or(String::new(), |remedy| format!("; {}", remedy.worded(spell)))
    }

    /// Adds a remedy, whose controls stand in brackets: `[--switch]`, `[--setting=]` and `[command]`.
    pub(crate) fn remedied(self, remedy: &'static str) -> Self {
        Self::Remediable(Box::new(self), Remedy(remedy))
    }

    /// Turns a failure into an error in the input at `place`, unless it names that place already. Its remedy is kept.
    pub(crate) fn placed(place: impl Display, failure: Failure) -> Self {
        let error = match failure.downcast::<Self>() {
            Ok(error) => *error,
            Err(foreign) => return Self::input(place, foreign),
        };
        let facts = error.facts();
        if facts.starts_with(&format!("{place}, ")) || facts.starts_with(&format!("{place}: ")) {
            return error;
        }
        Self::input(place, facts).with_remedy_of(&error)
    }

    pub(crate) fn with_remedy_of(self, other: &Self) -> Self {
        if let Some(remedy) = other.remedy() { self.remedied(remedy.0) } else { self }
    }

    /// An error in the input at `place`.
    pub fn input(place: impl Display, cause: impl Display) -> Self {
        Self::Input { place: place.to_string(), cause: cause.to_string() }
    }

    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::Invalid(message.to_string())
    }

    pub(crate) fn damaged(path: &Path, cause: impl Display) -> Self {
        Self::Damaged { path: path.to_owned(), cause: cause.to_string() }
    }
}

/// What a failure says, without any remedy.
pub(crate) fn cause_of(failure: &Failure) -> String {
    failure.downcast_ref().map_or_else(|| failure.to_string(), Error::facts)
}

/// Names the file in an I/O error.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> At<T> for std::result::Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { path: path.to_owned(), cause: cause.into() })
    }
}

/// The start of a user's text, quoted, for a message.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((cut, _)) => format!("{:?}...", &text[..cut]),
        None => format!("{text:?}"),
    }
}
