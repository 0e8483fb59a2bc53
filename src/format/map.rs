//! The only place where files are mapped, and where memory is asked for ahead of its use.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use memmap2::{Mmap, MmapMut, MmapOptions};

use crate::error::{At, Error, Result};

/// Maps the first `length` bytes of a file, which must have that many.
pub(crate) fn map(path: &Path, length: u64) -> Result<Mmap> {
    let file = File::open(path).at(path)?;
    let found = file.metadata().at(path)?.len();
    if found < length {
        return Err(Error::damaged(path, format!("it has {found} bytes of {length}")));
    }
    map_start(&file, length).at(path)
}

/// Maps all of a file.
pub(crate) fn map_file(file: &File) -> io::Result<Mmap> {
    map_start(file, file.metadata()?.len())
}

fn map_start(file: &File, length: u64) -> io::Result<Mmap> {
    // SAFETY: the range exists, and vindex never changes or cuts off bytes that it has published.
    // As with any mapping, another program must not do so while it is in use.
    unsafe { MmapOptions::new().len(length as usize).map(file) }
}

/// Maps `length` zero bytes of a nameless file in `folder`, for writing.
pub(crate) fn scratch_map(folder: &Path, length: u64) -> Result<MmapMut> {
    let space = rustix::fs::statvfs(folder).at(folder)?;
    if length > space.f_bavail.saturating_mul(space.f_frsize) {
        let cause = format!("no space for a matrix of {} MB", length.div_ceil(1_000_000));
        return Err(io::Error::new(io::ErrorKind::StorageFull, cause)).at(folder);
    }
    let mut file = tempfile::tempfile_in(folder).at(folder)?;
    // Real zeros and not a hole: a full disk is then an error here, not a signal later.
    io::copy(&mut io::repeat(0).take(length), &mut io::BufWriter::with_capacity(1 << 20, &mut file)).at(folder)?;
    if file.metadata().at(folder)?.len() < length {
        return Err(io::ErrorKind::StorageFull).at(folder);
    }
    // SAFETY: the file has no name, so nothing but this mapping reaches it.
    unsafe { MmapMut::map_mut(&file) }.at(folder)
}

/// Starts to bring bytes into the cache, where the processor has a way to.
#[inline(always)]
pub(crate) fn prefetch(bytes: &[u8]) {
    const LINE: usize = 64;
    for _byte in bytes.iter().step_by(LINE).chain(bytes.last()) {
        // SAFETY: it is only a hint, and every such processor has it.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(std::ptr::from_ref(_byte).cast());
        }
    }
}

/// Allocates zeros for values that will be read in random order. It asks for huge pages, which make such reads
/// faster. A large list takes no memory or time before it is written to.
pub(crate) fn zeros<T: bytemuck::Zeroable>(count: usize) -> Vec<T> {
    #[cfg_attr(not(target_os = "linux"), expect(unused_mut))]
    let mut list = bytemuck::zeroed_vec::<T>(count);
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = list.as_mut_ptr().cast::<u8>();
        let skipped = start.align_offset(HUGE_PAGE);
        let length = (count * size_of::<T>()).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if length > 0 {
            // SAFETY: the pages are the list's own, and the advice changes none of their bytes.
            unsafe { libc::madvise(start.wrapping_add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
        }
    }
    list
}
