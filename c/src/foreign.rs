//! What comes from C, checked as far as a pointer can be, and what is handed to it.

use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use engine::{Error, Result};

pub fn is_null(name: &str) -> Error {
    Error::Invalid(format!("`{name}` is NULL"))
}

pub unsafe fn required<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    unsafe { pointer.as_ref() }.ok_or_else(|| is_null(name))
}

pub unsafe fn items<'a, T>(start: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        Ok(&[])
    } else if start.is_null() {
        Err(is_null(name))
    } else if count > isize::MAX as usize / size_of::<T>() {
        Err(Error::Invalid(format!("`{name}` cannot be so long")))
    } else {
        Ok(unsafe { std::slice::from_raw_parts(start, count) })
    }
}

pub unsafe fn optional_text<'a>(text: *const c_char, name: &str) -> Result<Option<&'a str>> {
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str()).transpose();
    text.map_err(|cause| Error::input(format!("`{name}`"), cause))
}

pub unsafe fn text<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    unsafe { optional_text(text, name) }?.ok_or_else(|| is_null(name))
}

pub unsafe fn path<'a>(path: *const c_char) -> Result<&'a Path> {
    match unsafe { CStr::from_ptr(required(path, "path").map(|_| path)?) }.to_bytes() {
        [] => Err(Error::Invalid("`path` is empty".into())),
        bytes => Ok(OsStr::from_bytes(bytes).as_ref()),
    }
}

/// Sets `*out` to NULL at once, and to what `make` gives if that succeeds.
pub unsafe fn hand_over<T>(out: *mut *mut T, name: &str, make: impl FnOnce() -> Result<*mut T>) -> Result<()> {
    if out.is_null() {
        return Err(is_null(name));
    }
    unsafe { out.write(std::ptr::null_mut()) };
    make().map(|made| unsafe { out.write(made) })
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// The host's own pointer, which is only passed back to it.
#[derive(Clone, Copy)]
pub struct User(pub *mut c_void);

// SAFETY: a callback runs on another thread only where the host has said that it may.
unsafe impl Send for User {}
unsafe impl Sync for User {}

/// A struct for C, and after it whatever its pointers lead to. A pointer to this is one to the struct.
#[repr(C)]
pub struct Owned<T>(T, Keep);

impl<T> Owned<T> {
    pub fn leak(make: impl FnOnce(&mut Keep) -> T) -> *mut T {
        let mut keep = Keep::default();
        Box::into_raw(Box::new(Self(make(&mut keep), keep))).cast()
    }

    pub unsafe fn free(pointer: *mut T) {
        drop((!pointer.is_null()).then(|| unsafe { Box::from_raw(pointer.cast::<Self>()) }));
    }
}

#[derive(Default)]
pub struct Keep(Vec<Box<dyn std::any::Any>>);

impl Keep {
    pub fn items<T: 'static>(&mut self, items: Vec<T>) -> *const T {
        let start = if items.is_empty() { std::ptr::null() } else { items.as_ptr() };
        self.0.push(Box::new(items));
        start
    }

    pub fn text(&mut self, text: Option<&str>) -> *const c_char {
        text.map_or(std::ptr::null(), |text| self.items(c_string(text).into_bytes_with_nul()).cast())
    }
}

/// A copy that is aligned as `malloc`'s memory is, and has a 0 after its end.
pub fn aligned(bytes: &[u8]) -> Vec<u128> {
    let (whole, rest) = bytes.as_chunks();
    let mut last = [0; 16];
    last[..rest.len()].copy_from_slice(rest);
    whole.iter().chain([&last]).copied().map(u128::from_ne_bytes).collect()
}
