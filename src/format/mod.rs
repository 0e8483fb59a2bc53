//! What all stored bytes share: the format version, bincode's settings and checksums.
//! `docs/format.md` gives the layouts.

mod column;
mod map;

pub(crate) use column::{CheckedFile, Column, ColumnWriter, Layout};
pub(crate) use map::{map, map_file, prefetch, scratch_map, zeros};

use std::fs::File;
use std::io::Read;
use std::path::Path;

use bincode::Options;
use serde::{Deserialize, Serialize};

use crate::error::Failure;

/// The index format that this release writes, and the newest that it reads.
pub const FORMAT: u32 = 3;

/// The file that makes a folder an index, and how it starts in every format.
pub(crate) const MANIFEST: &str = "manifest";
pub(crate) const MAGIC: &[u8; 8] = b"\x89vindex\n";

pub(crate) fn has_manifest(folder: &Path) -> bool {
    let path = folder.join(MANIFEST);
    let mut magic = [0; MAGIC.len()];
    // Opening a pipe of that name would wait for its writer.
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *MAGIC
}

/// Files that will be mapped are written in aligned pieces of this size. Linux can then cache them
/// in huge pages, which saves a new process most of its page faults.
pub(crate) const WRITE_SIZE: usize = 2 << 20;

#[cfg(target_endian = "big")]
compile_error!("index files are little-endian and are mapped as they are");

pub(crate) fn try_encode<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>, Failure> {
    Ok(bincode::DefaultOptions::new().serialize(value)?)
}

/// Encodes one of the crate's own records.
pub(crate) fn encode<T: Serialize + ?Sized>(value: &T) -> Vec<u8> {
    try_encode(value).expect("plain records always serialise")
}

/// Decodes from a slice, which bounds what a wrong length can make bincode allocate.
pub(crate) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Failure> {
    Ok(bincode::DefaultOptions::new().deserialize(bytes)?)
}

/// The hash that identifies and checks an object's bytes.
pub(crate) fn hash(bytes: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes)
}

/// A random number for a place, for choices that stored data depends on: no later library can change it.
pub(crate) fn lot(place: usize) -> u32 {
    hash(&(place as u64).to_le_bytes()) as u32
}

/// Compares checksums. A fuzzer could never get past one, so there every checksum holds.
pub(crate) fn sums_match<T: PartialEq>(stored: T, computed: T) -> bool {
    cfg!(fuzzing) || stored == computed
}

/// Prefixes `payload` with its length and a checksum of both.
pub(crate) fn frame(payload: &[u8]) -> Vec<u8> {
    let length = (payload.len() as u64).to_le_bytes();
    [&length[..], &frame_checksum(&length, payload), payload].concat()
}

/// Takes one whole frame off the front of `bytes`; `None` if it is cut short or altered.
pub(crate) fn unframe<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, rest) = bytes.split_first_chunk::<8>()?;
    let (checksum, rest) = rest.split_first_chunk::<4>()?;
    let (payload, rest) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
    if !sums_match(*checksum, frame_checksum(length, payload)) {
        return None;
    }
    *bytes = rest;
    Some(payload)
}

fn frame_checksum(length: &[u8], payload: &[u8]) -> [u8; 4] {
    let mut crc = crc32fast::Hasher::new();
    crc.update(length);
    crc.update(payload);
    crc.finalize().to_le_bytes()
}

/// Serialises bytes as one block instead of one by one.
pub(crate) mod bytes {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytes)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        <&[u8]>::deserialize(deserializer).map(<[u8]>::to_vec)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_with_any_byte_changed_or_missing_is_rejected() {
        let whole = frame(b"payload");
        assert_eq!(unframe(&mut &whole[..]), Some(&b"payload"[..]));
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 4;
            assert_eq!(unframe(&mut &changed[..]), None);
            assert_eq!(unframe(&mut &whole[..at]), None);
        }
        assert_eq!(unframe(&mut &[0; 40][..]), None);
    }
}
