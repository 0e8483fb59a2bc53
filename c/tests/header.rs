//! `VINDEX_WRITE_HEADER=1 cargo test --test header` writes the header anew.

#[test]
fn the_header_is_current() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let (config, mut generated) = (cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap(), vec![]);
    let builder = cbindgen::Builder::new().with_config(config).with_src(folder.join("src/lib.rs"));
    builder.generate().unwrap().write(&mut generated);
    if std::env::var_os("VINDEX_WRITE_HEADER").is_some() {
        std::fs::write(folder.join("vindex.h"), &generated).unwrap();
    }
    assert!(std::fs::read(folder.join("vindex.h")).unwrap() == generated, "vindex.h is not what the source gives");
}
