//! What a search can see of its own state, which is all that a rule for stopping may go by.

pub const SIGNS: usize = 17;

/// Ratios and counts are logarithms.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Signs {
    /// The log-odds of the best candidate, and their running mean.
    pub score: f32,
    pub recent_score: f32,
    pub k: f32,
    pub steps_per_neighbor: f32,
    /// See [`Progress::staleness`].
    pub staleness: f32,
    pub idle_steps: f32,
    pub late_share: f32,
    pub recent_luck: f32,
    pub answer: AnswerSigns,
    pub ties: f32,
    pub unmeasured_share: f32,
    /// How much the distances differ around the radius, and the error of the estimate beside that.
    pub spread: f32,
    pub error: f32,
    /// How well a hint has served, by its estimate and by the ranks of the nearest.
    pub hint_error: f32,
    pub hint_lag: f32,
}

/// The signs that depend on the nearest found alone.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct AnswerSigns {
    /// The radius over the typical link of the nearest: high when the query is far from the data,
    /// or its answer lies in several groups.
    pub remoteness: f32,
    /// The gaps of their vantage vectors over the radius.
    pub vector_gap: f32,
    /// The least distance over the radius, and no logarithm.
    pub flatness: f32,
}

impl Signs {
    pub fn values(self) -> [f32; SIGNS] {
        bytemuck::cast(self)
    }
}
