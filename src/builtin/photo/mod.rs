//! `photo`: what photos show, as the angle between their class tokens under DINOv2 (Oquab et al., 2023).

#[cfg(feature = "photo")]
mod fetch;
#[cfg_attr(not(feature = "photo"), path = "absent.rs")]
mod model;
#[cfg(feature = "photo")]
mod transformer;
#[cfg(feature = "photo")]
mod weights;

use std::path::Path;
use std::sync::OnceLock;

use super::kind::{Kind, Name, Parsed, Reading, found};
use super::object::Object;
use super::vector::Vectors;
use crate::error::{Error, Failure, Result};
use crate::measure::{Cost, Spec};
use crate::monitor::Monitor;
use model::Model;

const USUAL_MODEL: &str = "facebook/dinov2-small";

pub fn parse(name: &Name<'_>) -> Parsed {
    let source = if name.is("photo", "") {
        USUAL_MODEL.into()
    } else if !name.is("photo", "model") {
        return Ok(None);
    } else if Path::new(name.value.trim()).is_dir() {
        // An index may be opened from anywhere.
        std::path::absolute(name.value.trim())?.display().to_string()
    } else {
        name.value.trim().to_owned()
    };
    // Stored photos are compared without the model, so an index does not load it until it meets a new one.
    let (model, hash) = match name.recorded.and_then(|recorded| recorded.setup) {
        Some(hash) => (OnceLock::new(), hash.to_vec()),
        None => Model::load(&source, name.monitor).map(|(model, hash)| (OnceLock::from(model), hash))?,
    };
    let spec = Spec::built_in(if source == USUAL_MODEL { "photo".into() } else { format!("photo:model={source}") });
    found(Spec { setup: hash.clone(), ..spec.metric(true) }, Photos { source, hash, model })
}

struct Photos {
    /// A folder, or a name at huggingface.co.
    source: String,
    /// Of the weights and their configuration.
    hash: Vec<u8>,
    model: OnceLock<Model>,
}

impl Kind for Photos {
    fn check(&self, object: &Object) -> Result<(), Failure> {
        Vectors::Cosine.check(object)
    }

    fn distance(&self, a: &Object, b: &Object) -> Result<f64, Failure> {
        // Unlike the arc cosine, this is exact for small angles.
        Ok(2.0 * (Vectors::Cosine.distance(a, b)? / 2.0).clamp(0.0, 1.0).sqrt().asin())
    }

    fn cost(&self, object: &Object) -> Cost {
        Vectors::Cosine.cost(object)
    }

    fn pairs_per_task(&self) -> usize {
        32
    }

    fn reading(&self) -> Reading {
        Reading::Colors
    }

    fn has_model(&self) -> bool {
        true
    }

    fn load_model(&self, monitor: &dyn Monitor) -> Result<()> {
        if self.model.get().is_none() {
            let (model, hash) = Model::load(&self.source, monitor)?;
            if hash != self.hash {
                let cause = format!("the weights of {} are not those that the index was built with", self.source);
                let remedy = "name a folder with those, as in [--measure=] photo:model=FOLDER, or [build] again";
                return Err(Error::invalid(cause).remedied(remedy));
            }
            let _ = self.model.set(model);
        }
        Ok(())
    }

    #[cfg(feature = "images")]
    fn describe_image(&self, image: image::RgbaImage, _: super::kind::Viewing) -> Result<Object, Failure> {
        self.model.get().ok_or("the model has not been loaded")?.embed(image).map(Object::Vector)
    }
}
