//! The C interface. `vindex.h` is generated from these files, with the rules that `cbindgen.toml`
//! puts at its head; those are also what every `unsafe` here rests on.
#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod answer;
mod entry;
mod foreign;
mod index;
mod measure;
mod progress;
mod status;
