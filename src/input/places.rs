//! Where an index's inputs lie, so that one file has one id however its path is spelled.

use std::collections::{HashMap, HashSet, VecDeque};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use super::description::Input;
use super::folder::resolved;
use super::raw::Source;
use super::walk::id_of;
use crate::error::{Error, Result};
use crate::index::Index;
use crate::measure::Measure;
use crate::monitor::Monitor;
use crate::store::Folder;

/// The folder around an index.
pub fn home(index: &Path) -> PathBuf {
    Folder(index.to_owned()).home()
}

/// Keeps one of the sources that are the same file, with a notice. It prefers a source whose id `is_known`, then one
/// with no link in its path, then the first. An index that has the file under several ids keeps them all.
pub fn drop_repeats(sources: &mut VecDeque<Source>, is_known: impl Fn(&str) -> bool, monitor: &dyn Monitor) {
    let mut by_file = HashMap::<_, Vec<_>>::new();
    for (place, source) in sources.iter().enumerate() {
        if let Some(file) = &source.file {
            by_file.entry((file.dev(), file.ino())).or_default().push(place);
        }
    }
    let has_no_link = |&place: &usize| {
        let real = sources[place].path.as_ref().and_then(|path| path.canonicalize().ok());
        real.as_ref().and_then(|real| real.to_str()) == sources[place].location.as_deref()
    };
    let mut repeats = HashSet::new();
    for places in by_file.into_values().filter(|places| places.len() > 1) {
        let mut ids = HashSet::new();
        let mut kept = places.clone();
        kept.retain(|&place| is_known(&sources[place].id) && ids.insert(&sources[place].id));
        if kept.is_empty() {
            kept.push(places.iter().copied().find(has_no_link).unwrap_or(places[0]));
        }
        repeats.extend(places.into_iter().filter(|place| !kept.contains(place)));
    }
    if !repeats.is_empty() {
        let count = repeats.len();
        monitor.notice(&format!("passed over {count} paths that lead to a file which is among the inputs already"));
        let mut places = 0..;
        sources.retain(|_| places.next().is_some_and(|place| !repeats.contains(&place)));
    }
}

/// The folders that ids are spelled from.
#[derive(Default)]
pub struct Places {
    /// Each input where it lies, and as it was named.
    named: HashMap<PathBuf, PathBuf>,
    /// The folders from which inputs were named, and other files may have been.
    starts: HashSet<PathBuf>,
    /// The real path of each folder that has been looked up.
    folders: HashMap<PathBuf, Option<PathBuf>>,
}

impl Places {
    pub fn of(inputs: &[Input], index: &Path) -> Self {
        let home = home(index);
        let mut places = Self::default();
        for Input { name, path } in inputs {
            let name = PathBuf::from(name);
            let path = resolved(&home.join(path)).unwrap_or(home.join(path));
            if name.is_relative() && path.ends_with(&name) {
                places.starts.extend(path.ancestors().nth(name.components().count()).map(Path::to_owned));
            }
            places.named.entry(path).or_insert(name);
        }
        if inputs.is_empty() {
            places.starts.extend(resolved(Path::new(".")));
        }
        places
    }

    /// The real path of the input that a path lies within, and the rest of the path from there.
    pub fn split_at_input(&mut self, path: &Path) -> Option<(PathBuf, PathBuf)> {
        let real = self.resolved(path)?;
        if let Some(input) = real.ancestors().find(|folder| self.named.contains_key(*folder)) {
            return Some((input.to_owned(), real.strip_prefix(input).ok()?.to_owned()));
        }
        // A link within an input may lead out of it.
        path.ancestors().skip(1).find_map(|folder| {
            let input = self.folder(folder).filter(|real| self.named.contains_key(real))?;
            Some((input, path.strip_prefix(folder).ok()?.to_owned()))
        })
    }

    /// A path as it is reached from an input, if it lies within one.
    fn within_input(&mut self, path: &Path) -> Option<PathBuf> {
        let (input, rest) = self.split_at_input(path)?;
        Some(self.named[&input].components().chain(rest.components()).collect())
    }

