//! Matches the names in a table of labels or hints to objects' ids.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

#[derive(Default)]
pub struct Keyed<T> {
    /// Each key's item, and the object that has claimed it by a part of its id.
    by_key: HashMap<String, (T, Option<String>)>,
    /// The key that each file name, in lower case, stands for, where there is just one.
    by_file_name: HashMap<String, Option<String>>,
}

impl<T> Keyed<T> {
    /// Returns the item that the name had before.
    pub fn insert(&mut self, name: &str, item: T) -> Option<T> {
        let key: String = name.trim_start_matches("./").replace('\\', "/").nfc().collect();
        let before = self.by_key.insert(key.clone(), (item, None));
        if before.is_none() {
            self.by_file_name.entry(file_name(&key).to_lowercase()).and_modify(|key| *key = None).or_insert(Some(key));
        }
        before.map(|(item, _)| item)
    }

    /// Tries the id, its ever shorter endings, a longer path or another letter case, and its stem.
    pub fn claim(&mut self, id: &str) -> Result<Option<&T>, String> {
        let id = &*id.nfc().collect::<String>();
        let endings = std::iter::once(id).chain(id.match_indices('/').map(|(slash, _)| &id[slash + 1..]));
        let ends_with =
            |long: &str, short: &str| format!("/{long}").to_lowercase().ends_with(&format!("/{short}").to_lowercase());
        let same_file_name = self.by_file_name.get(&file_name(id).to_lowercase()).and_then(Option::as_deref);
        let elsewhere = same_file_name.filter(|key| ends_with(key, id) || ends_with(id, key));
        let stem = file_name(id).rsplit_once('.').map(|(stem, _)| stem);
        let mut keys = endings.chain(elsewhere).chain(stem);
        let Some(key) = keys.find(|key| self.by_key.contains_key(*key)) else { return Ok(None) };
        let Some((item, claimant)) = self.by_key.get_mut(key) else { return Ok(None) };
        match claimant.replace(id.to_owned()) {
            Some(other) if other != id => Err(format!("{key:?} could mean {other:?} or {id:?}; give whole ids")),
            _ => Ok(Some(item)),
        }
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
