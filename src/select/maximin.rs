//! MAXIMIN (Vleugels and Veltkamp, 2002): each next object is the farthest from all chosen.

use crate::matrix::Matrix;

pub(super) fn choose(matrix: &Matrix, p: usize, first: usize) -> Vec<usize> {
    let mut chosen = vec![first];
    let mut gaps = vec![f32::INFINITY; matrix.len()];
    while chosen.len() < p {
        let last = chosen[chosen.len() - 1];
        gaps.iter_mut().zip(matrix.row(last)).for_each(|(gap, &distance)| *gap = gap.min(distance));
        gaps[last] = -1.0;
        chosen.push((0..gaps.len()).fold(0, |farthest, row| if gaps[row] > gaps[farthest] { row } else { farthest }));
    }
    chosen
}
