//! A disk that promises only what POSIX does: a file's bytes last once it is synced, and a name once its
//! folder is. Of all else, any part may be missing, down to single sectors.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use super::trace::Event;

const SECTOR: usize = 512;

/// Each path, with the bytes of a file or `None` for a folder.
pub type Image = BTreeMap<PathBuf, Option<Vec<u8>>>;

#[derive(Clone)]
enum Inode {
    File(Vec<u8>),
    Folder(BTreeMap<OsString, usize>),
}

enum Change {
    /// Names that are set or removed at once.
    Names(Vec<(OsString, Option<usize>)>),
    Write(usize, Vec<u8>),
    Truncate(usize),
}

struct Step {
    event: usize,
    inode: usize,
    change: Change,
    /// The event from whose end on it cannot be lost.
    synced_by: usize,
}

/// What is lost of all that has not been synced.
#[derive(Clone, Copy, Debug)]
pub enum Loss {
    Nothing,
    Everything,
    /// Each file and folder has all its changes or none.
    Inodes,
    Changes,
    Sectors,
}

pub struct Disk {
    root: PathBuf,
    /// As they were before the first event, and as the program sees them. The root is the first.
    initial: Vec<Inode>,
    current: Vec<Inode>,
    steps: Vec<Step>,
}

pub fn read_image(root: &Path) -> Image {
    let entries = walkdir::WalkDir::new(root).min_depth(1).into_iter().map(Result::unwrap);
    entries
        .map(|entry| (entry.path().strip_prefix(root).unwrap().to_owned(), std::fs::read(entry.path()).ok()))
        .collect()
}

impl Disk {
    /// Starts from a durable `image` of `root`. Events elsewhere are passed over, as are the syncs that `is_deleted` picks.
    pub fn new(root: &Path, image: &Image, events: &[Event], is_deleted: impl Fn(&Path) -> bool) -> Self {
        let empty = vec![Inode::Folder(BTreeMap::new())];
        let mut disk = Self { root: root.to_owned(), initial: empty.clone(), current: empty, steps: vec![] };
        for (path, bytes) in image {
            disk.create(0, &root.join(path), bytes.clone().map_or(Inode::Folder(BTreeMap::new()), Inode::File));
        }
        (disk.initial, disk.steps) = (disk.current.clone(), vec![]);
        for (number, event) in events.iter().enumerate() {
            if !matches!(event, Event::Sync { path, .. } if is_deleted(path)) {
                disk.take(number, event);
            }
        }
        disk
    }

    fn find(&self, path: &Path) -> Option<usize> {
        path.strip_prefix(&self.root).ok()?.iter().try_fold(0, |inode, name| match &self.current[inode] {
            Inode::Folder(names) => names.get(name).copied(),
            Inode::File(_) => None,
        })
    }

    fn change(&mut self, event: usize, path: &Path, change: Change) -> Option<()> {
        let inode = self.find(path)?;
        apply(&mut self.current[inode], &change, &mut || true);
        self.steps.push(Step { event, inode, change, synced_by: usize::MAX });
        Some(())
    }

    fn create(&mut self, event: usize, path: &Path, inode: Inode) -> Option<()> {
        self.initial.push(inode.clone());
        self.current.push(inode);
        self.change(
            event,
            path.parent()?,
            Change::Names(vec![(path.file_name()?.into(), Some(self.current.len() - 1))]),
        )
    }

    fn take(&mut self, number: usize, event: &Event) -> Option<()> {
        match event {
            Event::Create { path, .. } if self.find(path).is_some() => None,
            Event::Create { path, is_folder: true } => self.create(number, path, Inode::Folder(BTreeMap::new())),
            Event::Create { path, .. } => self.create(number, path, Inode::File(vec![])),
            Event::Remove(path) => {
                self.change(number, path.parent()?, Change::Names(vec![(path.file_name()?.into(), None)]))
            }
            Event::Rename(from, to) => {
                assert_eq!(from.parent(), to.parent(), "only a rename within one folder is taken to be atomic");
                let names = vec![(from.file_name()?.into(), None), (to.file_name()?.into(), self.find(from))];
                self.change(number, to.parent()?, Change::Names(names))
            }
            Event::Write { path, offset, bytes } => self.change(number, path, Change::Write(*offset, bytes.clone())),
            Event::Truncate(path, length) => self.change(number, path, Change::Truncate(*length)),
            Event::Sync { path, covers } => {
                let inode = self.find(path)?;
                let covered = self.steps.iter_mut().filter(|step| step.inode == inode && step.event < *covers);
                covered.for_each(|step| step.synced_by = step.synced_by.min(number));
                Some(())
            }
        }
    }

    /// The numbers of events after which the disk can be in a new state.
    pub fn moments(&self) -> impl Iterator<Item = usize> {
        self.steps.iter().flat_map(|step| [step.event, step.synced_by]).filter_map(|event| event.checked_add(1))
    }

    /// What is there if the power fails after this many events.
    pub fn after(&self, events: usize, loss: Loss, rng: &mut Rng) -> Image {
        let (mut inodes, survives): (Vec<_>, Vec<_>) =
            self.initial.iter().map(|inode| (inode.clone(), rng.bool())).unzip();
        for step in self.steps.iter().take_while(|step| step.event < events) {
            let is_whole = match loss {
                _ if step.synced_by < events => true,
                Loss::Nothing => true,
                Loss::Everything => false,
                Loss::Inodes => survives[step.inode],
                Loss::Changes | Loss::Sectors => rng.bool(),
            };
            if is_whole {
                apply(&mut inodes[step.inode], &step.change, &mut || true);
            } else if let (Loss::Sectors, Change::Write(..)) = (loss, &step.change) {
                apply(&mut inodes[step.inode], &step.change, &mut || rng.bool());
            }
        }
        let (mut image, mut open) = (Image::new(), vec![(PathBuf::new(), 0)]);
        while let Some((path, inode)) = open.pop() {
            if let Inode::Folder(names) = &inodes[inode] {
                open.extend(names.iter().map(|(name, &inode)| (path.join(name), inode)));
            }
            image.insert(path, if let Inode::File(bytes) = &inodes[inode] { Some(bytes.clone()) } else { None });
        }
        image.remove(Path::new(""));
        image
    }
}

/// A write makes its file longer even where its sectors do not arrive.
fn apply(inode: &mut Inode, change: &Change, sector_arrives: &mut dyn FnMut() -> bool) {
    match (inode, change) {
        (Inode::Folder(names), Change::Names(changes)) => {
            for (name, inode) in changes {
                names.remove(name);
                names.extend(inode.map(|inode| (name.clone(), inode)));
            }
        }
        (Inode::File(bytes), Change::Truncate(length)) => bytes.resize(*length, 0),
        (Inode::File(bytes), Change::Write(offset, new)) => {
            let end = offset + new.len();
            bytes.resize(bytes.len().max(end), 0);
            for sector in (offset / SECTOR..end.div_ceil(SECTOR)).filter(|_| sector_arrives()) {
                let range = (sector * SECTOR).max(*offset)..(sector * SECTOR + SECTOR).min(end);
                bytes[range.clone()].copy_from_slice(&new[range.start - offset..range.end - offset]);
            }
        }
        _ => panic!("a file was taken for a folder"),
    }
}
