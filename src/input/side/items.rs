//! Hands the items of a file to objects, by id or in order, and sees that they come out even.

use std::path::PathBuf;

use super::keys::Keyed;
use crate::error::{Error, Result};
use crate::monitor::Monitor;

pub enum Rows<T> {
    /// Their number, and the item in each row.
    InOrder(usize, Box<dyn Fn(usize) -> T + Send + Sync>),
    ById(Keyed<T>),
}

impl<T: Clone + Send + Sync + 'static> From<Vec<T>> for Rows<T> {
    fn from(items: Vec<T>) -> Self {
        Self::InOrder(items.len(), Box::new(move |row| items[row].clone()))
    }
}

pub struct Items<T> {
    pub path: PathBuf,
    pub rows: Rows<T>,
    noun: &'static str,
    asked: usize,
    given: usize,
    first_without: Option<String>,
}

impl<T: Clone> Items<T> {
    pub fn new(path: PathBuf, noun: &'static str, rows: Rows<T>) -> Self {
        Self { path, rows, noun, asked: 0, given: 0, first_without: None }
    }

    /// The item of the next object, which has no id if it could not be read.
    pub fn next(&mut self, id: Option<&str>) -> Result<Option<T>> {
        self.asked += 1;
        let Some(id) = id else { return Ok(None) };
        let item = match &mut self.rows {
            Rows::InOrder(count, item) => (self.asked <= *count).then(|| item(self.asked - 1)),
            Rows::ById(items) => items.claim(id).map_err(|cause| Error::input(self.path.display(), cause))?.cloned(),
        };
        match item {
            Some(_) => self.given += 1,
            None => _ = self.first_without.get_or_insert(id.to_owned()),
        }
        Ok(item)
    }

    pub fn finish(self, monitor: &dyn Monitor) -> Result<()> {
        let (path, Self { noun, asked, given, .. }) = (self.path.display(), &self);
        match (&self.rows, &self.first_without) {
            (Rows::InOrder(count, _), without) if count != asked => {
                let without = without.as_ref().map_or(String::new(), |id| format!(", and none for {id:?}"));
                let fault =
                    Error::input(path, format!("there are {count} {noun}, in order, for {asked} objects{without}"));
                Err(if *count == asked + 1 && self.path.is_file() {
                    fault.remedied("if its first line is a header, delete that")
                } else {
                    fault
                })
            }
            (_, Some(id)) if *given == 0 => {
                Err(Error::input(path, format!("none of its ids is that of an object, such as {id:?}")))
            }
            (_, Some(id)) => {
                monitor.warning(&format!("{path} has {noun} for {given} of {asked} objects, and not for {id:?}"));
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
