//! Tests of the public API and of the real program, in one binary so that they link once.

mod cli;
mod commit;
mod common;
mod damage;
mod evaluation;
mod images;
mod inputs;
mod matrices;
mod measures;
mod model;
mod programs;
mod recall;
mod search;
mod writers;
