//! Checks every byte of an index, and rebuilds what can be rebuilt. Neither needs the measure.
//!
//! The log and the read files each hold all but the objects themselves, so either can stand in
//! for the other.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::error::{Error, Result};
use crate::graph::Nodes;
use crate::index::handle::Index;
use crate::monitor::{Monitor, go_on};
use crate::store::{Contents, Folder, Log, Manifest, ObjectMap, Runs, Snapshot};
use crate::transaction::{Site, Transaction};

/// What [`repair`] found and did.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Repair {
    /// The objects in the index afterwards.
    pub objects: usize,
    /// The damage found; none if the index was sound, and so was left alone.
    pub damage: Vec<String>,
    /// The ids of objects that could not be saved, and have to be inserted again.
    pub lost: Vec<String>,
    /// The ids of objects that were saved without their meta and thumbnail, or without their hint.
    pub lost_details: Vec<String>,
    /// Where the damaged files were put, if anything was or may have been lost.
    pub set_aside: Option<PathBuf>,
}

/// Checks all that an index holds, and returns its number of objects. It changes nothing, works
/// on a read-only folder, and waits for a writer to finish.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("index");
/// # vindex::Builder::new("edit".parse::<vindex::AnyMeasure>()?).build(&path, [vindex::Entry::new("a", "a".into())])?;
/// if vindex::verify(&path, &()).is_err() {
///     let repair = vindex::repair(&path, &())?;
///     println!("insert these again: {:?}", repair.lost);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn verify(path: impl AsRef<Path>, monitor: &dyn Monitor) -> Result<usize> {
    let folder = Folder(path.as_ref().to_owned());
    let _lock = folder.lock_to_read(monitor)?;
    let snapshot = Snapshot::open(&folder)?;
    let contents = read_files(&folder, &snapshot.manifest)?;
    check_log(&folder, &snapshot.manifest, &contents)?;
    snapshot.runs.check_all()?;
    snapshot.manifest.probes.iter().try_for_each(|stored| snapshot.probe_links(stored).map(drop))?;
    check_setup(&snapshot)?;
    let damaged = Damage::find(&snapshot, monitor)?;
    damaged.first.map_or(Ok(contents.graph.live_len()), Err)
}

/// Makes a damaged index whole again from its log or its read files, and says what was lost.
pub fn repair(path: impl AsRef<Path>, monitor: &dyn Monitor) -> Result<Repair> {
    let folder = Folder(path.as_ref().to_owned());
    let lock = folder.lock(monitor)?;
    let Recovered { contents, manifest, named_commit, damage } = recover(&folder)?;
    let mut repair = Repair::default();
    let mut note = |error: Error| as_damage(error).map(|damage| repair.damage.push(damage));
    damage.map_or(Ok(()), &mut note)?;

    let generation = manifest.files.generation;
    let objects_path = folder.objects(generation);
    let objects_bytes = manifest.files.objects_bytes;
    ObjectMap::open(&objects_path, objects_bytes).map(drop).or_else(&mut note)?;
    let (runs, broken_run) = Runs::salvage(&folder.generation(generation), &manifest.distances.runs);
    let snapshot = Snapshot::new(contents, manifest, ObjectMap::salvage(&objects_path)?, runs);
    let mut snapshot = snapshot.map_err(|error| beyond_repair(error.facts()))?;
    let broken_probe = drop_broken_probes(&mut snapshot);
    let damaged = Damage::find(&snapshot, monitor)?;
    let faults = [broken_run, broken_probe, check_setup(&snapshot).err(), damaged.first];
    faults.into_iter().flatten().try_for_each(&mut note)?;
    let later_change = match named_commit {
        Some(named) if named > snapshot.manifest.commit => Some(format!(
            "the manifest is of commit {named}, and the other files end at commit {}, as in a copy that was made \
             during a change; the changes since are lost",
            snapshot.manifest.commit
        )),
        Some(named) if named == snapshot.manifest.commit => None,
        _ => {
            let has_traces = folder.filled_generations().len() > 1
                || objects_path.metadata().is_ok_and(|file| file.len() > objects_bytes);
            has_traces.then(|| "there are traces of a later change, which was never committed or is lost".into())
        }
    };
    let may_have_lost = later_change.is_some();
    repair.damage.extend(later_change);

    let mut bare = Nodes::default();
    for (nodes, ids, marks) in [
        (damaged.objects, &mut repair.lost, &mut snapshot.contents.graph.removed),
        (damaged.details, &mut repair.lost_details, &mut bare),
    ] {
        for node in nodes {
            if !marks.contains(node) {
                ids.push(snapshot.contents.catalog.listing(node)?.id.to_owned());
            }
            marks.insert(node);
        }
    }
    repair.objects = snapshot.contents.graph.live_len();
    if repair.damage.is_empty() {
        return Ok(repair);
    }
    let keeps_remains = may_have_lost || !repair.lost.is_empty() || !repair.lost_details.is_empty();
    let remains = folder.filled_generations();
    let commit = snapshot.manifest.commit;
    let index = Index::of_snapshot(&folder, snapshot)?;
    let site = Site { monitor, ..index.site(&lock) };
    let transaction = Transaction::replacing(site, Some(index.snapshot()), index.next_manifest()?)?;
    if keeps_remains {
        repair.set_aside = Some(folder.set_aside(&remains, commit)?);
    }
    index.rewrite(transaction, &bare, false).map(|_| repair)
}

fn check_setup(snapshot: &Snapshot) -> Result<()> {
    snapshot.manifest.setup.iter().try_for_each(|&copy| snapshot.objects.get(copy).map(drop))
}

