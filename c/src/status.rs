//! Errors as codes and messages. Every function runs in `guarded`, so no panic leaves it.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use engine::{Control, Error, ErrorKind, Result};

use crate::foreign::c_string;

/// How a call has ended. After any but `VINDEX_OK`, the index is as it was.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum vindex_status {
    /// It is done.
    VINDEX_OK = 0,
    /// The system refused a read or a write.
    VINDEX_IO = 1,
    /// An object, its id, its meta or its hint is faulty.
    VINDEX_BAD_INPUT = 2,
    /// An argument or an option is.
    VINDEX_BAD_REQUEST = 3,
    /// An id is not in the index.
    VINDEX_NOT_FOUND = 4,
    /// The folder holds no index, holds one already, or holds one of a later release.
    VINDEX_WRONG_FOLDER = 5,
    /// The index's files are damaged.
    VINDEX_DAMAGED = 6,
    /// The measure failed on a pair.
    VINDEX_MEASURE_FAILED = 7,
    /// The measure is not what the index was built with, or what it was declared to be.
    VINDEX_WRONG_MEASURE = 8,
    /// The progress callback has stopped the work.
    VINDEX_CANCELLED = 9,
    /// A fault in vindex itself.
    VINDEX_INTERNAL = 10,
}

use vindex_status::*;

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Why this thread's last call failed, or "" if it did not. It is valid until the thread's next call that
/// returns a status.
#[unsafe(no_mangle)]
pub extern "C" fn vindex_message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The library's version, such as "0.1.0". It is valid for ever.
#[unsafe(no_mangle)]
pub extern "C" fn vindex_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

pub fn guarded(work: impl FnOnce() -> Result<()>) -> vindex_status {
    let work = || {
        engine::ready_thread();
        work().map_or_else(|error| (status_of(&error), worded(&error)), |()| (VINDEX_OK, String::new()))
    };
    let (status, message) = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        (VINDEX_INTERNAL, format!("a fault in vindex: {}", cause.unwrap_or("it gave no cause")))
    });
    let _ = MESSAGE.try_with(|last| last.replace(c_string(&message)));
    status
}

fn status_of(error: &Error) -> vindex_status {
    match error.kind() {
        ErrorKind::Io => VINDEX_IO,
        ErrorKind::Input => VINDEX_BAD_INPUT,
        ErrorKind::Request => VINDEX_BAD_REQUEST,
        ErrorKind::NotFound => VINDEX_NOT_FOUND,
        ErrorKind::Index => VINDEX_WRONG_FOLDER,
        ErrorKind::Damage => VINDEX_DAMAGED,
        ErrorKind::MeasureFailed => VINDEX_MEASURE_FAILED,
        ErrorKind::MeasureUnfit => VINDEX_WRONG_MEASURE,
        ErrorKind::Cancelled => VINDEX_CANCELLED,
        _ => VINDEX_INTERNAL,
    }
}

fn worded(error: &Error) -> String {
    error.worded(|control| match control {
        Control::Setting("measure-name") => "the measure's `name`".into(),
        Control::Setting("radius" | "at-least") => "`limit`".into(),
        Control::Switch(name) | Control::Setting(name) => format!("`{}`", name.replace('-', "_")),
        Control::Command(name @ ("build" | "insert" | "update" | "remove")) => format!("vindex_{name}()"),
        Control::Command(name) => format!("`vindex {name}`"),
    })
}

#[test]
fn a_panic_becomes_a_status_and_a_message() {
    assert_eq!(guarded(|| panic!("{} went wrong", 7)), VINDEX_INTERNAL);
    assert_eq!(MESSAGE.with_borrow(CString::clone).to_str(), Ok("a fault in vindex: 7 went wrong"));
}
