//! From a measure's name, or from what an index recorded, to the measure.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use super::any::AnyMeasure;
use super::function::Function;
use super::kind::{FileKind, Kind, Name, Parsed, Recorded};
use super::program::Programs;
use super::program::external::Finder;
use super::program::run::Program;
use super::{absent, color, dtw, edit, emd, mesh, photo, shape, vector};
use crate::error::{Error, Result};
use crate::measure::Spec;
use crate::monitor::Monitor;

type Parser = fn(&Name<'_>) -> Parsed;

/// Each folder's spellings for users, and its parser.
const BUILT_IN: [(&str, Parser); 9] = [
    ("shape", shape::parse),
    ("mesh", mesh::parse),
    ("color", color::parse),
    ("photo, photo:model=NAME_OR_FOLDER", photo::parse),
    ("emd, emd:grid=RxC, emd:cost=FILE", emd::parse),
    ("dtw, dtw:window=N, dtw:normalize=z", dtw::parse),
    ("edit", edit::parse),
    ("l2, l1, cosine", vector::parse),
    ("", absent::parse),
];

/// The folders whose objects have files of their own.
pub(crate) static FILE_KINDS: [&FileKind; 1] = [&mesh::FILES];

impl FileKind {
    pub fn named(name: &str) -> Option<&'static Self> {
        FILE_KINDS.into_iter().find(|kind| kind.name == name)
    }
}

impl FromStr for AnyMeasure {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::load(text, &())
    }
}

impl From<Program> for AnyMeasure {
    fn from(mut program: Program) -> Self {
        program.finder = program.root.take().map(Finder::under).unwrap_or_default();
        Self::new(program.full_spec(), Programs::Running(program.into()))
    }
}

impl AnyMeasure {
    fn new(spec: Spec, kind: impl Kind + 'static) -> Self {
        Self { spec: Arc::new(spec), kind: Arc::new(kind), runner: None }
    }

    /// As `text.parse()`, with the progress of a model that has to be fetched.
    pub fn load(text: &str, monitor: &dyn Monitor) -> Result<Self> {
        Self::named(text, None, monitor)
    }

    /// The measure that an index recorded. For a program or a function this is a stand-in, which
    /// reads the index and refuses to measure: a stored command is never run unasked.
    pub fn from_spec(spec: &Spec) -> Result<Self> {
        Self::recorded(spec, Finder::default())
    }

    /// Like [`from_spec`](Self::from_spec), but it looks for the files of a program or a function under `root`.
    pub fn from_spec_under(spec: &Spec, root: PathBuf) -> Result<Self> {
        Self::recorded(spec, Finder::under(root))
    }

    fn recorded(spec: &Spec, finder: Finder) -> Result<Self> {
        if spec.built_in {
            let recorded =
                Recorded { setup: Some(&spec.setup), metric: Some(spec.metric), similarity: spec.similarity };
            return Self::named(&spec.name, Some(recorded), &());
        }
        Ok(match &spec.program {
            Some(line) => Self::new(spec.clone(), Programs::Recorded(line.clone(), finder)),
            None => Self::new(spec.clone(), Function { name: spec.name.clone(), finder }),
        })
    }

    pub(crate) fn named(text: &str, recorded: Option<Recorded<'_>>, monitor: &dyn Monitor) -> Result<Self> {
        let (family, parameter) = text.trim().split_once(':').unwrap_or((text.trim(), ""));
        let (key, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        let key = key.trim().to_ascii_lowercase();
        let name = Name { family: family.to_ascii_lowercase(), key, value, recorded, monitor };
        match BUILT_IN.iter().find_map(|(_, parse)| parse(&name).transpose()) {
            Some(Ok((spec, kind))) => Ok(Self { spec: Arc::new(spec), kind, runner: None }),
            // A fault in a file that the name refers to is that file's.
            Some(Err(cause)) => Err(cause
                .downcast()
                .map_or_else(|cause| Error::invalid(format!("the measure {text:?}: {cause}")), |error| *error)),
            None => {
                let choices = BUILT_IN.map(|(spellings, _)| spellings).join(", ");
                let choices = choices.trim_end_matches(", ");
                Err(Error::invalid(format!("there is no measure {text:?}; choose one of {choices}")))
            }
        }
    }
}
