//! Changes labels and meta, which costs no call.

use crate::build::{Entry, Staged, Summary, check_entry};
use crate::error::{Error, Result};
use crate::format;
use crate::index::handle::Index;
use crate::measure::Measure;
use crate::store::{Details, Listing};

/// What changes about one object. The rest stays.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
#[non_exhaustive]
pub struct Update {
    /// The object's id.
    pub id: String,
    /// Its new label; an empty one takes its label away.
    pub label: Option<String>,
    /// Its new meta as JSON; `null` takes its meta away.
    pub meta: Option<String>,
}

impl Update {
    /// One that changes nothing yet.
    pub fn of(id: impl Into<String>) -> Self {
        Self { id: id.into(), ..Self::default() }
    }
}

impl<M: Measure> Index<M> {
    /// Changes the labels and the meta of objects, all or none. It needs no measure.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("index");
    /// # vindex::Builder::new("edit".parse::<vindex::AnyMeasure>()?).build(&path, [vindex::Entry::new("a", "heron".into())])?;
    /// # let mut index = vindex::Index::open_stored(&path)?;
    /// let mut update = vindex::Update::of("a");
    /// update.meta = Some(r#"{"legs": 2}"#.into());
    /// index.update([update])?;
    /// assert_eq!(index.nearest(1).only_where("legs<4".parse()?).to(&"hero".into())?.neighbors[0].id, "a");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn update(&mut self, updates: impl IntoIterator<Item = Update>) -> Result<Summary> {
        self.change(|index, lock| {
            let mut next = index.begin(lock)?;
            let stored = index.snapshot();
            for Update { id, label, meta } in updates {
                let node = index.node(&id)?;
                // An entry without an object has the rules for labels and meta.
                let mut names = Entry { label, ..Entry::new(id, ()) };
                let written = meta.map_or(Ok(()), |meta| names.set_meta_json(&meta));
                written.map_err(|cause| Error::invalid(format!("the meta is no JSON: {cause}")))?;
                check_entry(&names)?;
                let old = next.contents.catalog.listing(node)?;
                let label =
                    names.label.as_deref().map_or(old.label, |label| Some(label).filter(|label| !label.is_empty()));
                let mut listing = Listing { label, ..old };
                if let Some(meta) = names.meta_json() {
                    let thumbnail = stored.objects.details(stored.contents.catalog.listing(node)?.details)?.thumbnail;
                    let details = Details { meta: Some(meta.get()).filter(|meta| *meta != "null"), thumbnail };
                    listing.details = Some(next.writer.append(&format::encode(&details))?);
                }
                if listing != old {
                    next.relist(node, listing.encode());
                }
            }
            if next.has_changes() { index.commit(next, Staged::default(), &[]) } else { Ok(0) }
        })
    }
}
