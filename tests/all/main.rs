//! Tests of the public API and of the real program, in one binary so that they link once.

mod batches;
mod calls;
mod claims;
mod cli;
mod collections;
mod commit;
mod common;
mod damage;
mod deep_images;
mod evaluation;
mod folders;
mod formats;
mod hard_queries;
mod hint_inputs;
mod hints;
mod images;
mod inputs;
mod ledger;
mod matrices;
mod measures;
mod meshes;
mod model;
mod photos;
#[cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]
mod power_loss;
mod processes;
mod programs;
mod recall;
mod reports;
mod rerank;
mod scores;
mod search;
mod sequences;
mod sync;
mod tables;
mod writers;
