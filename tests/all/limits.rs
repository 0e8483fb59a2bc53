//! A small file that expands past a limit is refused, within a limit on memory that its content would break.

use std::io::Write;
use std::process::Command;

use crate::common::*;

const MB: usize = 1 << 20;

/// A gzip file may have many members, so a piece that repeats is compressed once.
fn bomb(head: &[u8], piece: &[u8], megabytes: usize) -> Vec<u8> {
    let zipped = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(vec![], flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    [zipped(head), zipped(&piece.repeat(MB / piece.len())).repeat(megabytes)].concat()
}

fn npy_header(shape: &str) -> Vec<u8> {
    let text = format!("{:<117}\n", format!("{{'descr': '|u1', 'fortran_order': False, 'shape': ({shape}), }}"));
    [b"\x93NUMPY\x01\0", &118u16.to_le_bytes()[..], text.as_bytes()].concat()
}

#[track_caller]
fn assert_refused(sandbox: &Sandbox, line: &str, parts: &[&str]) {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("ulimit -d 1500000; exec \"$0\" --threads 1 {line}"), env!("CARGO_BIN_EXE_vindex")]);
    command.current_dir(sandbox.path("")).env_remove("VINDEX_INDEX");
    assert_mentions(&texts(command.output().unwrap(), 1).1, parts);
}

#[test]
fn an_array_with_too_long_a_row_as_objects_or_as_hints() {
    let sandbox = Sandbox::new();
    sandbox.write("row.npy.gz", bomb(&npy_header("1, 2000000000"), &[1], 2000));
    assert_refused(&sandbox, "build row.npy.gz", &["row.npy.gz", "2000000000 values", "limit"]);
    sandbox.write("one.csv", "1.5,2.5\n");
    assert_refused(&sandbox, "build one.csv --hints row.npy.gz", &["row.npy.gz", "limit"]);

    let mut archive = zip::ZipWriter::new(std::fs::File::create(sandbox.path("row.npz")).unwrap());
    archive.start_file("x.npy", zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(&[npy_header("1, 10000001"), vec![1; 10_000_001]].concat()).unwrap();
    archive.finish().unwrap();
    assert_refused(&sandbox, "build row.npz", &["row.npz, array x", "limit is 10000000"]);
}

#[test]
fn a_sequence_a_quote_or_a_face_that_does_not_end() {
    let sandbox = Sandbox::new();
    let triangle = b"v 0 0 0\nv 1 0 0\nv 0 1 0\n";
    for (name, content, cause) in [
        ("long.fa.gz", bomb(b">a\n", &[&[b'A'; 1023][..], b"\n"].concat(), 1600), "limit"),
        ("quote.csv.gz", bomb(b"a,b\n1,\"", &[&[b'a'; 1023][..], b"\n"].concat(), 2000), "quote"),
        ("face.obj.gz", bomb(&[&triangle[..], b"f"].concat(), b" 1 2 3 1", 2000), "line 4"),
    ] {
        sandbox.write(name, content);
        assert_refused(&sandbox, &format!("build {name}"), &[name, cause]);
    }
}
