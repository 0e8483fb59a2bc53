//! Writes an index as JSON Lines, from which a build makes an equal one.

use std::io::Write;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::handle::Index;
use crate::build::{Declared, Summary};
use crate::builtin::{AnyMeasure, Object};
use crate::error::{At, Result};
use crate::monitor::go_on;
use crate::store::{Contents, export_checksum};

impl Index<AnyMeasure> {
    /// Writes a JSON record per object, in the order of input: its id, label, meta, hint and thumbnail,
    /// its payload or descriptor, where it came from, and the distances that the index knows from it. The first also has
    /// the settings, and what the measure needs beyond its name.
    pub fn export(&self, mut out: impl Write) -> Result<Summary> {
        let spec = self.spec();
        let snapshot = self.snapshot();
        let Contents { graph, catalog, .. } = &snapshot.contents;
        let nodes = snapshot.contents.in_order()?;
        let vantages: Vec<_> = self.live_vantages().collect();
        let operands = self.operands(&[]);
        let ledger = self.known_values(&operands)?;
        self.monitor.stage("exporting", nodes.len() as u64);
        for (place, &node) in nodes.iter().enumerate() {
            go_on(&*self.monitor)?;
            let entry = self.entry(node)?;
            let listing = catalog.listing(node)?;
            let live = ledger.own_row(node)?.into_iter().filter(|other| !graph.removed.contains(other.node));
            let values =
                live.map(|other| Ok((catalog.listing(other.node)?.id, other.value))).collect::<Result<Vec<_>>>()?;
            let meta = entry.meta_json();
            let mut record = Map::new();
            let mut put = |name: &str, value: Option<Value>| record.extend(value.map(|value| (name.to_owned(), value)));
            put("measure", Some(spec.name.as_str().into()));
            put("settings", (place == 0).then(|| self.exported_settings()));
            put("setup", (place == 0 && !spec.setup.is_empty()).then(|| BASE64_STANDARD.encode(&spec.setup).into()));
            put("seal", Some(format!("{:016x}", export_checksum(spec, listing.descriptor.hash, &values)).into()));
            put("provenance", Some(json!(listing.provenance)));
            put("vantage", vantages.iter().position(|&vantage| vantage == node).map(Value::from));
            if let Some(Value::Object(fields)) = entry.object.to_json() {
                fields.into_iter().for_each(|(name, value)| put(&name, Some(value)));
            } else if entry.object != Object::Nothing {
                put("descriptor", Some(BASE64_STANDARD.encode(snapshot.objects.get(listing.descriptor)?).into()));
            }
            put("thumbnail", entry.thumbnail.map(|bytes| BASE64_STANDARD.encode(bytes).into()));
            put("hint", entry.hint.map(|hint| hint.into_iter().map(shortest).collect()));
            let shown = values.into_iter().map(|(id, value)| (id.to_owned(), shortest(spec.values().shown(value))));
            put(if spec.similarity { "similarities" } else { "distances" }, Some(shown.collect::<Map<_, _>>().into()));
            let line = serde_json::to_string(&Line { id: entry.id, label: entry.label, meta, rest: record });
            writeln!(out, "{}", line.at(Path::new("the export"))?).at(Path::new("the export"))?;
            self.monitor.advance(1);
        }
        out.flush().at(Path::new("the export"))?;
        Ok(Summary { objects: nodes.len(), calls: 0 })
    }

    fn exported_settings(&self) -> Value {
        let mut settings = json!(self.state.settings.as_options());
        if !self.spec().is_built_in() || self.spec().lists_only_matches {
            settings["declared"] = json!(Declared::new(self.spec()));
        }
        if let Some(reading) = self.reading() {
            settings["reading"] = reading;
        }
        settings
    }
}

#[derive(Serialize)]
struct Line {
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    meta: Option<Box<RawValue>>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// The shortest decimal that is the same `f32`. JSON has no infinity, so no match is the text `inf` or `-inf`.
fn shortest(value: f32) -> Value {
    if value.is_finite() { json!(value.to_string().parse::<f64>().ok()) } else { value.to_string().into() }
}
