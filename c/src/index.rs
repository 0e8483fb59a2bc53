//! Building, opening, changing and querying.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use engine::commands::{self, Build, Queries, QueryRequest, Relabelling};
use engine::{AnyMeasure, BuildOptions, Error, Existing, Index, Result, Sample, SharedIndex};

use crate::answer::{self, vindex_answer, vindex_query_options};
use crate::entry::{self, vindex_entry};
use crate::foreign::{self, hand_over, items, optional_text, required, text};
use crate::measure::vindex_measure;
use crate::progress::{Watch, vindex_progress};
use crate::status::{guarded, vindex_status};

/// An open index.
pub struct vindex_index {
    shared: SharedIndex<AnyMeasure>,
    needs_callers_thread: bool,
}

impl vindex_index {
    /// Runs a change that measures. Where it can, that has threads of its own, since a query would else wait
    /// for the shared ones behind all of its calls.
    fn change(&self, watch: &Arc<Watch>, work: impl FnOnce(&mut Index<AnyMeasure>) -> Result<()> + Send) -> Result<()> {
        let change = || self.shared.change(watch.clone(), work);
        if self.needs_callers_thread {
            watch.run(true, change)
        } else {
            watch.run(false, || engine::on_own_threads(change))
        }
    }
}

/// The settings of a build, as those of `vindex build`.
#[repr(C)]
pub struct vindex_build_options {
    /// Replaces an index that is there. That stays until the new one is whole.
    pub force: bool,
    /// The number of vantage objects; 16 by default.
    pub vantages: usize,
    /// How they are chosen, such as "maximin"; "sfloo" by default.
    pub strategy: *const c_char,
    /// The objects among which all pairs are measured, to choose from; 300 by default.
    pub sample: usize,
    /// The most calls per object; 200 by default, or about 50 with good hints.
    pub build_budget: usize,
    /// The seed of all random choices.
    pub seed: u64,
    /// Does without hints, those of a built-in measure included.
    pub no_hints: bool,
    /// Stores the objects, and measures nothing but its checks. A query then measures every object.
    pub lazy: bool,
}

impl vindex_build_options {
    unsafe fn read(&self) -> Result<BuildOptions> {
        let given = |number| Some(number).filter(|&number| number > 0);
        let mut options = BuildOptions::default();
        options.p = given(self.vantages);
        options.sample = given(self.sample).map(Sample::Of);
        options.strategy = unsafe { optional_text(self.strategy, "strategy") }?.map(str::parse).transpose()?;
        options.build_budget = if self.lazy { Some(0) } else { given(self.build_budget) };
        options.seed = Some(self.seed);
        options.no_hints = Some(self.no_hints);
        Ok(options)
    }
}

/// Builds an index of `count` entries, which may be none, in the folder `path`. A build that fails or is
/// stopped keeps its calls, and goes on where it was when it is run again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vindex_build(
    path: *const c_char,
    measure: *const vindex_measure,
    entries: *const vindex_entry,
    count: usize,
    options: *const vindex_build_options,
    progress: *const vindex_progress,
) -> vindex_status {
    guarded(|| unsafe {
        let path = foreign::path(path)?;
        let given = required(measure, "measure")?;
        let watch = Watch::new(progress);
        let mut request = Build {
            inputs: Some(entry::inputs(items(entries, count, "entries")?, None, &*watch)),
            measure: Some(given.load(&*watch)?),
            ..Build::default()
        };
        if let Some(options) = options.as_ref() {
            request.options = options.read()?;
            request.force = options.force;
        }
        watch.run(given.needs_callers_thread(), || commands::build(path, request, watch.clone()).map(drop))
    })
}

/// Opens the index in the folder `path`, for `vindex_close` to close. `measure` may be NULL for a built-in one.
/// Another measure than the build's is refused: by its name, and by three known pairs. Those are measured
/// in this call, or else in the first that needs the measure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vindex_open(
    path: *const c_char,
    measure: *const vindex_measure,
    index: *mut *mut vindex_index,
) -> vindex_status {
    guarded(|| unsafe {
        hand_over(index, "index", || {
            let path = foreign::path(path)?;
            let given = measure.as_ref();
            let opened = given.map_or_else(|| Index::open_stored(path), |given| Index::open(path, given.load(&())?))?;
            if opened.measure().require_usable().is_err() {
                let stored = opened.spec();
                return Err(Error::Invalid(format!(
                    "the measure `{stored}` is no built-in one, and `measure` is NULL"
                )));
            }
            let needs_callers_thread = given.is_some_and(vindex_measure::needs_callers_thread);
            Ok(Box::into_raw(Box::new(vindex_index { shared: SharedIndex::new(opened), needs_callers_thread })))
        })
    })
}

/// Closes an index, once no other call is using it. Answers and entries outlive it. NULL is fine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vindex_close(index: *mut vindex_index) {
    drop((!index.is_null()).then(|| unsafe { Box::from_raw(index) }));
}

/// The number of objects; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vindex_count(index: *const vindex_index) -> usize {
    unsafe { index.as_ref() }.map_or(0, |index| index.shared.current().len())
}

/// Moves on to the latest commit. Changes through this handle show at once, and those of others after this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vindex_refresh(index: *const vindex_index) -> vindex_status {
    guarded(|| unsafe { required(index, "index") }?.shared.change(Arc::new(()), |_| Ok(())))
}

