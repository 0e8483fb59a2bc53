//! A model's tensors, by the names that Hugging Face gives them.

use npyz::half::{bf16, f16};
use safetensors::{Dtype, SafeTensors};

use crate::error::Failure;

pub struct Weights<'a>(pub SafeTensors<'a>);

impl Weights<'_> {
    pub fn all(&self, name: &str) -> Result<Vec<f32>, Failure> {
        // A model that has been given a head keeps the rest under its own name.
        let tensor =
            self.0.tensor(name).or_else(|absent| self.0.tensor(&format!("dinov2.{name}")).map_err(|_| absent))?;
        let halves = || tensor.data().as_chunks().0.iter().copied();
        Ok(match tensor.dtype() {
            Dtype::F32 => bytemuck::pod_collect_to_vec(tensor.data()),
            Dtype::F16 => halves().map(|bytes| f16::from_le_bytes(bytes).into()).collect(),
            Dtype::BF16 => halves().map(|bytes| bf16::from_le_bytes(bytes).into()).collect(),
            other => return Err(format!("{name} holds {other:?}").into()),
        })
    }

    pub fn exactly(&self, name: &str, count: usize) -> Result<Vec<f32>, Failure> {
        let values = self.all(name)?;
        if values.len() != count {
            return Err(format!("{name} has {} values for {count}", values.len()).into());
        }
        Ok(values)
    }
}
