//! The report on an index.

use std::collections::BTreeSet;
use std::path::Path;

use rayon::prelude::*;
use serde_json::json;

use super::cards::{Card, Cards};
use super::map;
use super::page::page;
use crate::builtin::AnyMeasure;
use crate::error::{Error, Result};
use crate::eval::survey::{Survey, Top};
use crate::eval::{Options, Population};
use crate::files::spreadsheet_text;
use crate::index::{Index, Mode};

/// The neighbours that a click on the map shows.
const MOST_SHOWN: usize = 20;
const MOST_DOTS: usize = 10_000;
/// The bytes that all cards may take with their smallest pictures.
const CARDS_BUDGET: usize = 14_000_000;
/// The number of cards from which their mean size is estimated.
const CARDS_TRIED: usize = 32;

const SCRIPTS: [&str; 9] = [
    include_str!("web/charts.js"),
    include_str!("web/markers.js"),
    include_str!("web/selection.js"),
    include_str!("web/map.js"),
    include_str!("web/controls.js"),
    include_str!("web/panels.js"),
    include_str!("web/finder.js"),
    include_str!("web/tables.js"),
    include_str!("web/overview.js"),
];

/// The page of a [`Report`], to be saved in the current folder.
pub fn overview(index: &Index<AnyMeasure>, options: &Options) -> Result<String> {
    Report::new(Path::new("."), index, options).map(|report| report.html)
}

/// A t-SNE map of an index's objects, quality per class, and curves. It works without labels too.
#[non_exhaustive]
pub struct Report {
    /// The page.
    pub html: String,
    /// Rows of `id,x,y,label` for the dots of the map, from 0 to 1 and with y upwards.
    pub map_csv: Vec<u8>,
}

impl Report {
    /// By default it takes fewer calls than the build did. The page is to be saved in `folder`, and links
    /// to the objects' files from there.
    pub fn new(folder: &Path, index: &Index<AnyMeasure>, options: &Options) -> Result<Self> {
        if index.len() < 2 {
            return Err(Error::invalid("a report needs at least two objects"));
        }
        let objects = Population::of(index)?;
        let cards = Cards::new(index, folder);
        let shown = options.k.min(MOST_SHOWN);
        let for_dots = Options { queries: Some(most_dots(index, &objects, &cards, shown)?), ..options.clone() };
        let dots = objects.sample(&for_dots, |_| true)?;
        let operands = index.operands(&[]);
        let ledger = index.readers_ledger(&operands)?;
        let survey = Survey::start(index, &ledger, objects, dots.len(), options)?;
        let truth = &survey.truth;
        let graph = &index.snapshot().contents.graph;
        let objects = &truth.objects;
        let neighbors =
            if survey.has_all_pairs() { map::true_neighbors(truth, &dots) } else { map::linked(graph, truth, &dots)? };
        let finish = || {
            let finished = survey.finish(index, &ledger, &dots, shown, options);
            finished.inspect(|_| index.monitor.stage("drawing the map", 0))
        };
        let (finished, cells) = rayon::join(finish, || map::cells(neighbors, options.seed));
        let (figures, tops) = finished?;
        ledger.check_latest_calls()?;

        let vantages: Vec<_> = index.live_vantages().filter_map(|node| truth.place(node)).collect();
        let listed = dots.iter().chain(tops.iter().flatten().map(|(place, _)| place)).chain(&vantages);
        let listed: Vec<_> = listed.copied().collect::<BTreeSet<_>>().into_iter().collect();
        let number = |place: &usize| listed.partition_point(|other| other < place);
        let card = |&place: &usize| -> Result<Card> {
            let mut card = cards.of(&index.entry(objects.nodes[place])?, listed.len());
            card.label = None;
            card.class = objects.classes[place];
            Ok(card)
        };
        let dot = |((place, at), top): ((&usize, &[u16; 2]), &Top)| {
            let values: Vec<_> =
                top.iter().map(|(_, value)| value.map(|value| index.spec().values().shown(value))).collect();
            let neighbors: Vec<_> = top.iter().map(|(place, _)| number(place)).collect();
            json!({ "object": number(place), "at": at, "neighbors": neighbors, "values": values })
        };
        let data = json!({
            "measure": index.spec().public_name(),
            "size": index.len(),
            "k": options.k,
            "mode": mode_name(options.mode),
            "reranked": options.rerank,
            "include_query": options.include_query,
            "has_all_pairs": survey.has_all_pairs(),
            "labels": objects.labels,
            "class_sizes": objects.class_sizes,
            "objects": listed.par_iter().map(card).collect::<Result<Vec<_>>>()?,
            "side": map::SIDE,
            "dots": dots.iter().zip(&cells).zip(&tops).map(dot).collect::<Vec<_>>(),
            "vantages": vantages.iter().map(number).collect::<Vec<_>>(),
            "figures": figures,
        });
        let html = page("vindex report", include_str!("web/overview.html"), &SCRIPTS, &data);
        Ok(Self { html, map_csv: map_csv(index, objects, &dots, &cells)? })
    }
}

/// The number of dots whose cards fit the budget. Each dot may need cards for its neighbours too.
fn most_dots(index: &Index<AnyMeasure>, objects: &Population, cards: &Cards<'_>, shown: usize) -> Result<usize> {
    let bytes = |&node: &u32| Ok(json!(cards.of(&index.entry(node)?, usize::MAX)).to_string().len());
    let tried =
        objects.nodes.par_iter().step_by(objects.len().div_ceil(CARDS_TRIED)).map(bytes).collect::<Result<Vec<_>>>()?;
    let room = CARDS_BUDGET * tried.len() / tried.iter().sum::<usize>();
    Ok(if objects.len() <= room { MOST_DOTS } else { (room / (1 + shown)).clamp(2, MOST_DOTS) })
}

fn map_csv(index: &Index<AnyMeasure>, objects: &Population, dots: &[usize], cells: &[[u16; 2]]) -> Result<Vec<u8>> {
    let mut csv = csv::Writer::from_writer(vec![]);
    csv.write_record(["id", "x", "y", "label"]).map_err(Error::invalid)?;
    for (&place, cell) in dots.iter().zip(cells) {
        let id = index.snapshot().contents.catalog.listing(objects.nodes[place])?.id;
        let [x, y] = cell.map(|own| f32::from(own) / f32::from(map::SIDE));
        let label = spreadsheet_text(objects.label(place).unwrap_or_default());
        csv.serialize((spreadsheet_text(id), x, y, label)).map_err(Error::invalid)?;
    }
    csv.into_inner().map_err(Error::invalid)
}

fn mode_name(mode: Mode) -> String {
    match mode {
        Mode::Default => "default".into(),
        Mode::Exact => "exact".into(),
        Mode::Recall(recall) => format!("recall {recall}"),
        Mode::Budget(calls) => format!("budget {calls}"),
        Mode::VantageOnly => "vantage only".into(),
    }
}
