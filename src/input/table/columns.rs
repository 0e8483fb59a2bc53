//! Which columns hold ids, labels and values, by the options and the header.

use super::start::Start;
use crate::error::Failure;
use crate::input::description::{Aside, Role, Sheet};
use crate::table::{Look, Row, id_column, is_remark, is_row_index, label_column};

/// What the options call the column of ids, and the column of labels.
pub type Named = [Option<String>; 2];

/// The column that the user names, by its header or its number from 1. `none` names no column.
pub fn column_named(name: &str, header: Option<&Row>, width: usize) -> Result<Option<usize>, String> {
    let by_number = name.trim().parse::<usize>().ok().filter(|number| (1..=width).contains(number));
    let column = by_number.map(|number| number - 1).or_else(|| header?.column_among(&[name.trim()]));
    if column.is_some() || name.eq_ignore_ascii_case("none") {
        return Ok(column);
    }
    Err(match header {
        Some(header) => format!("there is no column {name:?}; the first are {}", header.first_cells(12)),
        None => format!("there is no column {name:?}; the {width} columns have no names, so give a number from 1"),
    })
}

/// A whole number without the fraction that a numerical program gives it: 3 for `3.0000000e+00`.
pub fn spelled_plainly(cell: &str) -> String {
    match cell.parse::<f64>() {
        Ok(number) if cell.contains('.') && number.fract() == 0.0 && number.abs() < 1e15 => (number as i64).to_string(),
        _ => cell.to_owned(),
    }
}

#[derive(Clone, PartialEq)]
pub struct Columns {
    pub id: Option<usize>,
    pub label: Option<usize>,
    /// Row numbers beside the ids, as pandas and R write them, and named columns of remarks.
    pub others: Vec<usize>,
    /// The columns that make up the object, in the order of its values.
    pub values: Vec<usize>,
}

impl Columns {
    /// Finds the columns of ids and labels as the user has `named` them, or else by a `known` table or the header.
    pub fn of(start: &Start, named: &Named, known: Option<&Sheet>) -> Result<Self, Failure> {
        let header = start.header.as_ref();
        // `Some(None)` means that the user has said `none`.
        let given = |name: Option<&str>| name.map(|name| column_named(name, header, start.width)).transpose();
        let given_id = given(named[0].as_deref())?;
        let given_label = given(named[1].as_deref())?;
        let known_values: std::collections::HashSet<_> =
            known.iter().flat_map(|sheet| sheet.names.iter().flatten()).map(String::as_str).collect();
        let is_free = |column: &usize| {
            ![given_id, given_label].contains(&Some(Some(*column)))
                && header.is_some_and(|header| !known_values.contains(header.cell(*column)))
        };
        let as_known = |role| {
            let aside = known?.asides.iter().find(|aside| aside.role == role)?;
            header?.column_among(&[aside.name.as_deref().filter(|name| !name.is_empty())?])
        };
        let corner = start.has_corner().then_some(0);
        let label =
            given_label.unwrap_or_else(|| as_known(Role::Label).or(header.and_then(label_column)).filter(is_free));
        let id = given_id.unwrap_or_else(|| {
            let candidates = [as_known(Role::Id), header.and_then(id_column), corner];
            candidates.into_iter().flatten().find(|column| is_free(column) && Some(*column) != label)
        });
        let rest = (0..start.width).filter(|&column| ![id, label].contains(&Some(column)));
        let is_index = |column| header.is_some_and(|header| is_row_index(header, &start.rows, column));
        let (others, values) = rest.partition(|&column| {
            Some(column) == corner || is_free(&column) && (is_remark(&start.rows, column) || is_index(column))
        });
        let mut columns = Self { id, label, others, values };
        if columns.values.is_empty() {
            columns.take_texts(start);
        }
        if columns.values.is_empty() && given_id.is_none() {
            columns.values.extend(columns.id.take());
        }
        Ok(columns)
    }

    /// Makes the column `text` the object, or else the columns of text if there are any.
    pub fn take_texts(&mut self, start: &Start) {
        let Some(header) = &start.header else { return };
        let is_text = |&column: &usize| !header.cell(column).is_empty() && is_remark(&start.rows, column);
        let is_object = |column: &usize| header.column_among(&["text"]).map_or(is_text(column), |text| text == *column);
        let (texts, rest): (Vec<_>, _) = self.others.iter().chain(&self.values).copied().partition(is_object);
        if !texts.is_empty() {
            (self.values, self.others) = (texts, rest);
        }
    }

    /// Describes these columns, so that later tables can be read like this one.
    pub fn sheet(&self, start: &Start, may_be_ragged: bool) -> Sheet {
        let roles = self.id.map(|id| (id, Role::Id)).into_iter().chain(self.label.map(|label| (label, Role::Label)));
        let mut asides: Vec<_> = roles.chain(self.others.iter().map(|&column| (column, Role::Other))).collect();
        asides.sort_by_key(|aside| aside.0);
        let aside = |(column, role)| Aside {
            role,
            name: start.header.as_ref().map(|header| header.cell(column).to_owned()),
            after: self.values.partition_point(|&value| value < column),
            look: Look::of(&start.rows, column),
        };
        Sheet {
            names: start.names(&self.values),
            values: (!may_be_ragged || start.is_even()).then_some(self.values.len()),
            asides: asides.into_iter().map(aside).collect(),
            starts_whole: self.values.first().is_some_and(|&first| Look::of(&start.rows, first) == Look::Whole),
            has_comment: start.has_comment,
            ..Sheet::default()
        }
    }
}
