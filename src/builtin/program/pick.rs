//! Picks a program's numbers from a page of text.

use std::str::FromStr;

use regex::Regex;

use crate::error::{Error, Result, excerpt};

/// A regular expression whose first group is a number in a program's output. It parses from the pattern.
///
/// ```
/// let mut program = vindex::measures::Program::command("TMalign {a} {b}")?;
/// program.pick = Some(r"TM-score= (\S+)".parse()?);
/// # Ok::<(), vindex::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pick(pub(super) Regex);

impl FromStr for Pick {
    type Err = Error;

    fn from_str(pattern: &str) -> Result<Self> {
        // As with grep, `^` and `$` are the ends of a line.
        let regex = regex::RegexBuilder::new(pattern).multi_line(true).crlf(true).build().map_err(Error::invalid)?;
        if regex.captures_len() < 2 {
            return Err(Error::invalid(format!("the pattern `{pattern}` needs parentheses around the number")));
        }
        Ok(Self(regex))
    }
}

impl Pick {
    /// The numbers in the first `count` matches, or what is wrong with the output.
    pub(super) fn numbers(&self, output: &str, count: usize) -> Result<Vec<f64>, String> {
        let groups =
            self.0.captures_iter(output).take(count).map(|found| found.get(1).map_or("", |group| group.as_str()));
        let number = |group: &str| {
            group.trim().parse().map_err(|_| format!("printed {} where `{}` wants a number", excerpt(group), self.0))
        };
        let numbers = groups.map(number).collect::<Result<Vec<_>, _>>()?;
        if numbers.len() < count {
            return Err(format!(
                "printed {} matches of `{}` instead of {count}, in {}",
                numbers.len(),
                self.0,
                excerpt(output)
            ));
        }
        Ok(numbers)
    }
}
