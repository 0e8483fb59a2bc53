//! Reads a later table as the index's first table was read. Columns are matched by name if they can be. Otherwise
//! the table's width and content show which of the first table's columns of ids, labels and remarks it has.

use std::collections::{HashMap, HashSet};

use super::columns::{Columns, Named};
use super::start::Start;
use crate::builtin::Reading;
use crate::error::{Error, Failure};
use crate::input::description::{Role, Sheet};
use crate::input::rules::Rules;
use crate::table::{Look, are_generic};

/// Where each of the `known` names is among `names`; `None` if names cannot tell, and position has to.
pub fn by_name(known: &[String], names: &[String]) -> Result<Option<Vec<usize>>, Failure> {
    if known == names {
        return Ok(Some((0..names.len()).collect()));
    }
    // Letter case counts only where it tells columns apart.
    let mut places: HashMap<_, Vec<_>> = HashMap::new();
    for (place, name) in names.iter().enumerate() {
        places.entry(name.to_lowercase()).or_default().push(place);
    }
    let place = |name: &String| {
        let alike = places.get_mut(&name.to_lowercase()).filter(|alike| !alike.is_empty()).ok_or(name.clone())?;
        Ok(alike.remove(alike.iter().position(|&place| names[place] == *name).unwrap_or(0)))
    };
    match known.iter().map(place).collect::<Result<_, String>>() {
        Ok(places) => Ok(Some(places)),
        // Names that only count the columns say nothing of what those hold.
        Err(_) if are_generic(known) && are_generic(names) => Ok(None),
        Err(_) if (are_generic(known) || are_generic(names)) && are_disjoint(known, names) => Ok(None),
        Err(name) => {
            let cause = format!("it has no column {name:?}, which the index's objects have");
            Err(Error::invalid(cause).remedied("name the columns as they were named, or pass [--by-position]").into())
        }
    }
}

fn are_disjoint(known: &[String], names: &[String]) -> bool {
    let known: HashSet<_> = known.iter().map(|name| name.to_lowercase()).collect();
    !names.iter().any(|name| known.contains(&name.to_lowercase()))
}

impl Columns {
    /// Puts the values in the known order, and passes over any others. Returns whether names could tell that.
    pub fn match_names(&mut self, start: &Start, known: &Sheet) -> Result<bool, Failure> {
        let may_be_prose = start.has_comment || known.has_comment;
        let (Some(known), Some(names)) = (&known.names, start.names(&self.values)) else { return Ok(false) };
        if may_be_prose && are_disjoint(known, &names) {
            return Ok(false);
        }
        let Some(places) = by_name(known, &names)? else { return Ok(false) };
        let mut rest: Vec<_> = std::mem::take(&mut self.values).into_iter().map(Some).collect();
        self.values = places.into_iter().filter_map(|place| rest[place].take()).collect();
        self.others.extend(rest.into_iter().flatten());
        Ok(true)
    }

    /// Sets aside the columns of ids, labels and remarks that this table has in the same places as the known one.
    /// A role whose column the user has `named`, or that has a column already, is left as it is.
    pub fn match_places(self, start: &Start, known: &Sheet, named: &Named, rules: &Rules) -> Result<Self, Failure> {
        let is_open = |role: Role| match role {
            Role::Id => named[0].is_none() && self.id.is_none(),
            Role::Label => named[1].is_none() && self.label.is_none(),
            Role::Other => self.others.is_empty(),
        };
        let mut open = vec![Role::Id, Role::Label, Role::Other];
        open.retain(|&role| is_open(role) && known.asides.iter().any(|aside| aside.role == role));
        let any_length = rules.is(Reading::Series) || rules.is(Reading::External);
        if open.is_empty() && (any_length || known.values.is_none()) {
            return Ok(self);
        }
        // Every subset of the open roles is tried.
        let subset = |bits: usize| (0..open.len()).filter(move |bit| bits >> bit & 1 == 1).map(|bit| open[bit]);
        let subsets = (0..1 << open.len()).map(|bits| subset(bits).collect::<Vec<_>>());
        let fits: Vec<_> = subsets.filter_map(|roles| self.fit(start, known, &roles, any_length)).collect();
        let mut best: Vec<_> = fits.iter().filter(|fit| fit.has_length && fit.looks_right).collect();
        if best.is_empty() {
            let will_do = |fit: &&Fit| if any_length { fit.looks_right && !fit.keeps_odd_end } else { fit.has_length };
            best = fits.iter().filter(will_do).collect();
        }
        if let [fit, rivals @ ..] = &best[..]
            && rivals.iter().all(|rival| rival.columns.values == fit.columns.values)
            && !(any_length && fit.keeps_odd_end && fit.columns == self)
        {
            return Ok(fit.columns.clone());
        }
        let mut had = known.values.map_or("values".into(), |count| format!("{count} values"));
        had.extend(open.iter().map(|&role| [" and ids", " and labels", " and remarks"][role as usize]));
        let cause = format!("its {} columns are not plainly those of the index's tables, which had {had}", start.width);
        let remedy = "say where ids and labels are with [--id-column=] and [--label-column=], or `none`";
        Err(Error::invalid(cause).remedied(remedy).into())
    }

    /// Reads the table as if it had the known table's columns of these roles. Returns `None` if it cannot have them.
    fn fit(&self, start: &Start, known: &Sheet, roles: &[Role], any_length: bool) -> Option<Fit> {
        let mut columns = self.clone();
        let mut looks_right = true;
        for aside in known.asides.iter().filter(|aside| roles.contains(&aside.role)) {
            let column = (aside.after < columns.values.len()).then(|| columns.values.remove(aside.after))?;
            match Look::of(&start.rows, column) {
                Look::Fractions if aside.look != Look::Fractions => return None,
                look => looks_right &= [aside.look, Look::Text, Look::Empty].contains(&look),
            }
            match aside.role {
                Role::Id => columns.id = Some(column),
                Role::Label => columns.label = Some(column),
                Role::Other => columns.others.push(column),
            }
        }
        let look = |place: usize| columns.values.get(place).map(|&column| Look::of(&start.rows, column));
        let last = columns.values.len().checked_sub(1)?;
        // In one or two rows, a value such as 2.0 is whole by chance.
        let is_odd = |place: usize, beside: usize| {
            let is_by_chance =
                start.rows.len() < 3 && start.rows.iter().any(|row| row.cell(columns.values[place]).contains('.'));
            look(place) == Some(Look::Whole) && look(beside) == Some(Look::Fractions) && !is_by_chance
        };
        let keeps_odd_end = known.asides.iter().any(|aside| match aside.after {
            0 => !known.starts_whole && is_odd(0, 1),
            _ => is_odd(last, last.saturating_sub(1)),
        });
        looks_right &= known.asides.iter().all(|aside| look(aside.after.min(last)) != Some(Look::Text));
        let has_length = known.values == Some(columns.values.len()) && (!any_length || start.is_even());
        Some(Fit { columns, has_length, looks_right, keeps_odd_end })
    }
}

/// One way to read a table.
struct Fit {
    columns: Columns,
    /// Whether it leaves as many values as the known table had.
    has_length: bool,
    /// Whether the columns that it sets aside look as the known table's did, and the values beside them are not text.
    looks_right: bool,
    /// Whether it leaves a whole number beside fractions among the values, where the known table had another column.
    keeps_odd_end: bool,
}
