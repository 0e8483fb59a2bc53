//! How long a built-in measure's calls take.

/// Rough nanoseconds. Only their proportions to the search's own work matter.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Pace {
    pub(crate) alone: f32,
    pub(crate) in_batch: f32,
}

impl Pace {
    /// Of a measure that gains nothing from a batch.
    pub(crate) fn even(nanoseconds: f32) -> Self {
        Self { alone: nanoseconds, in_batch: nanoseconds }
    }

    pub(crate) fn mean(all: &[Self]) -> Option<Self> {
        let mean = |part: fn(&Self) -> f32| all.iter().map(part).sum::<f32>() / all.len() as f32;
        (!all.is_empty()).then(|| Self { alone: mean(|pace| pace.alone), in_batch: mean(|pace| pace.in_batch) })
    }
}
