//! Hands the items of a file to objects, by id or in order, and checks that items and objects match up.

use std::path::PathBuf;

use super::keys::Keyed;
use crate::error::{Error, Result};
use crate::monitor::Monitor;

/// How the item for an object is found.
pub enum Lookup<T> {
    /// The number of items, and a function that gives the item in a row.
    InOrder(usize, Box<dyn Fn(usize) -> T + Send + Sync>),
    ById(Keyed<T>),
}

impl<T: Clone + Send + Sync + 'static> From<Vec<T>> for Lookup<T> {
    fn from(items: Vec<T>) -> Self {
        Self::InOrder(items.len(), Box::new(move |row| items[row].clone()))
    }
}

pub struct Items<T> {
    pub path: PathBuf,
    pub lookup: Lookup<T>,
    noun: &'static str,
    asked: usize,
    given: usize,
    first_without: Option<String>,
}

impl<T: Clone> Items<T> {
    pub fn new(path: PathBuf, noun: &'static str, lookup: Lookup<T>) -> Self {
        Self { path, lookup, noun, asked: 0, given: 0, first_without: None }
    }

    /// The item of the next object, which has no id if it could not be read.
    pub fn next(&mut self, id: Option<&str>) -> Result<Option<T>> {
        self.asked += 1;
        let Some(id) = id else { return Ok(None) };
        let item = match &mut self.lookup {
            Lookup::InOrder(count, item) => (self.asked <= *count).then(|| item(self.asked - 1)),
            Lookup::ById(items) => items.claim(id).map_err(|cause| Error::input(self.path.display(), cause))?.cloned(),
        };
        match item {
            Some(_) => self.given += 1,
            None => _ = self.first_without.get_or_insert(id.to_owned()),
        }
        Ok(item)
    }

    pub fn finish(self, monitor: &dyn Monitor) -> Result<()> {
        let Self { noun, asked, given, .. } = self;
        let path = self.path.display();
        if let Lookup::InOrder(count, _) = self.lookup
            && count != asked
        {
            let without = self.first_without.map_or(String::new(), |id| format!(", and none for {id:?}"));
            let fault = Error::input(path, format!("there are {count} {noun}, in order, for {asked} objects{without}"));
            let may_have_header = count == asked + 1 && self.path.is_file();
            let remedy = "if its first line is a header, delete that";
            return Err(if may_have_header { fault.remedied(remedy) } else { fault });
        }
        let Some(id) = self.first_without else { return Ok(()) };
        if given == 0 {
            return Err(Error::input(path, format!("none of its ids is that of an object, such as {id:?}")));
        }
        monitor.warning(&format!("{path} has {noun} for {given} of {asked} objects, and not for {id:?}"));
        Ok(())
    }
}
