//! From a measure's name, or from what an index recorded, to the measure.

use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use super::emd::Ground;
use super::{AnyMeasure, Kind};
use crate::error::{Error, Failure, Result};
use crate::matrix::Matrix;
use crate::measure::Spec;

const CHOICES: &str = "shape, color, emd, emd:grid=RxC, emd:cost=FILE, dtw, dtw:window=N, edit, l2, l1, cosine";

impl FromStr for AnyMeasure {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, parameter) = text.trim().split_once(':').unwrap_or((text.trim(), ""));
        let (key, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        let wrong = |cause: Failure| Error::invalid(format!("the measure {text:?}: {cause}"));
        let whole = |number: &str| {
            number.trim().parse::<usize>().map_err(|_| wrong(format!("{number:?} is not a whole number").into()))
        };
        let mut name = name.to_ascii_lowercase();
        let mut setup = vec![];
        let kind = match (name.as_str(), key.trim().to_ascii_lowercase().as_str()) {
            ("shape", "") => Kind::Shape,
            ("color", "") => Kind::Color,
            ("emd", "") => Kind::PointEmd,
            ("dtw", "") => Kind::Dtw(None),
            ("edit", "") => Kind::Edit,
            ("l2", "") => Kind::L2,
            ("l1", "") => Kind::L1,
            ("cosine", "") => Kind::Cosine,
            ("dtw", "window") => {
                let window = whole(value)?;
                name = format!("dtw:window={window}");
                Kind::Dtw(Some(window))
            }
            ("emd", "grid") => {
                let sides = value.split(['x', 'X']).map(whole).collect::<Result<Vec<_>>>()?;
                name = format!("emd:grid={}", sides.iter().map(usize::to_string).collect::<Vec<_>>().join("x"));
                Kind::HistogramEmd(Arc::new(Ground::grid(&sides).map_err(wrong)?))
            }
            ("emd", "cost") => {
                let costs: Vec<f32> = Matrix::read(value)?.view().iter().copied().collect();
                name = format!("emd:cost={}", Path::new(value).file_name().unwrap_or_default().display());
                setup = bytemuck::cast_slice(&costs).to_vec();
                Kind::HistogramEmd(Arc::new(Ground::table(costs, None).map_err(wrong)?))
            }
            _ => return Err(Error::invalid(format!("there is no measure {text:?}; choose one of {CHOICES}"))),
        };
        let metric = match &kind {
            Kind::Shape | Kind::Dtw(_) | Kind::Cosine => false,
            Kind::HistogramEmd(ground) => ground.is_metric(),
            _ => true,
        };
        Ok(Self { spec: Spec { setup, ..Spec::built_in(name, metric) }, kind })
    }
}

impl AnyMeasure {
    /// The measure that an index recorded. For a program or a function this is a stand-in, which
    /// reads the index and refuses to measure: a stored command is never run unasked.
    pub fn from_spec(spec: &Spec) -> Result<Self> {
        let kind = if spec.is_matrix() {
            Kind::Matrix
        } else if spec.program.is_some() {
            Kind::Program(None)
        } else if !spec.built_in {
            Kind::Foreign
        } else if spec.name.starts_with("emd:cost") {
            let ground = Ground::table(bytemuck::pod_collect_to_vec(&spec.setup), Some(spec.metric));
            Kind::HistogramEmd(Arc::new(ground.map_err(Error::invalid)?))
        } else {
            spec.name.parse::<Self>()?.kind
        };
        Ok(Self { spec: spec.clone(), kind })
    }

    /// Fails if this is a stand-in for a program or a function, and says how to supply that.
    pub fn require_usable(&self) -> Result<()> {
        match self.kind {
            Kind::Program(None) | Kind::Foreign => Err(Error::Invalid(self.why_unusable())),
            _ => Ok(()),
        }
    }

    pub(super) fn why_unusable(&self) -> String {
        match self.kind {
            Kind::Program(_) => format!(
                "this index measures with the program `{}`, which vindex never runs unasked; give it again \
                 with --measure-cmd or --measure-server, or in $VINDEX_MEASURE_CMD or $VINDEX_MEASURE_SERVER",
                self.spec
            ),
            Kind::Matrix => "an index built from a matrix has no measure".into(),
            _ => format!(
                "this index measures with the function `{}`; open it from the Rust or Python program that has it",
                self.spec
            ),
        }
    }
}
