//! Writes an index as JSON Lines, from which a build makes an equal one.

use std::io::Write;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::choices::Choices;
use super::kept::KeptMatrix;
use super::{Exported, Index, Summary};
use crate::error::{At, Result};
use crate::measures::{AnyMeasure, Object};
use crate::monitor::go_on;

impl Index<AnyMeasure> {
    /// Writes a JSON record per object, in the order of input: its id, label, meta and thumbnail,
    /// its payload or descriptor, and the distances that the index holds from it. The first also has
    /// the settings.
    pub fn export(&self, mut out: impl Write) -> Result<Summary> {
        let (snapshot, spec) = (&*self.snapshot, self.spec());
        let (graph, catalog) = (&snapshot.contents.graph, &snapshot.contents.catalog);
        let nodes = snapshot.contents.in_order()?;
        let vantages: Vec<_> = self.live_vantages().collect();
        let probes = snapshot.probes()?;
        let known = snapshot.known_distances(&probes);
        let kept = KeptMatrix::new(catalog, &snapshot.objects);
        self.monitor.stage("exporting", nodes.len() as u64);
        for (place, &node) in nodes.iter().enumerate() {
            go_on(&*self.monitor)?;
            let entry = self.entry(node)?;
            let mut record = Map::new();
            let mut put = |name: &str, value: Option<Value>| record.extend(value.map(|value| (name.to_owned(), value)));
            put("id", Some(entry.id.into()));
            put("label", entry.label.map(Value::from));
            put("meta", entry.meta);
            put("measure", Some(spec.name.as_str().into()));
            put("settings", (place == 0).then(|| json!(Choices::of(&snapshot.manifest.settings))));
            put("seal", Some(format!("{:016x}", Exported::seal(spec, catalog.card(node)?.descriptor.hash)).into()));
            put("vantage", vantages.iter().position(|&vantage| vantage == node).map(Value::from));
            match entry.object.to_json() {
                Some(Value::Object(fields)) => fields.into_iter().for_each(|(name, value)| put(&name, Some(value))),
                _ if entry.object == Object::Nothing => {}
                _ => put(
                    "descriptor",
                    Some(BASE64_STANDARD.encode(snapshot.objects.get(catalog.card(node)?.descriptor)?).into()),
                ),
            }
            put("thumbnail", entry.thumbnail.map(|bytes| BASE64_STANDARD.encode(bytes).into()));
            let links = if spec.is_matrix() { kept.to_earlier(node)? } else { known(node)? };
            // The shortest decimal that is the same `f32`.
            let number = |distance: f32| json!(distance.to_string().parse::<f64>().ok());
            let live = links.into_iter().filter(|link| !graph.removed.contains(link.node));
            let distances = live.map(|link| Ok((catalog.card(link.node)?.id.to_owned(), number(link.distance))));
            put("distances", Some(distances.collect::<Result<Map<_, _>>>()?.into()));
            writeln!(out, "{}", Value::from(record)).at(Path::new("the export"))?;
            self.monitor.advance(1);
        }
        out.flush().at(Path::new("the export"))?;
        Ok(Summary { objects: nodes.len(), calls: 0 })
    }
}
