//! Measured nodes that nothing had linked to. They speak for groups too large for links.

/// The columns by which nodes are compared.
const COLUMNS: usize = 16;
/// Each is compared with every candidate.
const MOST: usize = 128;

/// The start of a vector, in the search's unit.
pub(super) type Place = [f32; COLUMNS];

/// The landmark whose place is most like a node's.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Lookalike {
    /// The mean of the squared gaps between the two places.
    pub squared_gap: f32,
    pub distance: f32,
}

impl Lookalike {
    pub const NONE: Self = Self { squared_gap: 1e12, distance: 0.0 };

    #[inline(always)]
    pub fn new(landmark: &Place, distance: f32, place: &Place) -> Self {
        // Summed by halves, which the compiler does in lanes.
        let terms: Place = std::array::from_fn(|column| (landmark[column] - place[column]).powi(2));
        let quarters: [f32; 4] = std::array::from_fn(|i| (terms[i] + terms[i + 8]) + (terms[i + 4] + terms[i + 12]));
        Self { squared_gap: ((quarters[0] + quarters[2]) + (quarters[1] + quarters[3])) / COLUMNS as f32, distance }
    }
}

pub(super) struct Landmarks {
    /// For each column, what turns it into the search's unit; 0 for one that cannot be used.
    per_unit: Place,
    all: Vec<(Place, f32)>,
}

impl Landmarks {
    pub fn new(vantages: &[Option<u32>], per_unit: f32) -> Self {
        let per_unit = std::array::from_fn(|column| vantages.get(column).copied().flatten().map_or(0.0, |_| per_unit));
        Self { per_unit, all: vec![] }
    }

    #[inline(always)]
    pub fn place(&self, vector: &[f32]) -> Place {
        let whole = vector.first_chunk().copied();
        let whole: Place = whole.unwrap_or_else(|| std::array::from_fn(|i| vector.get(i).copied().unwrap_or(0.0)));
        std::array::from_fn(|column| whole[column] * self.per_unit[column])
    }

    /// Returns whether there was room.
    pub fn add(&mut self, place: Place, distance: f32) -> bool {
        (self.all.len() < MOST).then(|| self.all.push((place, distance))).is_some()
    }

    #[inline(always)]
    pub fn lookalike(&self, place: &Place) -> Lookalike {
        let all = self.all.iter().map(|(landmark, distance)| Lookalike::new(landmark, *distance, place));
        all.fold(Lookalike::NONE, |best, next| if next.squared_gap < best.squared_gap { next } else { best })
    }
}
