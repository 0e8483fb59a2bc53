//! A built-in measure by its name, or the host's callback.

use std::collections::HashMap;
use std::ffi::{c_char, c_int, c_void};
use std::time::Duration;

use engine::commands::{Claims, check_claims};
use engine::measure::{Batch, Cost, Failure};
use engine::{AnyMeasure, Error, Measure, Monitor, Object, Result, Spec};
use rayon::prelude::*;

use crate::foreign::{User, aligned, text};

/// A callback's objects are stored as a Python function's `bytes` are, so that the two can share an index.
pub(crate) const BYTES: u8 = b'B';

/// Compares `a`, which is the query, with `b`. It sets `*result` and returns 0, or returns any other number to
/// fail. The objects are valid during the call, are aligned for any type, and have a 0 after their end.
/// A pair that does not match at all has the result INFINITY, or under `similarity` -INFINITY.
pub type vindex_distance = Option<
    unsafe extern "C" fn(
        user: *mut c_void,
        a: *const c_void,
        a_size: usize,
        b: *const c_void,
        b_size: usize,
        result: *mut f64,
    ) -> c_int,
>;

/// How objects are compared.
#[repr(C)]
pub struct vindex_measure {
    /// With no `distance`, a built-in measure, such as "edit" or "dtw:window=5". Otherwise what the index knows
    /// the callback by. Put a version in it, and change that with the measure.
    pub name: *const c_char,
    /// Gives 0 for the same and more for less alike, or under `similarity` a score.
    pub distance: vindex_distance,
    /// Is passed to it. It has to stay valid until the build returns, or the index is closed.
    pub user: *mut c_void,
    /// It is a metric, which makes exact queries cheap. This and the next two count at a build, which checks them.
    pub metric: bool,
    /// It gives the same both ways, so that one call serves both.
    pub symmetric: bool,
    /// It gives scores of any sign, of which more is nearer.
    pub similarity: bool,
    /// It may run on vindex's threads, on several at once. Otherwise it runs only on threads that call vindex.
    pub concurrent: bool,
    /// About how long a call takes, or 0 if that is long or unknown. Where calls take microseconds, a query saves
    /// time and not calls. It needs `concurrent`.
    pub seconds_per_call: f64,
    /// It also sets `result[1]`, to the result for `b` and `a`. This counts at a build.
    pub both_ways: bool,
    /// How often a call that fails is tried again, with growing pauses.
    pub retries: u32,
    /// A pair that still fails is recorded for `vindex_failed`, and passed over. Otherwise it stops the work.
    pub skip_failed: bool,
    /// The calls to keep under way, each on a thread of its own, if calls mostly wait. It needs `concurrent`.
    pub parallel_calls: usize,
}

impl vindex_measure {
    pub(crate) fn needs_callers_thread(&self) -> bool {
        self.distance.is_some() && !self.concurrent
    }

    fn cost(&self) -> Result<Cost> {
        if self.seconds_per_call == 0.0 {
            return Ok(Cost::UNKNOWN);
        }
        match Duration::try_from_secs_f64(self.seconds_per_call) {
            Ok(call) if self.concurrent => Ok(Cost::of(call)),
            Ok(_) => Err(Error::Invalid("`seconds_per_call` needs `concurrent`".into())),
            Err(cause) => Err(Error::Invalid(format!("`seconds_per_call`: {cause}"))),
        }
    }

    pub(crate) unsafe fn load(&self, monitor: &dyn Monitor) -> Result<AnyMeasure> {
        let name = unsafe { text(self.name, "measure->name") }?;
        let Some(distance) = self.distance else {
            let measure = AnyMeasure::load(name, monitor)?;
            let Self { metric, symmetric, similarity, both_ways, .. } = *self;
            check_claims(Claims { metric, symmetric, similarity, both_ways }, &measure.spec())?;
            return Ok(measure);
        };
        if self.parallel_calls > 1 && !self.concurrent {
            return Err(Error::Invalid("`parallel_calls` needs `concurrent`".into()));
        }
        let mut spec = Spec::new(name).metric(self.metric).symmetric(self.symmetric).similarity(self.similarity);
        spec.both_ways = self.both_ways;
        spec.calling.retries = self.retries;
        spec.calling.skip_failed = self.skip_failed;
        spec.calling.parallel_calls = self.parallel_calls;
        let user = User(self.user);
        let is_concurrent = self.concurrent;
        let call = move |a: &Bytes, b: &Bytes| -> Result<[f64; 2], Failure> {
            // The closure has to capture the whole `User`, since its pointer alone is not `Send`.
            let user = user;
            let mut result = [f64::NAN; 2];
            match unsafe { distance(user.0, a.0.as_ptr().cast(), a.1, b.0.as_ptr().cast(), b.1, result.as_mut_ptr()) } {
                0 => Ok(result),
                code => Err(format!("the callback returned {code}").into()),
            }
        };
        Ok(AnyMeasure::from_spec(&spec)?.run_by(self.cost()?, move |batch| run(batch, is_concurrent, &call)))
    }
}

/// An aligned copy, and its size.
type Bytes = (Vec<u128>, usize);

pub(crate) fn bytes_of(object: &Object) -> Option<&[u8]> {
    if let Object::Opaque(bytes) = object { bytes.strip_prefix(&[BYTES]) } else { None }
}

fn run(
    batch: &Batch<'_, Object>,
    is_concurrent: bool,
    call: &(impl Fn(&Bytes, &Bytes) -> Result<[f64; 2], Failure> + Sync),
) {
    let key = |object: &Object| std::ptr::from_ref(object).addr();
    let mut copies = HashMap::new();
    for object in batch.pairs().iter().flat_map(|&(a, b)| [a, b]) {
        copies.entry(key(object)).or_insert_with(|| bytes_of(object).map(|bytes| (aligned(bytes), bytes.len())));
    }
    let measure = |(number, &(a, b)): (usize, &(&Object, &Object))| match (&copies[&key(a)], &copies[&key(b)]) {
        (Some(a), Some(b)) => {
            let results = call(a, b).inspect(|results| batch.report_reverse(number, results[1]));
            batch.report(number, results.map(|results| results[0]))
        }
        _ => batch.report(number, Err("this index's objects were not stored as bytes".into())),
    };
    let _ = if is_concurrent {
        batch.pairs().par_iter().enumerate().try_for_each(measure)
    } else {
        batch.pairs().iter().enumerate().try_for_each(measure)
    };
}
