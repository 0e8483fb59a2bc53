//! The built-in measures and users' programs, behind one type that is chosen at run time.
//!
//! ```
//! use vindex::{AnyMeasure, Measure};
//! let edit: AnyMeasure = "edit".parse()?;
//! assert_eq!(edit.distance(&"kitten".into(), &"sitting".into()).unwrap(), 3.0);
//! # Ok::<(), vindex::Error>(())
//! ```

mod color;
mod dtw;
mod emd;
mod names;
mod object;
mod program;
mod shape;
mod transport;
mod vector;

pub use color::dominant_colors;
pub use object::{Object, Points, Series};
pub use program::{External, Program};
pub use shape::Shape;

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::Arc;

use rapidfuzz::distance::levenshtein;
use rayon::prelude::*;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::error::Failure;
use crate::format;
use crate::measure::{Batch, Measure, Spec};

/// A built-in measure, a user's [`Program`], or the stand-in for a measure that is not at hand.
///
/// Parse one from a name: `shape`, `color`, `emd`, `emd:grid=8x8`, `emd:cost=FILE`, `dtw`,
/// `dtw:window=5`, `edit`, `l2`, `l1` or `cosine`.
#[derive(Clone)]
pub struct AnyMeasure {
    spec: Spec,
    pub(crate) kind: Kind,
}

#[derive(Clone)]
pub(crate) enum Kind {
    Shape,
    Color,
    PointEmd,
    HistogramEmd(Arc<emd::Ground>),
    Dtw(Option<usize>),
    Edit,
    L2,
    L1,
    Cosine,
    Matrix,
    /// `None` where an index records a program and the user has not asked to run it.
    Program(Option<Arc<Program>>),
    /// A function in a Rust or Python program.
    Foreign,
}

impl From<Program> for AnyMeasure {
    fn from(program: Program) -> Self {
        Self { spec: program.spec(), kind: Kind::Program(Some(Arc::new(program))) }
    }
}

impl AnyMeasure {
    /// No measure: objects are [`Object::Nothing`], and bring their distances.
    pub fn matrix() -> Self {
        Self { spec: Spec::matrix(), kind: Kind::Matrix }
    }

    /// The object in the form that this measure stores, or the reason why it cannot take it.
    fn prepare<'a>(&self, object: &'a Object) -> Result<Cow<'a, Object>, Failure> {
        let converted = match (&self.kind, object) {
            (Kind::Shape, Object::Contour(points)) => Object::Shape(Shape::from_contour(points)?),
            (Kind::Dtw(_), Object::Vector(values)) => Object::Series(Series::new(values.clone(), 1)?),
            (Kind::L2 | Kind::L1 | Kind::Cosine, Object::Series(Series { values, channels: 1 })) => {
                Object::Vector(values.clone())
            }
            (Kind::Edit, Object::Text(text)) if !is_nfc(text) => Object::Text(text.nfc().collect()),
            (Kind::Program(_), Object::External(_)) => return Ok(Cow::Borrowed(object)),
            (Kind::Program(_), _) => Object::External(External::record("", object)?),
            _ => return Ok(Cow::Borrowed(object)),
        };
        Ok(Cow::Owned(converted))
    }

    /// Whether a prepared object is sound and of the kind that this measure compares.
    fn check(&self, object: &Object) -> Result<(), Failure> {
        match (&self.kind, object) {
            (Kind::Color, Object::Points(colors)) if colors.dimensions() != 3 => {
                Err("a colour needs 3 coordinates".into())
            }
            (Kind::Color | Kind::PointEmd, Object::Points(points)) => points.check(),
            (Kind::HistogramEmd(ground), Object::Vector(bins)) => {
                object::check_numbers(bins).and_then(|()| ground.check(bins))
            }
            (Kind::Dtw(_), Object::Series(series)) => series.check(),
            (Kind::Cosine, Object::Vector(values)) if values.iter().all(|&value| value == 0.0) => {
                Err("a vector of zeros has no direction for `cosine` to compare".into())
            }
            (Kind::L2 | Kind::L1 | Kind::Cosine, Object::Vector(values)) => object::check_numbers(values),
            (Kind::Shape, Object::Shape(_))
            | (Kind::Edit, Object::Text(_))
            | (Kind::Matrix, Object::Nothing)
            | (Kind::Program(_), Object::External(_))
            | (Kind::Foreign, Object::Opaque(_)) => Ok(()),
            (Kind::Matrix, _) => {
                Err("an index built from a matrix has no measure; give the object's \"distances\"".into())
            }
            (Kind::PointEmd, Object::Vector(_)) => {
                Err("a histogram needs a ground cost: emd:grid=RxC or emd:cost=FILE".into())
            }
            _ => Err(format!("the measure `{}` cannot compare {}", self.spec, object.kind()).into()),
        }
    }

    /// Converts and checks an object, as storing it would.
    pub(crate) fn accept(&self, object: Object) -> Result<Object, Failure> {
        let converted = match self.prepare(&object)? {
            Cow::Owned(converted) => Some(converted),
            Cow::Borrowed(_) => None,
        };
        let object = converted.unwrap_or(object);
        self.check(&object).map(|()| object)
    }

    /// Pairs that are worth handing to another thread.
    fn pairs_per_task(&self) -> usize {
        match self.kind {
            Kind::L2 | Kind::L1 | Kind::Cosine | Kind::Edit => 32,
            Kind::Dtw(_) => 2 * dtw::LANES,
            Kind::Program(_) => 1,
            _ => 4,
        }
    }

    fn measure_some(&self, batch: &Batch<'_, Object>, first: usize, pairs: &[(&Object, &Object)]) -> ControlFlow<()> {
        if let Kind::Dtw(window) = self.kind {
            let series = pairs.iter().map(|pair| match pair {
                (Object::Series(a), Object::Series(b)) => Some((a, b)),
                _ => None,
            });
            if let Some(distances) =
                series.collect::<Option<Vec<_>>>().and_then(|series| dtw::in_lanes(&series, window))
            {
                return (0..pairs.len()).try_for_each(|lane| batch.report(first + lane, Ok(distances[lane])));
            }
        }
        (first..).zip(pairs).try_for_each(|(index, (a, b))| batch.report(index, self.distance(a, b)))
    }
}