/// Returns what is wrong with the first of them.
fn drop_broken_probes(snapshot: &mut Snapshot) -> Option<Error> {
    let mut probes = snapshot.manifest.probes.clone();
    let mut faults = vec![];
    probes.retain(|stored| snapshot.probe_links(stored).map_err(|fault| faults.push(fault)).is_ok());
    if !faults.is_empty() {
        // It was fitted with them.
        snapshot.manifest.tuning = Default::default();
    }
    snapshot.manifest.probes = probes;
    faults.into_iter().next()
}

fn beyond_repair(cause: String) -> Error {
    Error::invalid(format!("the index cannot be repaired, and was left as it is: {cause}"))
        .remedied("restore a backup, or build it again")
}

/// What an error says about the files; any other kind of error stays one.
fn as_damage(error: Error) -> Result<String> {
    match error {
        Error::Damaged { path, cause } => Ok(format!("{}: {cause}", path.display())),
        Error::Io { path, cause } if cause.kind() == std::io::ErrorKind::NotFound => {
            Ok(format!("{}: it is missing", path.display()))
        }
        other => Err(other),
    }
}

/// All but the objects, from whichever of the log and the read files is whole.
struct Recovered {
    contents: Contents,
    manifest: Manifest,
    /// The commit that the manifest file names, if that can be read.
    named_commit: Option<u64>,
    /// What is wrong with the other.
    damage: Option<Error>,
}

fn recover(folder: &Folder) -> Result<Recovered> {
    let (named, damage) = match folder.read_manifest() {
        Ok(manifest) => match read_files(folder, &manifest) {
            Ok(contents) => {
                let damage = check_log(folder, &manifest, &contents).err();
                return Ok(Recovered { contents, named_commit: Some(manifest.commit), manifest, damage });
            }
            Err(damage) => (Some(manifest), damage),
        },
        Err(damage @ Error::Damaged { .. }) => (None, damage),
        Err(error) => return Err(error),
    };
    let named_commit = named.as_ref().map(|manifest| manifest.commit);
    match read_log(folder, named.as_ref()) {
        Ok((contents, manifest)) => Ok(Recovered { contents, manifest, named_commit, damage: Some(damage) }),
        Err(second) => {
            let [first, second] =
                [damage, second].map(|error| as_damage(error).unwrap_or_else(|other| other.to_string()));
            Err(beyond_repair(format!("{first}, and the log that could stand in for it fails too: {second}")))
        }
    }
}

/// The log up to the commit that is `named`, or failing that up to its own last one. A copy of an index that was
/// changed meanwhile has its manifest and its other files from different commits.
fn read_log(folder: &Folder, named: Option<&Manifest>) -> Result<(Contents, Manifest)> {
    let generations = folder.filled_generations();
    let own = named.map(|manifest| manifest.files.generation).filter(|own| generations.contains(own));
    // The oldest generation is the one that was current: a later one never took its place.
    let generation = own.or(generations.first().copied()).ok_or_else(|| Error::NoIndex(folder.0.clone()))?;
    let log = folder.log(generation);
    match named {
        Some(manifest) => Log::read(&log, Some(manifest)).or_else(|error| Log::read(&log, None).map_err(|_| error)),
        None => Log::read(&log, None),
    }
}

fn read_files(folder: &Folder, manifest: &Manifest) -> Result<Contents> {
    let (contents, base) = Contents::read(folder, manifest)?;
    base.check_all().map(|()| contents)
}

/// Fails unless the log is whole and adds up to `contents`.
fn check_log(folder: &Folder, manifest: &Manifest, contents: &Contents) -> Result<()> {
    let path = folder.log(manifest.files.generation);
    let (logged, _) = Log::read(&path, Some(manifest))?;
    let describe = |contents: &Contents, node| -> Result<_> {
        let graph = &contents.graph;
        let listing = contents.catalog.encoded(node)?.to_vec();
        Ok((listing, graph.point(node)?.vector.to_vec(), graph.near_links(node)?, graph.removed.contains(node)))
    };
    for node in 0..contents.graph.len().max(logged.graph.len()) as u32 {
        if describe(&logged, node).ok() != Some(describe(contents, node)?) {
            return Err(Error::damaged(&path, format!("it differs from the read files at object {node}")));
        }
    }
    Ok(())
}

/// The nodes whose pieces of the objects file are damaged.
#[derive(Default)]
struct Damage {
    objects: Vec<u32>,
    details: Vec<u32>,
    first: Option<Error>,
}

impl Damage {
    fn find(snapshot: &Snapshot, monitor: &dyn Monitor) -> Result<Self> {
        let graph = &snapshot.contents.graph;
        let mut damaged = Self::default();
        monitor.stage("checking objects", graph.live_len() as u64);
        let hidden =
            snapshot.manifest.vantages.iter().map(|vantage| vantage.node).filter(|&node| graph.removed.contains(node));
        for node in snapshot.contents.in_order()?.into_iter().chain(hidden) {
            go_on(monitor)?;
            let listing = snapshot.contents.catalog.listing(node)?;
            let details = snapshot.objects.details(listing.details).and(snapshot.objects.hint(listing.hint));
            if let Err(error) = snapshot.objects.get(listing.descriptor) {
                damaged.objects.push(node);
                damaged.first.get_or_insert(error);
            } else if let Err(error) = details
                && !graph.removed.contains(node)
            {
                damaged.details.push(node);
                damaged.first.get_or_insert(error);
            }
            monitor.advance(1);
        }
        Ok(damaged)
    }
}