    fn folder(&mut self, folder: &Path) -> Option<PathBuf> {
        self.folders.entry(folder.to_owned()).or_insert_with(|| Path::new(".").join(folder).canonicalize().ok()).clone()
    }

    fn resolved(&mut self, path: &Path) -> Option<PathBuf> {
        if path.is_dir() { self.folder(path) } else { Some(self.folder(path.parent()?)?.join(path.file_name()?)) }
    }

    /// Gives a source the id under which the index has its file. With `as_built`, a new one is spelled as a build would.
    pub fn respell<M: Measure>(&mut self, source: &mut Source, index: &Index<M>, as_built: bool) -> Result<()> {
        let (Some(path), false) = (&source.path, source.is_piped) else { return Ok(()) };
        let usual = self.within_input(path).map(|path| id_of(&path));
        let real = self.resolved(path);
        let relative = real.iter().flat_map(|real| {
            real.ancestors().filter(|start| self.starts.contains(*start)).flat_map(|start| real.strip_prefix(start))
        });
        for id in usual.clone().into_iter().chain(relative.chain(real.as_deref()).map(id_of)) {
            if index.contains(&id)? || !source.is_image() && index.contains(&format!("{id}:1"))? {
                source.id = id;
                return Ok(());
            }
        }
        if as_built && let Some(usual) = usual {
            source.id = usual;
        }
        Ok(())
    }

    /// An input as ids spell it.
    pub fn name_of(&mut self, path: &Path) -> PathBuf {
        self.within_input(path).unwrap_or_else(|| path.components().filter(|part| *part != Component::CurDir).collect())
    }

    /// These paths as an index stores them; none if one of them could not be found again.
    pub fn inputs(&mut self, paths: &[PathBuf], index: &Path) -> Vec<Input> {
        let home = home(index);
        let input = |path: &PathBuf| {
            if path == Path::new("-") || !path.is_dir() && !path.is_file() {
                return None;
            }
            let real = resolved(path)?;
            let name = self.name_of(path);
            let path = real.strip_prefix(&home).unwrap_or(&real);
            Some(Input { name: name.to_str()?.into(), path: path.to_str()?.into() })
        };
        let mut inputs = paths.iter().map(input).collect::<Option<Vec<_>>>().unwrap_or_default();
        let mut seen = HashSet::new();
        inputs.retain(|input| seen.insert(input.path.clone()));
        inputs
    }
}

/// Where each of the stored inputs is now. `root` may stand for any folder of their paths. A file that has been
/// deleted is nowhere, but a missing folder may be a disk that is not mounted.
pub fn located<M: Measure>(inputs: &[Input], index: &Index<M>, root: Option<&Path>) -> Result<Vec<Option<PathBuf>>> {
    let home = home(index.path());
    let mut paths = vec![];
    for input in inputs {
        let recorded = home.join(&input.path);
        let is_file = index.contains(&input.name)?;
        let mut candidates = vec![recorded.clone()];
        if let Some(root) = root {
            let parts: Vec<_> = recorded.components().filter(|part| matches!(part, Component::Normal(_))).collect();
            candidates = (0..parts.len()).map(|skip| root.join(PathBuf::from_iter(&parts[skip..]))).collect();
            // The root itself is an input only if that is a folder which holds all the others.
            if !is_file && inputs.iter().all(|other| Path::new(&other.path).starts_with(&input.path)) {
                candidates.push(root.to_owned());
            }
        }
        let has_neighbours = |path: &PathBuf| path.parent().and_then(|folder| folder.read_dir().ok()?.next()).is_some();
        let found = candidates.iter().find(|path| path.exists());
        if found.is_none() && !(is_file && candidates.iter().any(has_neighbours)) {
            let place = match root {
                Some(root) => format!("{} under {}", input.name, root.display()),
                None => recorded.display().to_string(),
            };
            return Err(Error::input(place, "this input is missing, so nothing has been changed").remedied(
                "if it has moved, say where to with [--root=]; if it is gone for good, name the other inputs and pass [--prune]",
            ));
        }
        paths.push(found.cloned());
    }
    Ok(paths)
}
