//! A command line, which is split into words and never given to a shell.

use std::ffi::{OsStr, OsString};

use crate::error::{Error, Result};

const SHELL_SIGNS: [&str; 8] = ["|", "||", "&&", ";", "<", ">", "2>&1", "2>/dev/null"];

pub struct CommandLine {
    pub line: String,
    pub words: Vec<String>,
}

impl CommandLine {
    /// Each of the `placeholders` has to be among its arguments.
    pub fn new(line: &str, placeholders: &[&str]) -> Result<Self> {
        let words =
            shell_words::split(line).map_err(|cause| Error::invalid(format!("the command `{line}`: {cause}")))?;
        let Some(program) = words.first() else { return Err(Error::invalid("the command is empty")) };
        // One that stands in quotes is meant as an argument.
        if let Some(sign) = SHELL_SIGNS
            .iter()
            .find(|sign| words.iter().any(|word| word == *sign) && line.split_whitespace().any(|word| word == **sign))
        {
            let script = format!("sh -c 'first \"$@\" {sign} second' sh {}", placeholders.join(" "));
            let cause = format!(
                "`{line}` is run without a shell, so its `{sign}` would be an argument; for a shell, write: {}",
                script.trim_end()
            );
            return Err(Error::invalid(cause).remedied("[--pick=] takes a number from a command's text"));
        }
        for placeholder in placeholders {
            let mut holders = words.iter().filter(|word| word.contains(placeholder)).peekable();
            if holders.peek().is_none() || program.contains(placeholder) {
                return Err(Error::invalid(format!("the command `{line}` needs {placeholder} among its arguments")));
            }
            if holders.any(|word| word.contains(|c: char| c.is_whitespace() || "'\"`$;(|&<>".contains(c))) {
                return Err(Error::invalid(format!(
                    "in `{line}`, {placeholder} stands inside a script, where an object's name could run as code; \
                     pass it as an argument, as in: sh -c 'program \"$@\"' sh {}",
                    placeholders.join(" ")
                )));
            }
        }
        Ok(Self { line: line.to_owned(), words })
    }

    /// The words, with each placeholder replaced by its text.
    pub fn filled(&self, texts: &[(&str, &OsStr)]) -> Vec<OsString> {
        // Splitting first means that a placeholder within a text stays text.
        fn fill(word: &str, texts: &[(&str, &OsStr)]) -> OsString {
            let Some(((placeholder, text), rest)) = texts.split_first() else { return word.into() };
            word.split(placeholder).map(|part| fill(part, rest)).collect::<Vec<_>>().join(text)
        }
        self.words.iter().map(|word| fill(word, texts)).collect()
    }
}
