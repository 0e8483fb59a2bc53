//! Counts what has been read and tells the user. A note that holds for many places is told once.

use std::collections::BTreeMap;

use super::convert::Converted;
use super::note::Note;
use crate::builtin::{FileKind, Object};
use crate::monitor::Monitor;

/// Further notes would bury the first.
const MOST_NOTES: usize = 20;

#[derive(Default)]
pub struct Tally {
    pub objects: usize,
    pub skipped: usize,
    labelled: usize,
    /// The first object's kind, and what its size counts.
    noun: &'static str,
    unit: String,
    sizes: Option<(usize, usize)>,
    /// Each note, and the further places that it holds for.
    notes: BTreeMap<Note, usize>,
}

impl Tally {
    pub fn count(&mut self, converted: &Converted) {
        let own_kind = converted.entry.object.usual_measure().and_then(FileKind::named);
        let (noun, size, unit) = match &converted.entry.object {
            Object::Vector(values) => ("vector", values.len(), "values".into()),
            Object::Series(series) => match series.steps().next().map_or(1, <[f64]>::len) {
                1 => ("series", series.steps().count(), "steps".into()),
                channels => ("series", series.steps().count(), format!("steps and {channels} channels")),
            },
            Object::Text(text) => ("text", text.chars().count(), "characters".into()),
            Object::Shape(_) => ("contour", 0, String::new()),
            _ => (own_kind.map_or("object", |kind| kind.name), 0, String::new()),
        };
        let noun = converted.noun.unwrap_or(noun);
        if self.objects == 0 {
            self.noun = noun;
            self.unit = unit;
        } else if noun != self.noun {
            self.noun = "object";
        }
        self.objects += 1;
        self.labelled += usize::from(converted.entry.label.is_some());
        self.sizes = Some(self.sizes.map_or((size, size), |(least, most)| (least.min(size), most.max(size))));
    }

    pub fn note(&mut self, place: &str, note: Note, monitor: &dyn Monitor) {
        if let Some(further) = self.notes.get_mut(&note) {
            *further += 1;
        } else if self.notes.len() < MOST_NOTES {
            note.tell(place, monitor);
            self.notes.insert(note, 0);
        }
    }

    pub fn report(&self, says_what_was_read: bool, monitor: &dyn Monitor) {
        for (note, further) in self.notes.iter().filter(|(_, further)| **further > 0) {
            note.tell(&format!("and in {further} more"), monitor);
        }
        match self.skipped {
            0 => {}
            1 => monitor.warning("skipped 1 bad object"),
            count => monitor.warning(&format!("skipped {count} bad objects")),
        }
        let Self { objects, labelled, noun, unit, .. } = self;
        let Some((least, most)) = self.sizes else { return };
        let size = match (least, most) {
            (1, 1) if !unit.contains(' ') => format!(" of 1 {}", unit.trim_end_matches('s')),
            (least, most) if least == most => format!(" of {least} {unit}"),
            (least, most) => format!(" of {least} to {most} {unit}"),
        };
        let size = if unit.is_empty() { "" } else { &size };
        let noun = match FileKind::named(noun) {
            Some(kind) if *objects > 1 => kind.plural.to_owned(),
            _ => format!("{noun}{}", if *objects == 1 || *noun == "series" { "" } else { "s" }),
        };
        let labels = if *labelled == 0 { String::new() } else { format!(", {labelled} with a label") };
        if says_what_was_read {
            monitor.notice(&format!("read {objects} {noun}{size}{labels}"));
        }
    }
}
