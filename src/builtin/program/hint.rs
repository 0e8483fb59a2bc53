//! A user's program that prints an object's hint.

use super::command::CommandLine;
use super::external::{External, Finder};
use super::process::Group;
use super::run::Program;
use super::turns::Turn;
use crate::error::{Failure, Result, excerpt};

pub(crate) struct HintCommand(CommandLine);

impl HintCommand {
    pub fn new(line: &str) -> Result<Self> {
        CommandLine::new(line, &["{a}"]).map(Self)
    }

    /// The numbers may stand between spaces, commas or lines, and in brackets.
    pub fn hint(&self, object: &External) -> Result<Vec<f32>, Failure> {
        let _turn = Turn::wait();
        let argument = object.argument(&Finder::default())?;
        let group = Group::start()?;
        let mut process = group.spawn(&self.0.filled(&[("{a}", &argument)]))?;
        let output = process.finish(Program::DEFAULT_TIMEOUT)?;
        let words = output.split(|c: char| c.is_whitespace() || ",;[]()".contains(c)).filter(|word| !word.is_empty());
        let hint = words.map(str::parse).collect::<Result<Vec<_>, _>>().ok().filter(|hint| !hint.is_empty());
        hint.ok_or_else(|| process.failure(format!("printed {} instead of a hint's numbers", excerpt(output.trim()))))
    }
}
