//! The one error type. Each message names the thing at fault and, where there is one, the remedy.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// Whatever a [`Measure`](crate::Measure) fails with.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. A change that fails leaves the index as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// An input is faulty.
    #[error("{place}: {cause}")]
    Input {
        /// The file and the place in it, or the object's id.
        place: String,
        /// What is wrong there.
        cause: String,
    },
    /// The request cannot be carried out as it stands.
    #[error("{0}")]
    Invalid(String),
    /// The folder holds no index.
    #[error("there is no index at {}; make one with `vindex build`", .0.display())]
    NoIndex(PathBuf),
    /// A build would replace an index.
    #[error("there is already an index at {}; add to it with `insert`, or replace it with --force", .0.display())]
    Exists(PathBuf),
    /// A file of the index is not as it was written.
    #[error("{} is damaged: {cause}; run `vindex repair`", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// How the damage shows.
        cause: String,
    },
    /// A later release wrote the index.
    #[error("{} has format {found}, which is newer than this vindex reads; upgrade vindex", path.display())]
    NewerFormat {
        /// The manifest.
        path: PathBuf,
        /// Its format version.
        found: u32,
    },
    /// The measure is not the one that the index was built with.
    #[error("the index was built with the measure {stored}, and {given} is not that measure{evidence}")]
    WrongMeasure {
        /// The index's measure.
        stored: String,
        /// The measure at hand.
        given: String,
        /// A pair whose distance changed, where that is how it showed.
        evidence: String,
    },
    /// The measure failed on a pair, or returned something that is no distance.
    #[error("cannot measure {a:?} against {b:?}: {cause}")]
    Measure {
        /// The first argument's name.
        a: String,
        /// The second argument's name.
        b: String,
        /// The measure's own error.
        cause: Failure,
    },
    /// A measure that claims to be a metric is none. The text gives a counter-example.
    #[error("the measure is declared a metric but is none: {0}; leave out --metric")]
    NotMetric(String),
    /// An id is in the index already.
    #[error("the id {0:?} is already in the index; pass --replace to replace that object")]
    DuplicateId(String),
    /// An id is not in the index.
    #[error("the id {0:?} is not in the index; `vindex list` shows its ids")]
    UnknownId(String),
    /// The [`Monitor`](crate::Monitor) asked to stop.
    #[error("interrupted; run the same command again to go on")]
    Cancelled,
}

impl Error {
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
