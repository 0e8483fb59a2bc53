//! A user's program as the measure.

mod clock;
mod command;
pub mod external;
pub mod hint;
pub mod pick;
mod process;
pub mod run;
pub mod tagged;
mod turns;

use external::{External, Finder};
use run::Program;

use super::kind::{Kind, Mismatch, Picture, Reading};
use super::object::Object;
use crate::error::{Error, Failure};
use crate::measure::Cost;

impl External {
    /// A contour, vector, series, text or point set.
    pub(crate) fn record(id: &str, object: &Object) -> Result<Self, Failure> {
        let payload = object.to_json().ok_or_else(|| format!("a program cannot be shown {}", object.kind()))?;
        Ok(Self::from_json(id, &payload))
    }

    /// The object that is stored in these bytes, if it is of this kind.
    pub(super) fn stored_in(bytes: &[u8]) -> Option<Self> {
        // The bytes start with the number of the variant, which spares decoding others.
        if bytes.first() != Some(&VARIANT) {
            return None;
        }
        let Ok(Object::External(external)) = crate::format::decode(bytes) else { return None };
        external.is_well_formed().then_some(external)
    }

    /// From the stored bytes of a file's object, its path when it was indexed.
    pub(crate) fn stored_path(stored: &[u8]) -> Option<std::path::PathBuf> {
        Self::stored_in(stored)?.path().map(Into::into)
    }
}

/// That of [`Object::External`].
const VARIANT: u8 = 7;

pub enum Programs {
    Running(Box<Program>),
    /// An index records this command line, and the user has not asked to run it.
    Recorded(String, Finder),
}

fn never_run_unasked(line: &str) -> Error {
    Error::invalid(format!("this index measures with the program `{line}`, which vindex never runs unasked")).remedied(
        "give it again with [--measure-cmd=] or [--measure-server=], or in $VINDEX_MEASURE_CMD or $VINDEX_MEASURE_SERVER",
    )
}

fn external(object: &Object) -> Result<&External, Mismatch> {
    if let Object::External(external) = object { Ok(external) } else { Err(Mismatch) }
}

impl Kind for Programs {
    fn convert(&self, object: &Object) -> Result<Option<Object>, Failure> {
        Ok(Some(Object::External(match object {
            Object::External(_) => return Ok(None),
            Object::Opaque(bytes) => tagged::external(bytes)?,
            object => External::record("", object)?,
        })))
    }

    /// The index may be a function's too.
    fn decode(&self, bytes: &[u8]) -> Option<Object> {
        let external = External::stored_in(bytes).or_else(|| tagged::external(bytes).ok());
        Some(external.map_or_else(|| Object::Opaque(bytes.to_vec()), Object::External))
    }

    fn check(&self, _: &Object) -> Result<(), Failure> {
        Ok(())
    }

    fn distance(&self, a: &Object, b: &Object) -> Result<f64, Failure> {
        let both_ways = matches!(self, Self::Running(program) if program.spec.both_ways);
        Ok(self.against(a, &[b], both_ways)?[0])
    }

    fn cost(&self, _: &Object) -> Cost {
        if matches!(self, Self::Running(program) if program.takes_batches()) { Cost::BATCHED } else { Cost::UNKNOWN }
    }

    fn processes(&self) -> usize {
        if let Self::Running(program) = self { program.idle_servers().max(1) } else { 1 }
    }

    fn against(&self, a: &Object, others: &[&Object], both_ways: bool) -> Result<Vec<f64>, Failure> {
        let others = others.iter().map(|b| external(b)).collect::<Result<Vec<_>, _>>()?;
        match self {
            Self::Running(program) => program.against(external(a)?, &others, 1 + usize::from(both_ways)),
            Self::Recorded(line, _) => Err(never_run_unasked(line).into()),
        }
    }

    fn pairs_per_task(&self) -> usize {
        1
    }

    fn finder(&self) -> Option<&Finder> {
        Some(match self {
            Self::Running(program) => &program.finder,
            Self::Recorded(_, finder) => finder,
        })
    }

    fn why_absent(&self) -> Option<Error> {
        if let Self::Recorded(line, _) = self { Some(never_run_unasked(line)) } else { None }
    }

    fn reading(&self) -> Reading {
        Reading::External
    }

    fn picture<'a>(&self, object: &'a Object) -> Option<Picture<'a>> {
        let Object::External(object) = object else { return None };
        Some(Picture::Text(object.summary().into()))
    }
}
