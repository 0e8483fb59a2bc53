//! Building, opening, changing and querying.

use std::ffi::c_char;
use std::sync::Arc;

use engine::input::Options;
use engine::{Answer, AnyMeasure, BuildOptions, Builder, Error, Existing, Index, Query, Result, Sample, SharedIndex};

use crate::answer::{self, vindex_answer, vindex_query_options};
use crate::entry::{self, Intake, vindex_entry};
use crate::foreign::{self, hand_over, items, optional_text, required, text};
use crate::measure::vindex_measure;
use crate::progress::{Watch, vindex_progress};
use crate::status::{guarded, vindex_status};

/// An open index.
pub struct vindex_index {
    shared: SharedIndex<AnyMeasure>,
    needs_callers_thread: bool,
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
}

impl vindex_build_options {
    unsafe fn applied(&self, builder: Builder<AnyMeasure>) -> Result<Builder<AnyMeasure>> {
        let (mut options, given) = (BuildOptions::default(), |number| Some(number).filter(|&number| number > 0));
        (options.p, options.sample) = (given(self.vantages), given(self.sample).map(Sample::Of));
        options.strategy = unsafe { optional_text(self.strategy, "strategy") }?.map(str::parse).transpose()?;
        (options.build_budget, options.seed, options.no_hints) =
            (given(self.build_budget), Some(self.seed), Some(self.no_hints));
        Ok(builder.options(options).force(self.force))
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
        let (path, given, watch) = (foreign::path(path)?, required(measure, "measure")?, Watch::new(progress));
        let (entries, measure) = (items(entries, count, "entries")?, given.load(&*watch)?);
        let builder = Builder::new(measure.clone()).monitor(watch.clone());
        let builder = options.as_ref().into_iter().try_fold(builder, |builder, options| options.applied(builder))?;
        watch.run(given.needs_callers_thread(), || {
            builder.try_build(path, Intake::new(&measure, &Options::default(), &*watch)?.all(entries)).map(drop)
        })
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
            let (path, given) = (foreign::path(path)?, measure.as_ref());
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
/// The object then keeps its label and its meta where the new entry has none. To be rid of them, remove it first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vindex_insert(
    index: *const vindex_index,
    entries: *const vindex_entry,
    count: usize,
    replace: bool,
    progress: *const vindex_progress,
) -> vindex_status {
    guarded(|| unsafe {
        let (index, entries, watch) =
            (required(index, "index")?, items(entries, count, "entries")?, Watch::new(progress));
        let insert = |index: &mut Index<AnyMeasure>| {
            let intake = Intake::new(index.measure(), &Options::default().following(index), &*watch)?;
            index.try_insert(intake.all(entries), if replace { Existing::Replace } else { Existing::Refuse }).map(drop)
        };
        watch.run(index.needs_callers_thread, || index.shared.change(watch.clone(), insert))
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
            let (index, id) = (required(index, "index")?.shared.current(), text(id, "id")?);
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
            let given = required(query, "query")?;
            ask(index, options, progress, |index, query, watch| {
                let mut intake = Intake::new(index.measure(), &Options::default().following(index), watch)?;
                query.to_entry(&intake.one(optional_text(given.id, "id")?.unwrap_or("the query"), given)?)
            })
        })
    })
}

/// The same for a stored object, which is left out. What the index knows of it costs no calls.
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
            let id = text(id, "id")?;
            ask(index, options, progress, |_, query, _| query.to_id(id))
        })
    })
}

unsafe fn ask(
    handle: *const vindex_index,
    options: *const vindex_query_options,
    progress: *const vindex_progress,
    search: impl FnOnce(&Index<AnyMeasure>, Query<'_, AnyMeasure>, &Watch) -> Result<Answer> + Send,
) -> Result<*mut vindex_answer> {
    let (handle, watch) = unsafe { (required(handle, "index")?, Watch::new(progress)) };
    let index = handle.shared.current().monitor(watch.clone());
    let options = unsafe { options.as_ref().map(|options| options.read(index.spec().similarity)) };
    let options = options.transpose()?.unwrap_or_default();
    let found = watch.run(handle.needs_callers_thread, || search(&index, index.query(&options)?, &watch))?;
    Ok(answer::handed_out(&found))
}
