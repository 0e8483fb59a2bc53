//! How one command reads: by its options, and else by what the index remembers.

use std::fmt::Display;

use super::description::{Choices, Description};
use super::note::Note;
use super::options::Options;
use crate::builtin::Reading;
use crate::error::{Error, Result};

pub struct Rules {
    pub options: Options,
    /// What the index remembers, or is to.
    pub known: Description,
    /// The choices that the options make, and else the known ones.
    pub choices: Choices,
    /// `None` while the objects are still to choose the measure.
    pub reading: Option<Reading>,
    /// Then these are all the inputs, and their options replace the known ones.
    pub is_sync: bool,
    /// Places, and what the user should hear of them.
    pub notes: Vec<(String, Note)>,
}

impl Rules {
    pub fn new(options: &Options, reading: Option<Reading>) -> Result<Self> {
        let known = match options.remembered.as_deref() {
            None => Description { choices: Choices::default().overruled_by(options), ..Description::default() },
            Some("") => Description::default(),
            Some(text) => serde_json::from_str(text).map_err(|cause| {
                Error::invalid(format!("the index's record of how to read inputs is faulty: {cause}"))
            })?,
        };
        let choices = known.choices.clone().overruled_by(options);
        Ok(Self { options: options.clone(), known, choices, reading, is_sync: false, notes: vec![] })
    }

    /// Whether these are the inputs of a new index.
    pub fn is_first(&self) -> bool {
        self.options.remembered.is_none()
    }

    pub fn is(&self, reading: Reading) -> bool {
        self.reading == Some(reading)
    }

    /// The columns of ids and of labels that the options name in a table.
    pub fn named_columns(&self) -> [Option<String>; 2] {
        // With a file of labels, the option names a column of that file.
        let label_column = if self.options.labels.is_none() { self.options.label_column.clone() } else { None };
        [self.options.id_column.clone(), label_column]
    }

    pub fn note(&mut self, place: impl Display, note: Note) {
        self.notes.push((place.to_string(), note));
    }

    /// The description as an index stores it, unless there is nothing to remember.
    pub fn described(&self) -> Option<std::sync::Arc<str>> {
        let text = (self.known != Description::default()).then(|| serde_json::to_string(&self.known));
        text.and_then(|text| text.ok()).map(Into::into)
    }
}
