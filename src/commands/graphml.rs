//! A graph as GraphML, which Cytoscape, Gephi, igraph and NetworkX read.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use serde_json::Value;

use crate::builtin::AnyMeasure;
use crate::error::Result;
use crate::index::{Answer, Index};

const NAMESPACE: &str = "http://graphml.graphdrawing.org/xmlns";

struct Node {
    id: String,
    /// Its name, its label and the fields of its meta.
    fields: Vec<(String, Value)>,
}

struct Edge {
    /// The places of its ends among the nodes.
    ends: [usize; 2],
    value: Option<f32>,
    rank: usize,
}

pub(super) struct GraphMl {
    nodes: Vec<Node>,
    places: HashMap<String, usize>,
    edges: Vec<Edge>,
    /// Mutual neighbours have one edge with no direction, unless each direction has a value of its own.
    is_directed: bool,
    value_name: &'static str,
}

impl GraphMl {
    pub fn new(index: &Index<AnyMeasure>, is_mutual: bool) -> Result<Self> {
        let snapshot = index.snapshot();
        let mut nodes = vec![];
        for node in snapshot.contents.in_order()? {
            let listing = snapshot.contents.catalog.listing(node)?;
            let mut fields = vec![("name".to_owned(), listing.id.into())];
            fields.extend(listing.label.map(|label| ("label".to_owned(), label.into())));
            let meta = snapshot.objects.details(listing.details)?.meta.map_or(Ok(Value::Null), str::parse);
            flatten("", meta.map_err(|cause| snapshot.objects.fault(listing.descriptor, cause))?, &mut fields);
            nodes.push(Node { id: listing.id.to_owned(), fields });
        }
        Ok(Self {
            places: nodes.iter().enumerate().map(|(place, node)| (node.id.clone(), place)).collect(),
            nodes,
            edges: vec![],
            is_directed: !is_mutual || !index.spec().is_symmetric(),
            value_name: if index.spec().similarity { "similarity" } else { "distance" },
        })
    }

    pub fn add_edges(&mut self, id: &str, answer: &Answer) {
        for (rank, neighbor) in (1..).zip(&answer.neighbors) {
            let ends = [self.places[id], self.places[&neighbor.id]];
            if self.is_directed || ends[0] < ends[1] {
                self.edges.push(Edge { ends, value: neighbor.measured(), rank });
            }
        }
    }

    /// Each field of the nodes, with its key and the narrowest type that holds all its values.
    fn keys(&self) -> BTreeMap<&str, (String, &'static str)> {
        let mut keys = BTreeMap::new();
        for (name, value) in self.nodes.iter().flat_map(|node| &node.fields) {
            let own = match value {
                Value::Bool(_) => "boolean",
                Value::Number(number) if number.is_i64() => "long",
                Value::Number(number) if number.is_f64() => "double",
                _ => "string",
            };
            let key = format!("field{}", keys.len());
            let (_, shared) = keys.entry(name.as_str()).or_insert((key, own));
            *shared = match (*shared, own) {
                (a, b) if a == b => a,
                ("long", "double") | ("double", "long") => "double",
                _ => "string",
            };
        }
        keys
    }

    pub fn write(&self, out: impl Write) -> io::Result<()> {
        let keys = self.keys();
        let mut declared: Vec<_> = keys.iter().map(|(name, (key, kind))| [key, "node", name, kind]).collect();
        declared.push([self.value_name, "edge", self.value_name, "double"]);
        if self.is_directed {
            declared.push(["rank", "edge", "rank", "int"]);
        }
        let mut xml = Writer::new_with_indent(out, ' ', 1);
        xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        xml.create_element("graphml").with_attribute(("xmlns", NAMESPACE)).write_inner_content(|xml| {
            for [key, owner, name, kind] in declared {
                let attributes = [("id", key), ("for", owner), ("attr.name", &in_attribute(name)), ("attr.type", kind)];
                xml.create_element("key").with_attributes(attributes).write_empty()?;
            }
            let direction = if self.is_directed { "directed" } else { "undirected" };
            let graph = xml.create_element("graph").with_attribute(("edgedefault", direction));
            graph.write_inner_content(|xml| self.write_graph(xml, &keys)).map(drop)
        })?;
        writeln!(xml.get_mut())
    }

    fn write_graph(&self, xml: &mut Writer<impl Write>, keys: &BTreeMap<&str, (String, &str)>) -> io::Result<()> {
        let ids: Vec<_> = self.nodes.iter().map(|node| in_attribute(&node.id)).collect();
        for (node, id) in self.nodes.iter().zip(&ids) {
            xml.create_element("node").with_attribute(("id", id.as_str())).write_inner_content(|xml| {
                node.fields.iter().try_for_each(|(name, value)| {
                    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                    write_data(xml, &keys[name.as_str()].0, &text)
                })
            })?;
        }
        for &Edge { ends: [source, target], value, rank } in &self.edges {
            let ends = [("source", ids[source].as_str()), ("target", ids[target].as_str())];
            xml.create_element("edge").with_attributes(ends).write_inner_content(|xml| {
                if let Some(value) = value {
                    write_data(xml, self.value_name, &format!("{value:?}"))?;
                }
                if self.is_directed { write_data(xml, "rank", &rank.to_string()) } else { Ok(()) }
            })?;
        }
        Ok(())
    }
}

fn write_data(xml: &mut Writer<impl Write>, key: &str, text: &str) -> io::Result<()> {
    let text = spelled_out(text, |c| is_forbidden(c) && !matches!(c, '\t' | '\n'));
    xml.create_element("data").with_attribute(("key", key)).write_text_content(BytesText::new(&text)).map(drop)
}

/// Adds the fields of meta under the names that `--where` knows them by. Those that the node has already get a prefix.
fn flatten(path: &str, meta: Value, fields: &mut Vec<(String, Value)>) {
    match meta {
        Value::Null => {}
        Value::Object(members) => {
            for (key, value) in members {
                flatten(&if path.is_empty() { key } else { format!("{path}.{key}") }, value, fields);
            }
        }
        value => {
            let mut name = if path.is_empty() { "meta".to_owned() } else { path.to_owned() };
            while name == "label" || fields.iter().any(|(taken, _)| *taken == name) {
                name.insert_str(0, "meta.");
            }
            fields.push((name, value));
        }
    }
}

/// XML cannot hold these, or changes them when it is read.
fn is_forbidden(c: char) -> bool {
    c < ' ' || matches!(c, '\u{fffe}' | '\u{ffff}')
}

fn in_attribute(text: &str) -> String {
    spelled_out(text, is_forbidden)
}

/// Writes some characters as `\u{..}`.
fn spelled_out(text: &str, is_spelled: impl Fn(char) -> bool) -> String {
    text.chars().map(|c| if is_spelled(c) { c.escape_unicode().to_string() } else { c.to_string() }).collect()
}