impl Measure for AnyMeasure {
    type Object = Object;

    fn spec(&self) -> Spec {
        self.spec.clone()
    }

    fn distance(&self, a: &Object, b: &Object) -> Result<f64, Failure> {
        use Object as O;
        let (a, b) = (self.prepare(a)?, self.prepare(b)?);
        match (&self.kind, &*a, &*b) {
            (Kind::Shape, O::Shape(a), O::Shape(b)) => Ok(a.distance(b)),
            (Kind::Color | Kind::PointEmd, O::Points(a), O::Points(b)) => emd::between_points(a, b),
            (Kind::HistogramEmd(ground), O::Vector(a), O::Vector(b)) => ground.distance(a, b),
            (Kind::Dtw(window), O::Series(a), O::Series(b)) => dtw::distance(a, b, *window),
            (Kind::Edit, O::Text(a), O::Text(b)) => Ok(levenshtein::distance(a.chars(), b.chars()) as f64),
            (Kind::L2, O::Vector(a), O::Vector(b)) => vector::l2(a, b),
            (Kind::L1, O::Vector(a), O::Vector(b)) => vector::l1(a, b),
            (Kind::Cosine, O::Vector(a), O::Vector(b)) => vector::cosine(a, b),
            (Kind::Program(Some(program)), O::External(a), O::External(b)) => program.distance(a, b),
            (Kind::Program(None) | Kind::Foreign | Kind::Matrix, ..) => Err(self.why_unusable().into()),
            _ => Err(format!("the measure `{}` cannot compare {} with {}", self.spec, a.kind(), b.kind()).into()),
        }
    }

    fn distances(&self, batch: &Batch<'_, Object>) {
        let per_task = self.pairs_per_task();
        let tasks = batch.pairs().par_chunks(per_task).enumerate();
        let _ = tasks.try_for_each(|(task, pairs)| {
            let mut groups = (task * per_task..).step_by(dtw::LANES).zip(pairs.chunks(dtw::LANES));
            groups.try_for_each(|(first, pairs)| self.measure_some(batch, first, pairs))
        });
    }

    fn is_quick(&self) -> bool {
        self.spec.built_in
    }

    fn encode(&self, object: &Object) -> Result<Vec<u8>, Failure> {
        let object = self.prepare(object)?;
        self.check(&object)?;
        match &*object {
            Object::Opaque(bytes) => Ok(bytes.clone()),
            object => format::try_encode(object),
        }
    }

    fn decode(&self, bytes: &[u8]) -> Result<Object, Failure> {
        let object = match self.kind {
            Kind::Foreign => Object::Opaque(bytes.to_vec()),
            // What such an index stores is the object's row of the matrix.
            Kind::Matrix => Object::Nothing,
            _ => format::decode(bytes)?,
        };
        // The kernels index by these sizes.
        match &object {
            Object::Series(series) => series.check()?,
            Object::Points(points) => points.check()?,
            _ => {}
        }
        Ok(object)
    }

    fn is_available(&self, object: &Object) -> bool {
        match (&self.kind, object) {
            (Kind::Program(Some(program)), Object::External(object)) => program.can_find(object),
            _ => true,
        }
    }
}
