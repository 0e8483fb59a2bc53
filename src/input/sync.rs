//! Lists the files of a sync, and says what that listing covers.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::description::Input;
use super::entries::Entries;
use super::folder::resolved;
use super::memo::Use;
use super::options::Options;
use super::places::{Places, located};
use super::rules::Rules;
use super::walk::{as_text, id_of};
use crate::builtin::AnyMeasure;
use crate::error::{Error, Result};
use crate::index::{Coverage, Index, SyncOptions, Synced, unmounted};
use crate::store::Folder;

impl Index<AnyMeasure> {
    /// A [sync](Self::sync) with files and folders. With no `paths` they are those of the build or of the last sync,
    /// which may have moved to `root`. It removes an object only if its own file, or its place in one, is gone.
    pub(crate) fn sync_files(
        &mut self,
        paths: Vec<PathBuf>,
        root: Option<&Path>,
        reading: &Options,
        options: SyncOptions,
    ) -> Result<Synced> {
        self.syncing(options, |index, lock| {
            let usage = if lock.is_some() { Use::Renews } else { Use::OnlyReads };
            let (entries, coverage) = list(index, paths, root, reading, usage)?;
            index.follow(entries, &coverage, lock, options)
        })
    }
}

fn list<'a>(
    index: &'a Index<AnyMeasure>,
    mut paths: Vec<PathBuf>,
    root: Option<&Path>,
    options: &Options,
    usage: Use,
) -> Result<(Entries<'a>, Coverage)> {
    let mut rules = Rules::new(&options.clone().following(index), Some(index.measure().kind.reading()))?;
    rules.is_sync = true;
    rules.known.choices = rules.choices.clone();
    // Each input that the index knows, and where it is now. One that is nowhere has been deleted.
    let mut known: Vec<(Input, Option<PathBuf>)> = vec![];
    if paths.is_empty() {
        if rules.known.inputs.is_empty() {
            let cause = "the index does not know its inputs; name them once, as they were named at its build";
            return Err(Error::invalid(cause));
        }
        known = rules.known.inputs.iter().cloned().zip(located(&rules.known.inputs, index, root)?).collect();
        paths = known.iter().filter_map(|(_, path)| path.clone()).collect();
    }
    let mut entries = Entries::under(rules, paths, Some(index.measure().clone()), &*index.monitor)?;
    entries.join(index, |_| false);
    entries.remember(index.path(), usage);
    entries.converter.keeps_hints = true;
    let mut places = entries.respell(index, true)?;
    let mut coverage = entries.coverage(index, &mut places)?;
    for (input, path) in known {
        let before = entries.home.join(&input.path);
        match path {
            None => _ = coverage.inputs.insert(before),
            Some(path) if root.is_some() => {
                let start = |name: String| if path.is_dir() && !name.is_empty() { name + "/" } else { name };
                entries.moves.push((start(id_of(&places.name_of(&path))), start(input.name.clone())));
                coverage.moves.extend(resolved(&path).map(|now| (before, as_text(&now))));
                coverage.named.extend(resolved(&path).map(|now| (input.name.into(), as_text(&now))));
            }
            Some(_) => {}
        }
    }
    let inputs = places.inputs(&entries.paths, index.path());
    if !inputs.is_empty() {
        entries.files.rules.known.inputs = inputs;
        entries.files.rules.known.mounts = entries.stored_paths(&entries.surroundings.mounts);
    }
    Ok((entries, coverage))
}

impl Entries<'_> {
    fn coverage(&self, index: &Index<AnyMeasure>, places: &mut Places) -> Result<Coverage> {
        let mut coverage = Coverage { home: self.home.clone(), ..Coverage::default() };
        coverage.passed_over.extend(self.surroundings.passed_over.iter().cloned());
        let mut filled = HashSet::new();
        for source in &self.files.sources {
            coverage.has_collection |= source.is_piped;
            let Some(location) = source.location.as_deref().map(Path::new) else { continue };
            filled.extend(location.ancestors().map(Path::to_owned));
            // An empty file may be half written.
            if !source.is_whole && source.file.as_ref().is_some_and(|file| file.len() == 0) {
                coverage.passed_over.insert(location.to_owned());
            }
        }
        let is_empty_file = |path: &&PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0);
        let has_no_source = self.files.sources.is_empty();
        let absent = self.paths.iter().find(|path| has_no_source || is_empty_file(path));
        if !index.is_empty() && (has_no_source || absent.is_some()) {
            return Err(unmounted(&absent.map_or("the inputs".into(), |path| path.display().to_string())));
        }

        let known = &self.files.rules.known;
        let located = |input: &Input| (input.name.clone().into(), self.home.join(&input.path));
        coverage.named.extend(known.inputs.iter().map(located));
        for path in &self.paths {
            if let Some(real) = resolved(path).map(|real| as_text(&real)) {
                coverage.named.entry(places.name_of(path)).or_insert(real.clone());
                coverage.inputs.insert(real);
            }
        }
        let mounts = known.mounts.iter().map(|mount| self.home.join(mount));
        let folders = coverage.inputs.iter().chain(&self.surroundings.links).cloned().chain(mounts);
        let named = |folder: PathBuf| (folder.clone(), id_of(folder.strip_prefix(&self.home).unwrap_or(&folder)));
        coverage.hollow = folders.filter(|folder| !filled.contains(folder)).map(named).collect();
        let sightings = Folder(index.path().to_owned()).read_sightings().into_iter().next().unwrap_or_default();
        coverage.sighted = sightings.into_iter().map(|sighting| sighting.descriptor).collect();
        Ok(coverage)
    }
}
