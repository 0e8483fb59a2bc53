//! A surface as its files give it: vertices, and faces that are cut into triangles.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use crate::error::Failure;

/// The limit on faces, and on the triangles that they are cut into. Each may have three vertices of its own.
pub(crate) const MOST_FACES: usize = 50_000_000;
/// The limit on the corners of a face that is not convex, since cutting one takes more than linear time.
const MOST_CORNERS: usize = 5000;
/// A face may overlap itself by this share of its area.
const ROUNDING: f64 = 1e-6;

/// A 3D mesh, for the measure `mesh`. It may have holes, loose parts and faces that point anywhere.
///
/// ```
/// use vindex::{AnyMeasure, Measure, Object, measures::Mesh};
/// let sheet = |width| Mesh::new([[0.0; 3], [width, 0.0, 0.0], [width, 1.0, 0.0], [0.0, 1.0, 0.0]], [[0, 1, 2, 3]]);
/// let [wide, tall, square] = [4.0, 0.25, 1.0].map(|width| Object::Mesh(sheet(width).unwrap()));
/// let mesh: AnyMeasure = "mesh".parse()?;
/// assert!(mesh.distance(&wide, &tall).unwrap() < mesh.distance(&wide, &square).unwrap());
/// # Ok::<(), vindex::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mesh {
    vertices: Vec<[f64; 3]>,
    triangles: Vec<[u32; 3]>,
}

/// Refuses more `parts` than a mesh may have.
pub(crate) fn check_count(count: usize, parts: &str) -> Result<usize, Failure> {
    let most = if parts.starts_with("vert") { 3 * MOST_FACES } else { MOST_FACES };
    if count > most { Err(format!("{count} {parts} are more than the limit of {most}").into()) } else { Ok(count) }
}

impl Mesh {
    /// Each face lists its corners in order, as numbers of vertices from 0.
    pub fn new(
        vertices: impl IntoIterator<Item = [f64; 3]>,
        faces: impl IntoIterator<Item = impl AsRef<[i64]>>,
    ) -> Result<Self, Failure> {
        let mut mesh = Self::default();
        vertices.into_iter().try_for_each(|vertex| mesh.add_vertex(vertex))?;
        for (number, face) in (1u64..).zip(faces) {
            mesh.add_face(face.as_ref()).map_err(|cause| format!("face {number}: {cause}"))?;
        }
        Ok(mesh)
    }

    /// 3D scanners leave vertices that are NaN, so such a vertex is refused only when a face uses it.
    pub(crate) fn add_vertex(&mut self, vertex: [f64; 3]) -> Result<(), Failure> {
        check_count(self.vertices.len() + 1, "vertices").map(|_| self.vertices.push(vertex))
    }

    /// A point or a line adds nothing.
    pub(crate) fn add_face(&mut self, corners: &[i64]) -> Result<(), Failure> {
        for &corner in corners {
            let Some(vertex) = usize::try_from(corner).ok().and_then(|corner| self.vertices.get(corner)) else {
                return Err(format!("there is no vertex {corner} among {}, counted from 0", self.vertices.len()).into());
            };
            if !DVec3::from(*vertex).is_finite() {
                return Err(format!("it has a corner at {vertex:?}").into());
            }
        }
        check_count(self.triangles.len() + corners.len().saturating_sub(2), "triangles")?;
        let at = |corner: usize| DVec3::from(self.vertices[corners[corner] as usize]);
        let fan = || (2..corners.len()).map(|last| [0, last - 1, last]);
        let normals = || fan().map(|[a, b, c]| (at(b) - at(a)).cross(at(c) - at(a)));
        let numbers = |triangle: [usize; 3]| triangle.map(|corner| corners[corner] as u32);
        let whole: DVec3 = normals().sum();
        let fan_overlaps = |normal: &DVec3| normals().any(|own| own.dot(*normal) < -ROUNDING * whole.length());
        let Some(normal) = whole.try_normalize().filter(fan_overlaps) else {
            self.triangles.extend(fan().map(numbers));
            return Ok(());
        };
        if corners.len() > MOST_CORNERS {
            return Err(format!("it is not convex, and has more corners than the limit of {MOST_CORNERS}").into());
        }
        let (across, up) = normal.any_orthonormal_pair();
        let flat = (0..corners.len()).map(|corner| [across, up].map(|axis| axis.dot(at(corner) - at(0))));
        let mut cut = vec![];
        earcut::Earcut::new().earcut(flat, &[], &mut cut);
        self.triangles.extend(cut.as_chunks().0.iter().copied().map(numbers));
        Ok(())
    }

    /// Each triangle's corners.
    pub fn corners(&self) -> impl Iterator<Item = [[f64; 3]; 3]> {
        self.triangles().map(|corners| corners.map(Into::into))
    }

    pub(super) fn triangles(&self) -> impl Iterator<Item = [DVec3; 3]> {
        // A mesh that was deserialised has not been checked.
        let at = |vertex: u32| self.vertices.get(vertex as usize).map_or(DVec3::NAN, |&vertex| vertex.into());
        self.triangles.iter().map(move |triangle| triangle.map(at))
    }

    pub(crate) fn to_json(&self) -> serde_json::Value {
        serde_json::json!({ "vertices": self.vertices, "faces": self.triangles })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_triangles_of_a_face_cover_it_once() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for count in 4..40 {
            let corner =
                |i| glam::DVec2::from_angle(i as f64 / count as f64 * std::f64::consts::TAU) * (0.1 + rng.f64());
            let flat: Vec<_> = (0..count).map(corner).collect();
            let shoelace: f64 = (0..count).map(|i| flat[i].perp_dot(flat[(i + 1) % count])).sum();
            let tilted = flat.iter().map(|at| [0.6 * at.x, at.y, 0.8 * at.x + 5.0]);
            let mesh = Mesh::new(tilted, [(0..count as i64).collect::<Vec<_>>()]).unwrap();
            let covered: f64 = mesh.triangles().map(|[a, b, c]| (b - a).cross(c - a).length()).sum();
            assert!((covered - shoelace).abs() < 1e-9);
        }
    }
}
