//! Ties entries to the index that they are for: a new one, or one that they join.

use std::cell::LazyCell;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::entries::{Entries, Joined};
use super::folder::Patterns;
use super::format::Format;
use super::memo::{Memo, Use};
use super::places::{Places, drop_repeats, home};
use super::raw::Source;
use super::rules::Rules;
use super::walk::as_text;
use crate::error::Result;
use crate::index::Index;
use crate::measure::Measure;
use crate::store::{Folder, file_key};

impl<'a> Entries<'a> {
    /// For a build in the folder `path`. The index then knows its inputs for a sync, no image is described
    /// twice, and an index is not replaced with an empty one.
    pub(crate) fn building(mut self, path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        self.must_fill = Folder(path.to_owned()).holds_index().then(|| path.display().to_string());
        self.files.rules.known.inputs = Places::default().inputs(&self.paths, path);
        self = self.remembering(path, Use::Renews);
        self.files.rules.known.mounts = self.stored_paths(&self.surroundings.mounts);
        self
    }

    /// Gives piped objects that bring no id the first of `stdin:1`, `stdin:2`, ... that are not taken.
    fn avoiding(mut self, is_taken: impl Fn(&str) -> bool + 'a) -> Self {
        let free_ids = (1u64..).map(|number| format!("stdin:{number}")).filter(move |id| !is_taken(id));
        self.joined = Some(Joined { free_ids: Box::new(free_ids), has_label: Box::new(|_| false) });
        self
    }

    /// Gives a file its folder's name if that is a label in `index`.
    pub(crate) fn labelled_like<M: Measure>(mut self, index: &'a Index<M>) -> Self {
        let labels = LazyCell::new(|| index.labels().unwrap_or_default());
        self = if self.joined.is_some() { self } else { self.avoiding(|_| false) };
        self.joined =
            self.joined.map(|joined| Joined { has_label: Box::new(move |name| labels.contains(name)), ..joined });
        self
    }

    /// For an insert into `index`: as [`labelled_like`](Self::labelled_like), with new ids for piped objects, and
    /// for a file that is there already its id.
    pub(crate) fn joining<M: Measure>(self, index: &'a Index<M>) -> Result<Self> {
        let mut entries = self.avoiding(|id| index.contains(id).unwrap_or(false)).labelled_like(index);
        let mut places = entries.respell(index, false)?;
        let rules = &entries.files.rules;
        let patterns = Patterns::new(&rules.known.choices.include, &rules.known.choices.exclude)?;
        let takes_tables = takes_tables_from_folders(rules);
        let by_key = LazyCell::new(|| index.snapshot().contents.nodes_by_file_key().unwrap_or_default());
        entries.files.edit(|sources| {
            for source in sources {
                source.location = location_among_inputs(source, &mut places, &patterns, takes_tables);
                if let Some(key) = key_of_linked_file(source)
                    && !index.contains(&source.id)?
                    && let Some(&node) = by_key.get(&key)
                {
                    source.id = index.snapshot().contents.catalog.listing(node)?.id.to_owned();
                }
            }
            Result::<()>::Ok(())
        })?;
        Ok(entries.remembering(index.path(), Use::Adds))
    }

    pub(super) fn remembering(mut self, folder: &Path, usage: Use) -> Self {
        self.converter.memo = Some(Memo::new(folder, usage, self.measure(), self.converter.background));
        self.home = as_text(&home(folder));
        self
    }

    /// These locations as the index stores them.
    pub(super) fn stored_paths(&self, locations: &[PathBuf]) -> Vec<String> {
        let stored = |path: &Path| path.strip_prefix(&self.home).unwrap_or(path).to_string_lossy().into_owned();
        locations.iter().map(|path| stored(path)).collect()
    }

    pub(super) fn respell<M: Measure>(&mut self, index: &Index<M>, as_built: bool) -> Result<Places> {
        let (mut places, monitor) = (Places::of(&self.files.rules.known.inputs, index.path()), self.monitor);
        self.files.edit(|sources| {
            sources.iter_mut().try_for_each(|source| places.respell(source, index, as_built))?;
            drop_repeats(sources, |id| index.contains(id).unwrap_or(false), monitor);
            Ok(places)
        })
    }
}

fn takes_tables_from_folders(rules: &Rules) -> bool {
    !rules.known.choices.include.is_empty() || rules.known.choices.series_in.is_some()
}

/// Where an inserted file lies, if a sync would read it too. Only then does a sync remove its objects once it is gone.
fn location_among_inputs(
    source: &Source,
    places: &mut Places,
    patterns: &Patterns,
    takes_tables: bool,
) -> Option<Arc<str>> {
    source.location.as_ref()?;
    let (input, rest) = places.split_at_input(source.path.as_ref()?)?;
    let location: PathBuf = input.components().chain(rest.components()).collect();
    let is_table = matches!(source.format, Some(Format::Table | Format::Text | Format::Array | Format::Archive));
    let is_read = location == input || patterns.admit(&location, &input) && (takes_tables || !is_table);
    is_read.then(|| location.to_string_lossy().into())
}

/// The key of a file that other paths may lead to as well.
fn key_of_linked_file(source: &Source) -> Option<u64> {
    let file = source.file.as_ref()?;
    (file.nlink() > 1 || source.path.as_ref()?.is_symlink()).then(|| file_key(file))
}
