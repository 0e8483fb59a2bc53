//! Tests of the public API and of the real program, in one binary so that they link once.

mod calls;
mod claims;
mod cli;
mod commit;
mod common;
mod damage;
mod evaluation;
mod formats;
mod hard_queries;
mod images;
mod inputs;
mod ledger;
mod matrices;
mod measures;
mod model;
#[cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]
mod power_loss;
mod programs;
mod recall;
mod search;
mod writers;
