//! A small neural net, and its training. Searches and rounds rate their candidates with one.

mod fit;
mod layers;

pub(crate) use fit::{Example, fit, refit};
pub(crate) use layers::{HIDDEN, Net};
