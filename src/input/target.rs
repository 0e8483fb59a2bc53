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
use super::walk::as_text;
use crate::builtin::AnyMeasure;
use crate::error::Result;
use crate::index::Index;
use crate::store::{Folder, file_key};

/// What entries are read for.
#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    /// They are for no index, and are left as they are.
    Plain,
    /// A build in this folder. The index then knows its inputs for a sync, no image is described twice, and an index
    /// is not replaced with an empty one.
    Build(&'a Path),
    /// A file gets its folder's name if that is a label in the index.
    Query(&'a Index<AnyMeasure>),
    /// Files are labelled as queries are. Piped objects get new ids, and a file that is there already keeps its id.
    Insert(&'a Index<AnyMeasure>),
}

impl<'a> Entries<'a> {
    pub(crate) fn adapted_to(mut self, purpose: Purpose<'a>) -> Result<Self> {
        match purpose {
            Purpose::Plain => {}
            Purpose::Build(path) => {
                self.must_fill = Folder(path.to_owned()).holds_index().then(|| path.display().to_string());
                self.files.rules.known.inputs = Places::default().inputs(&self.paths, path);
                self.remember(path, Use::Renews);
                self.files.rules.known.mounts = self.stored_paths(&self.surroundings.mounts);
            }
            Purpose::Query(index) => self.join(index, |_| false),
            Purpose::Insert(index) => {
                self.join(index, |id| index.contains(id).unwrap_or(false));
                self.locate_among_inputs(index)?;
                self.remember(index.path(), Use::Adds);
            }
        }
        Ok(self)
    }

    /// Gives a file its folder's name if that is a label in `index`, and piped objects that bring no id the first of
    /// `stdin:1`, `stdin:2`, ... that are not taken.
    pub(super) fn join(&mut self, index: &'a Index<AnyMeasure>, is_taken: impl Fn(&str) -> bool + 'a) {
        let free_ids = (1u64..).map(|number| format!("stdin:{number}")).filter(move |id| !is_taken(id));
        let labels = LazyCell::new(|| index.labels().unwrap_or_default());
        let has_label = move |name: &str| labels.contains(name);
        self.joined = Some(Joined { free_ids: Box::new(free_ids), has_label: Box::new(has_label) });
    }

    /// Gives each file its place among the inputs of `index`, and the id that it has there already.
    fn locate_among_inputs(&mut self, index: &Index<AnyMeasure>) -> Result<()> {
        let mut places = self.respell(index, false)?;
        let choices = &self.files.rules.known.choices;
        let patterns = Patterns::new(&choices.include, &choices.exclude)?;
        let takes_tables = !choices.include.is_empty() || choices.series_in.is_some();
        let by_key = LazyCell::new(|| index.snapshot().contents.nodes_by_file_key().unwrap_or_default());
        for source in &mut self.files.sources {
            source.location = location_among_inputs(source, &mut places, &patterns, takes_tables);
            if let Some(key) = key_of_linked_file(source)
                && !index.contains(&source.id)?
                && let Some(&node) = by_key.get(&key)
            {
                source.id = index.snapshot().contents.catalog.listing(node)?.id.to_owned();
            }
        }
        Ok(())
    }

    pub(super) fn remember(&mut self, folder: &Path, usage: Use) {
        self.converter.memo = Some(Memo::new(folder, usage, self.measure(), self.converter.background));
        self.home = as_text(&home(folder));
    }

    /// These locations as the index stores them.
    pub(super) fn stored_paths(&self, locations: &[PathBuf]) -> Vec<String> {
        let stored = |path: &Path| path.strip_prefix(&self.home).unwrap_or(path).to_string_lossy().into_owned();
        locations.iter().map(|path| stored(path)).collect()
    }

    pub(super) fn respell(&mut self, index: &Index<AnyMeasure>, as_built: bool) -> Result<Places> {
        let mut places = Places::of(&self.files.rules.known.inputs, index.path());
        self.files.sources.iter_mut().try_for_each(|source| places.respell(source, index, as_built))?;
        drop_repeats(&mut self.files.sources, |id| index.contains(id).unwrap_or(false), self.monitor);
        Ok(places)
    }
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