/// Adds `count` entries, all or none. An id that is there already is an error, unless `replace` is set.
/// The object then keeps its label and its meta where the new entry has none. `vindex_update` takes them away.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vindex_insert(
    index: *const vindex_index,
    entries: *const vindex_entry,
    count: usize,
    replace: bool,
    progress: *const vindex_progress,
) -> vindex_status {
    guarded(|| unsafe {
        let index = required(index, "index")?;
        let watch = Watch::new(progress);
        let inputs = entry::inputs(items(entries, count, "entries")?, None, &*watch);
        let existing = if replace { Existing::Replace } else { Existing::Refuse };
        let insert = |index: &mut Index<AnyMeasure>| commands::insert(index, inputs, existing).map(drop);
        index.change(&watch, insert)
    })
}

/// Gives the object with this id a new label and new meta as JSON, at no calls. NULL leaves either as it is.
/// The label "" and the meta "null" take them away.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vindex_update(
    index: *const vindex_index,
    id: *const c_char,
    label: *const c_char,
    meta: *const c_char,
) -> vindex_status {
    guarded(|| unsafe {
        let request = Relabelling {
            ids: Some(vec![text(id, "id")?.to_owned()]),
            label: optional_text(label, "label")?.map(str::to_owned),
            meta: optional_text(meta, "meta")?.map(str::to_owned),
            labels: None,
        };
        required(index, "index")?.shared.change(Arc::new(()), |index| commands::update(index, request).map(drop))
    })
}

/// Removes the objects with these `count` ids, all or none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vindex_remove(
    index: *const vindex_index,
    ids: *const *const c_char,
    count: usize,
) -> vindex_status {
    guarded(|| unsafe {
        let ids = items(ids, count, "ids")?.iter().map(|&id| text(id, "ids[]")).collect::<Result<Vec<_>>>()?;
        required(index, "index")?.shared.change(Arc::new(()), |index| index.remove(ids).map(drop))
    })
}

/// Hands `each` the ids and the cause of every pair that has failed and was passed over. The texts are valid while it runs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vindex_failed(
    index: *const vindex_index,
    each: Option<unsafe extern "C" fn(user: *mut c_void, a: *const c_char, b: *const c_char, cause: *const c_char)>,
    user: *mut c_void,
) -> vindex_status {
    guarded(|| unsafe {
        let each = each.ok_or_else(|| foreign::is_null("each"))?;
        for pair in engine::failed(&required(index, "index")?.shared.current())? {
            let [a, b, cause] = [&pair.a, &pair.b, &pair.cause].map(|text| foreign::c_string(text));
            each(user, a.as_ptr(), b.as_ptr(), cause.as_ptr());
        }
        Ok(())
    })
}

/// Measures the failed pairs again. Those that still fail stay recorded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vindex_retry_failed(
    index: *const vindex_index,
    progress: *const vindex_progress,
) -> vindex_status {
    guarded(|| unsafe {
        required(index, "index")?.change(&Watch::new(progress), |index| engine::retry_failed(index).map(drop))
    })
}

/// The entry with this id, for `vindex_entry_free` to free. Its data is aligned for any type, and has a 0 after its
/// end. Of an image or a mesh the index has only a descriptor, which comes as a record, as doubles, or not at all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vindex_get(
    index: *const vindex_index,
    id: *const c_char,
    entry: *mut *mut vindex_entry,
) -> vindex_status {
    guarded(|| unsafe {
        hand_over(entry, "entry", || {
            let index = required(index, "index")?.shared.current();
            let id = text(id, "id")?;
            index.get(id)?.map(entry::handed_out).ok_or_else(|| Error::UnknownId(id.into()))
        })
    })
}

/// The nearest to `query`, for `vindex_answer_free` to free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vindex_query(
    index: *const vindex_index,
    query: *const vindex_entry,
    options: *const vindex_query_options,
    progress: *const vindex_progress,
    answer: *mut *mut vindex_answer,
) -> vindex_status {
    guarded(|| unsafe {
        hand_over(answer, "answer", || {
            let watch = Watch::new(progress);
            let inputs = entry::inputs(std::slice::from_ref(required(query, "query")?), Some("the query"), &*watch);
            ask(index, Queries::One(inputs), options, &watch)
        })
    })
}

/// The nearest to a stored object, which is left out. What the index knows of it costs no calls.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vindex_query_id(
    index: *const vindex_index,
    id: *const c_char,
    options: *const vindex_query_options,
    progress: *const vindex_progress,
    answer: *mut *mut vindex_answer,
) -> vindex_status {
    guarded(|| unsafe {
        hand_over(answer, "answer", || {
            ask(index, Queries::Stored(vec![text(id, "id")?.to_owned()]), options, &Watch::new(progress))
        })
    })
}

/// Answers the one query among `queries`.
unsafe fn ask(
    handle: *const vindex_index,
    queries: Queries<'_>,
    options: *const vindex_query_options,
    watch: &Arc<Watch>,
) -> Result<*mut vindex_answer> {
    let handle = unsafe { required(handle, "index") }?;
    let index = handle.shared.current().monitor(watch.clone());
    let mut search = QueryRequest { queries, ..QueryRequest::default() };
    if let Some(options) = unsafe { options.as_ref() } {
        search.options = unsafe { options.read(index.spec().similarity) }?;
    }
    let mut found = None;
    watch.run(handle.needs_callers_thread, || {
        commands::query(&index, search, |_, answer| {
            found = Some(answer.clone());
            Ok(())
        })
    })?;
    Ok(found.as_ref().map_or(std::ptr::null_mut(), answer::handed_out))
}
