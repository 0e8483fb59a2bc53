//! Ties entries to the index that they are for: a new one, or one that they join or are to make equal to them.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::entries::{Entries, Joined};
use super::memo::{Memo, Use};
use super::options::Options;
use super::places::{Places, drop_repeats, located};
use super::rules::Rules;
use super::walk::id_of;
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
        let (paths, names): (_, Vec<_>) = match paths {
            [] if rules.known.inputs.is_empty() => {
                return Err(Error::invalid(
                    "the index does not know its inputs; name them once, as they were named at its build",
                ));
            }
            [] => located(&rules.known.inputs, index, root)?.into_iter().unzip(),
            paths => (paths.iter().map(|path| path.as_ref().to_owned()).collect(), vec![]),
        };
        let mut entries = Self::under(rules, paths, Some(measure.clone()), monitor)?.labelled_like(index);
        let mut places = entries.respell(index, true)?;
        entries.refuse_absent_inputs(index, &mut places)?;
        let start = |name: String, is_folder| if is_folder && !name.is_empty() { name + "/" } else { name };
        let starts = |(path, then): (&PathBuf, _)| {
            [id_of(&places.name_of(path)), then].map(|name| start(name, path.is_dir())).into()
        };
        entries.moves = entries.paths.iter().zip(names).filter(|_| root.is_some()).map(starts).collect();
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

    /// An empty folder, or a link to nothing, may be a disk that is not mounted. An empty file may be half written.
    fn refuse_absent_inputs<M: Measure>(&mut self, index: &Index<M>, places: &mut Places) -> Result<()> {
        let (links, count, filled) = self.files.edit(|sources| {
            let links: Vec<_> = sources.extract_if(.., |source| source.is_dead_link).map(|source| source.id).collect();
            let folders: HashSet<_> =
                sources.iter().flat_map(|source| &source.path).flat_map(|path| path.ancestors().skip(1)).collect();
            let real = folders.into_iter().flat_map(|folder| Path::new(".").join(folder).canonicalize());
            (links, sources.len(), real.collect::<HashSet<_>>())
        });
        let ids = LazyCell::new(|| index.ids());
        let had_objects =
            |name: &Path| ids.as_ref().map_or(true, |ids| ids.iter().any(|id| Path::new(id).starts_with(name)));
        let is_absent = |path: &&PathBuf| match path.metadata() {
            Ok(file) if file.is_dir() => {
                !path.canonicalize().is_ok_and(|real| filled.contains(&real))
                    && (count == 0 || had_objects(&places.name_of(path)))
            }
            file => file.is_ok_and(|file| file.is_file() && file.len() == 0),
        };
        let absent = self.paths.iter().find(is_absent).map(|path| path.display().to_string());
        let absent = absent.or_else(|| links.into_iter().find(|link| had_objects(link.as_ref())));
        let cause = "there are no inputs here, as on a disk that is not mounted, so nothing has been changed";
        match absent.or((count == 0).then(|| "the inputs".into())).filter(|_| !index.is_empty()) {
            Some(place) => Err(Error::input(place, cause)
                .remedied("if its objects are gone for good, name the other inputs, or [remove] them")),
            None => Ok(()),
        }
    }
}
