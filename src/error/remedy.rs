//! What to do about an error, in words that each front end fits to its own controls.

/// An option or a command that a remedy names. The names are the program's, without dashes in front.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control<'a> {
    /// An option that is on or off, such as `force`.
    Switch(&'a str),
    /// An option that takes a value, such as `measure`.
    Setting(&'a str),
    /// A command, such as `optimize`.
    Command(&'a str),
}

/// What to do about an error.
///
/// ```
/// use vindex::{Control, Error};
/// let remedy = Error::DuplicateId("fish".into()).remedy().unwrap();
/// let as_checkbox = |control: Control<'_>| match control {
///     Control::Switch(name) | Control::Setting(name) | Control::Command(name) => format!("the box {name:?}"),
/// };
/// assert_eq!(remedy.worded(as_checkbox), "use the box \"replace\" to replace that object");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Remedy(
    /// Controls stand in brackets: `[--switch]`, `[--setting=]` and `[command]`. It never holds a user's text.
    pub(super) &'static str,
);

impl Remedy {
    /// The remedy, with each control as `spell` writes it.
    pub fn worded(&self, spell: impl Fn(Control<'_>) -> String) -> String {
        let control = |name: &'static str| match name.strip_prefix("--") {
            Some(option) => option.strip_suffix('=').map_or(Control::Switch(option), Control::Setting),
            None => Control::Command(name),
        };
        let part =
            |(place, part): (usize, &'static str)| if place % 2 == 0 { part.into() } else { spell(control(part)) };
        self.0.split(['[', ']']).enumerate().map(part).collect()
    }
}

/// Spells a control as the crate's method for it is named.
pub(super) fn as_method(control: Control<'_>) -> String {
    let (Control::Switch(name) | Control::Setting(name) | Control::Command(name)) = control;
    format!("`{}`", name.replace('-', "_"))
}
