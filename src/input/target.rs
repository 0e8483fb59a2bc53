//! Ties entries to the index that they are for: a new one, or one that they join or are to make equal to them.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::Path;

use super::entries::{Entries, Joined};
use super::memo::{Memo, Use};
use super::options::Options;
use super::places::{Places, drop_repeats, located};
use super::rules::Rules;
use crate::builtin::AnyMeasure;
use crate::error::{Error, Result};
use crate::index::Index;
use crate::measure::Measure;
use crate::monitor::Monitor;
use crate::store::Folder;

impl<'a> Entries<'a> {
    /// For a build in the folder `path`. The index then knows its inputs for a sync, no image is described
    /// twice, and an index is not replaced with an empty one.
    pub fn building(mut self, path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        self.must_fill = Folder(path.to_owned()).holds_index().then(|| path.display().to_string());
        self.files.rules.known.inputs = Places::default().inputs(&self.paths, path);
        self.remembering(path, Use::Renews)
    }

    /// Gives piped objects that bring no id the first of `stdin:1`, `stdin:2`, ... that are not taken.
    pub fn avoiding(mut self, is_taken: impl Fn(&str) -> bool + 'a) -> Self {
        let free_ids = (1u64..).map(|number| format!("stdin:{number}")).filter(move |id| !is_taken(id));
        self.joined = Some(Joined { free_ids: Box::new(free_ids), has_label: Box::new(|_| false) });
        self
    }

    /// Gives a file its folder's name if that is a label in `index`.
    pub fn labelled_like<M: Measure>(mut self, index: &'a Index<M>) -> Self {
        let labels = LazyCell::new(|| index.labels().unwrap_or_default());
        self = if self.joined.is_some() { self } else { self.avoiding(|_| false) };
        self.joined =
            self.joined.map(|joined| Joined { has_label: Box::new(move |name| labels.contains(name)), ..joined });
        self
    }

    /// For an insert into `index`: as [`labelled_like`](Self::labelled_like), with new ids for piped objects, and
    /// for a file that is there already its id.
    pub fn joining<M: Measure>(self, index: &'a Index<M>) -> Result<Self> {
        let mut entries = self.avoiding(|id| index.contains(id).unwrap_or(false)).labelled_like(index);
        entries.respell(index, false)?;
        Ok(entries.remembering(index.path(), Use::Adds))
    }

    /// The entries for [`Index::sync`], or with `is_dry` for [`Index::plan_sync`]. With no `paths` they are
    /// those of its build or its last sync, which may have moved to `root`.
    pub fn for_sync<M: Measure>(
        index: &'a Index<M>,
        measure: &AnyMeasure,
        (paths, root): (&[impl AsRef<Path>], Option<&Path>),
        options: &Options,
        is_dry: bool,
        monitor: &'a dyn Monitor,
    ) -> Result<Self> {
        let mut rules = Rules::new(&options.clone().following(index), Some(measure.kind.reading()))?;
        (rules.is_sync, rules.known.choices) = (true, rules.choices.clone());
        let paths = match paths {
            [] if rules.known.inputs.is_empty() => {
                return Err(Error::invalid(
                    "the index does not know its inputs; name them once, as they were named at its build",
                ));
            }
            [] => located(&rules.known.inputs, index, root)?,
            paths => paths.iter().map(|path| path.as_ref().to_owned()).collect(),
        };
        let mut entries = Self::under(rules, paths, Some(measure.clone()), monitor)?.labelled_like(index);
        let mut places = entries.respell(index, true)?;
        entries.refuse_empty_folders(index, &mut places)?;
        let inputs = places.inputs(&entries.paths, index.path());
        if !inputs.is_empty() {
            entries.files.rules.known.inputs = inputs;
        }
        entries.converter.keeps_hints = true;
        Ok(entries.remembering(index.path(), if is_dry { Use::OnlyReads } else { Use::Renews }))
    }

    fn remembering(mut self, folder: &Path, usage: Use) -> Self {
        self.converter.memo = Some(Memo::new(folder, usage, self.measure(), self.converter.background));
        self
    }

    fn respell<M: Measure>(&mut self, index: &Index<M>, as_built: bool) -> Result<Places> {
        let (mut places, monitor) = (Places::of(&self.files.rules.known.inputs, index.path()), self.monitor);
        self.files.edit(|sources| {
            drop_repeats(sources, monitor);
            sources.iter_mut().try_for_each(|source| places.respell(source, index, as_built))
        })?;
        Ok(places)
    }

    /// A folder that had objects and is empty may be a disk that is not mounted.
    fn refuse_empty_folders<M: Measure>(&mut self, index: &Index<M>, places: &mut Places) -> Result<()> {
        let (count, filled) = self.files.edit(|sources| {
            let folders =
                sources.iter().flat_map(|source| source.path.iter().flat_map(|path| path.ancestors().skip(1)));
            let real = folders
                .collect::<HashSet<_>>()
                .into_iter()
                .flat_map(|folder| Path::new(".").join(folder).canonicalize());
            (sources.len(), real.collect::<HashSet<_>>())
        });
        let fault = |place: String| {
            let fault = Error::input(
                place,
                "there are no inputs here, as on a disk that is not mounted, so nothing has been changed",
            );
            Err(fault.remedied("if its objects are gone for good, name the other inputs, or [remove] them"))
        };
        let is_empty = |path: &Path| path.is_dir() && !path.canonicalize().is_ok_and(|real| filled.contains(&real));
        for path in self.paths.iter().filter(|path| is_empty(path)) {
            let name = places.name_of(path);
            if index.ids()?.iter().any(|id| count == 0 || Path::new(id).starts_with(&name)) {
                return fault(path.display().to_string());
            }
        }
        if count == 0 && !index.is_empty() { fault("the inputs".into()) } else { Ok(()) }
    }
}
