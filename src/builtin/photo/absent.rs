//! What stands in for the model without the feature `photo`. An index of photos still opens.

use crate::error::{Error, Result};
use crate::monitor::Monitor;

pub enum Model {}

impl Model {
    pub fn load(_: &str, _: &dyn Monitor) -> Result<(Self, Vec<u8>)> {
        Err(Error::invalid("this vindex was built without its `photo` feature"))
    }

    #[cfg(feature = "images")]
    pub fn embed(&self, _: image::RgbaImage) -> Result<Vec<f64>, crate::error::Failure> {
        match *self {}
    }
}
