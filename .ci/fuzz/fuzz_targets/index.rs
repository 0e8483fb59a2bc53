//! Changes bytes of the committed index's read files, and reads it. Under the fuzzer every checksum
//! holds, so the changes reach the decoders and the searches behind them.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use vindex::{Index, Mode, Object};

const FILES: [&str; 4] = ["manifest", "generation-1/base-1", "generation-1/tail-1", "generation-1/objects"];

static SOUND: LazyLock<[Vec<u8>; 4]> = LazyLock::new(|| {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/format-1/shapes");
    FILES.map(|name| std::fs::read(fixture.join(name)).unwrap())
});

libfuzzer_sys::fuzz_target!(|changes: &[u8]| {
    let (folder, mut files) = (tempfile::tempdir().unwrap(), SOUND.clone());
    for &[file, low, middle, high, value] in changes.as_chunks().0 {
        let bytes = &mut files[usize::from(file) % FILES.len()];
        let at = u32::from_le_bytes([low, middle, high, 0]) as usize % bytes.len();
        bytes[at] = value;
    }
    std::fs::create_dir(folder.path().join("generation-1")).unwrap();
    FILES.iter().zip(files).for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());

    let Ok(index) = Index::open_stored(folder.path()) else { return };
    let _ = (index.info(), index.get("new-fish"), index.export(std::io::sink()));
    let _ = index.nearest(3).label("key").to_id("shapes/key/01.png");
    for mode in [Mode::Default, Mode::Budget(9), Mode::VantageOnly] {
        let _ = index.nearest(3).mode(mode).to(&Object::Contour(vec![[0.0, 0.0], [4.0, 1.0], [2.0, 3.0]]));
    }
});
