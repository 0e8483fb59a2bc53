//! Puts a page together from its parts in `web/`.

use std::ffi::OsStr;
use std::path::Path;

use serde_json::Value;

use crate::error::{Error, Result};
use crate::files::Replacement;

/// The scripts that both pages start with.
const SCRIPTS: [&str; 3] = [include_str!("web/dom.js"), include_str!("web/pictures.js"), include_str!("web/cards.js")];

/// Users' text reaches a page only as JSON with every `<` escaped, and the scripts set it as text.
pub fn page(title: &str, body: &str, scripts: &[&str], data: &Value) -> String {
    let data = data.to_string().replace('<', "\\u003c");
    let style = include_str!("web/style.css");
    let script = [&SCRIPTS, scripts].concat().join("\n");
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<meta name="color-scheme" content="light dark">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
{body}
<script type="application/json" id="data">{data}</script>
<script>{script}</script>
</body>
</html>
"#
    )
}

/// Prepares to write a page at `path`. It refuses to replace a file that is not a page.
pub(crate) fn page_at(path: &Path) -> Result<Replacement> {
    let is_page = |extension: &OsStr| extension.eq_ignore_ascii_case("html") || extension.eq_ignore_ascii_case("htm");
    if !path.extension().is_some_and(is_page) && path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) {
        let cause = format!("{} is there already and is no .html file", path.display());
        return Err(Error::invalid(cause).remedied("name another output"));
    }
    Replacement::of(path)
}
