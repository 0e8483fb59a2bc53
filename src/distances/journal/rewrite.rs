//! Drops from a journal what a commit has taken in, and what concerns objects that are gone.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::ops::Range;
use std::path::Path;

use super::frame::{Frame, Work, frames};
use super::unchecked::Unchecked;
use crate::distances::operands::Identity;
use crate::error::{At, Result};
use crate::files::Replacement;

/// What of a journal has to outlive the writer's commit.
#[derive(Default)]
pub(in crate::distances) struct Remains {
    /// Frames that end beyond this came after the writer had read it.
    pub(super) length: usize,
    /// Whether an unfinished change is mostly about objects that this one does not have.
    pub(super) keeps_other_work: bool,
    /// By command, the first frame that a change without a measure could not check.
    unchecked: BTreeMap<u64, u64>,
    /// Whether such a change has left calls on renamed objects. They may be in any frame.
    has_renamed: bool,
}

impl Remains {
    /// Leaves these calls for a command that has the measure.
    pub fn keep(&mut self, unchecked: &Unchecked) {
        self.unchecked =
            unchecked.by_command.iter().map(|(&command, stretch)| (command, stretch.first_frame())).collect();
        self.has_renamed = !unchecked.renamed.is_empty();
    }

    /// Whether the frame in this range stays after a commit of `own` work.
    pub(super) fn holds(&self, range: Range<usize>, frame: &Frame, own: Work) -> bool {
        let work = frame.author.work;
        let is_unchecked = self.unchecked.get(&frame.ending.command).is_some_and(|&first| frame.ending.number >= first);
        let is_unread = range.end > self.length || self.keeps_other_work && work != Work::Reading;
        self.has_renamed || is_unchecked || work != own && is_unread
    }
}

/// Puts in the place of each frame what `edit` makes of it. The lock keeps others from appending meanwhile.
pub(super) fn rewrite(path: &Path, edit: impl Fn(Range<usize>, Frame) -> Option<Frame>) -> Result<()> {
    let Ok(mut file) = File::options().read(true).write(true).open(path) else { return Ok(()) };
    file.lock().at(path)?;
    let mut bytes = vec![];
    let rewritten = file.read_to_end(&mut bytes).at(path).and_then(|_| {
        let staying: Vec<_> = frames(&bytes).filter_map(|(range, frame)| edit(range, frame)).collect();
        if staying.iter().all(|frame| frame.calls.is_empty()) {
            return fs::remove_file(path).at(path);
        }
        Replacement::unchecked(path).write(|file| staying.iter().try_for_each(|frame| file.write_all(&frame.encode())))
    });
    file.unlock().at(path).and(rewritten)
}

/// Drops these objects from the journal at `path`, with all their calls.
pub(crate) fn forget_in_journal(path: &Path, removed: &HashSet<Identity>) -> Result<()> {
    rewrite(path, |_, mut frame| {
        let stays: Vec<_> = frame.objects.iter().map(|identity| !removed.contains(identity)).collect();
        let is_staying = |place: u32| stays.get(place as usize) == Some(&true);
        frame.calls.retain(|&(a, b, _)| is_staying(a) && is_staying(b));
        // The others keep their places.
        for place in (0..stays.len()).filter(|&place| !stays[place]) {
            frame.objects[place] = Identity { content: 0, id: 0 };
            if let Some(fingerprint) = frame.ending.fingerprints.get_mut(place) {
                *fingerprint = 0;
            }
        }
        Some(frame)
    })
}
