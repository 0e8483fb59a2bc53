//! Tables as people save them. Every guess that a table's own content settles is made here: its
//! `dialect`, its `heading`, what each `column` holds, and which is the `time`.

mod column;
mod dialect;
mod heading;
mod number;
mod row;
mod rows;
mod time;

pub(crate) use column::{ClassWatch, Look, are_generic, counts_rows, id_column, is_remark, is_row_index, label_column};
pub(crate) use dialect::Spaces;
pub(crate) use heading::{Header, starts_with_header};
pub(crate) use number::{is_missing, is_number};
pub(crate) use row::Row;
pub(crate) use rows::Table;
pub(crate) use time::{Course, course, rises_evenly, time_column};
