//! What a built-in measure says of itself. Each has a folder, and one line in `names.rs`.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::object::Object;
use super::program::external::Finder;
use crate::error::Failure;
use crate::files::Stream;
use crate::measure::{Cost, Spec};
use crate::monitor::Monitor;

/// Hands back the distance of the pair at a place in a group.
pub type Report<'a> = &'a dyn Fn(usize, Result<f64, Failure>) -> ControlFlow<()>;

pub(crate) trait Kind: Send + Sync {
    /// The form that this measure stores an object in, if that is not the form it has.
    fn convert(&self, _object: &Object) -> Result<Option<Object>, Failure> {
        Ok(None)
    }

    /// Whether a converted object is sound. One of another kind is a [`Mismatch`].
    fn check(&self, object: &Object) -> Result<(), Failure>;

    fn distance(&self, a: &Object, b: &Object) -> Result<f64, Failure>;

    /// Pairs that are worth handing to another thread.
    fn pairs_per_task(&self) -> usize {
        4
    }

    /// Measures a group, which may not have been converted, side by side. `None` leaves it to be measured pair by pair.
    fn distances(&self, _pairs: &[(&Object, &Object)], _report: Report<'_>) -> Option<ControlFlow<()>> {
        None
    }

    /// See [`Measure::block`](crate::Measure::block). The objects have been converted.
    fn block(&self, _rows: &[&Object], _columns: &[&Object]) -> Option<Vec<f32>> {
        None
    }

    /// See [`Measure::cost`](crate::Measure::cost). The object has been stored. A built-in measure's figures come
    /// from `benches/kernels.rs`. One that takes batches is called through [`against`](Self::against).
    fn cost(&self, _object: &Object) -> Cost {
        Cost::UNKNOWN
    }

    /// See [`Measure::processes`](crate::Measure::processes).
    fn processes(&self) -> usize {
        1
    }

    /// The result for each of `others`. With `both_ways`, each is followed by that of the reverse.
    fn against(&self, a: &Object, others: &[&Object], _both_ways: bool) -> Result<Vec<f64>, Failure> {
        others.iter().map(|b| self.distance(a, b)).collect()
    }

    /// See [`Measure::hint`](crate::Measure::hint). The object has been converted.
    fn hint(&self, _object: &Object) -> Option<Vec<f32>> {
        None
    }

    /// The stored bytes as an object, where they are not those of an [`Object`].
    fn decode(&self, _bytes: &[u8]) -> Option<Object> {
        None
    }

    /// Where objects can be files that lie outside the index.
    fn finder(&self) -> Option<&Finder> {
        None
    }

    /// Why there is nothing to measure with, if this only stands in for a program or a function.
    fn why_absent(&self) -> Option<crate::Error> {
        None
    }

    /// See [`Measure::can_be_called`](crate::Measure::can_be_called).
    fn can_be_called(&self) -> bool {
        self.why_absent().is_none()
    }

    fn reading(&self) -> Reading {
        Reading::Vectors
    }

    /// Whether it takes a model to describe an image, which is slow enough to keep the results at once.
    fn has_model(&self) -> bool {
        false
    }

    /// Has to come before the first image, and not from within parallel work.
    fn load_model(&self, _monitor: &dyn Monitor) -> crate::Result<()> {
        Ok(())
    }

    /// The object for an image, under a measure that reads outlines or colours.
    #[cfg(feature = "images")]
    fn describe_image(&self, _image: image::RgbaImage, _viewing: Viewing) -> Result<Object, Failure> {
        Err(Mismatch.into())
    }

    #[cfg_attr(not(feature = "report"), allow(dead_code))]
    fn picture<'a>(&self, _object: &'a Object) -> Option<Picture<'a>> {
        None
    }
}

/// What a measure takes files for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    /// Rows of numbers, all of one length.
    Vectors,
    /// Rows of numbers of any length.
    Series,
    Texts,
    /// Contours, silhouettes and masks.
    Outlines,
    /// Photos.
    Colors,
    Points,
    /// Files of a kind of its own.
    Own(&'static FileKind),
    /// Whole files and records, which are passed on unparsed.
    External,
    /// Nothing but the distances that records bring.
    Distances,
}

/// A kind of object that has file formats of its own, with an object in each file. This is all that `input` knows of it.
pub(crate) struct FileKind {
    /// What one is called. That is also its field in a record, and the name of its usual measure.
    pub name: &'static str,
    pub plural: &'static str,
    pub extensions: &'static [&'static str],
    /// Whether a file of any name starts as one of these does.
    pub has_signature: fn(&[u8]) -> bool,
    pub read: fn(Stream) -> crate::Result<Object>,
    /// Reads its field of a record.
    pub from_json: fn(&serde_json::Value) -> Result<Object, Failure>,
}

impl PartialEq for FileKind {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// Which side of a silhouette is its background.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Background {
    /// The figure is lighter, as in a mask.
    Dark,
    /// The figure is darker, as on paper.
    Light,
}

/// How an image is to be taken.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "images"), expect(dead_code))]
pub(crate) struct Viewing {
    /// Then an image that surely calls for another measure is a [`Mixture`].
    pub is_guessed: bool,
    pub background: Option<Background>,
}

/// What a page can draw.
#[cfg_attr(not(feature = "report"), allow(dead_code))]
pub(crate) enum Picture<'a> {
    /// A closed line in a square of 0 to 255.
    Outline(&'a [[u8; 2]]),
    /// Values that may be a small square image.
    Values(&'a [f64]),
    /// Steps of this many channels.
    Lines(&'a [f64], usize),
    /// Points of this many coordinates.
    Dots(&'a [f64], usize),
    Text(std::borrow::Cow<'a, str>),
    #[cfg(feature = "report")]
    Shaded(image::RgbaImage),
}

/// An object is of a kind that the measure does not compare.
#[derive(Debug, thiserror::Error)]
#[error("the measure cannot compare such objects")]
pub(crate) struct Mismatch;

/// An image calls for this other measure.
#[derive(Debug, thiserror::Error)]
#[error("the image calls for the measure `{0}`")]
pub(crate) struct Mixture(pub &'static str);

/// A measure's name in parts, as in `dtw:window=5`.
pub struct Name<'a> {
    /// In lower case, as is the key.
    pub family: String,
    pub key: String,
    pub value: &'a str,
    /// `None` if a user has named it.
    pub recorded: Option<Recorded<'a>>,
    pub monitor: &'a dyn Monitor,
}

/// What an index or an export has kept of a measure, beyond its name.
#[derive(Clone, Copy, Default)]
pub struct Recorded<'a> {
    /// The content or the hash of a file that the name refers to.
    pub setup: Option<&'a [u8]>,
    /// Whether it is a metric, where that has been worked out already.
    pub metric: Option<bool>,
    pub similarity: bool,
}

impl Name<'_> {
    pub fn is(&self, family: &str, key: &str) -> bool {
        self.family == family && self.key == key
    }
}

/// The measure that a name stands for; `None` if it is another folder's.
pub type Parsed = Result<Option<(Spec, Arc<dyn Kind>)>, Failure>;

pub fn found(spec: Spec, kind: impl Kind + 'static) -> Parsed {
    Ok(Some((spec, Arc::new(kind))))
}

pub fn whole_number(text: &str) -> Result<usize, Failure> {
    text.trim().parse().map_err(|_| format!("{text:?} is not a whole number").into())
}
