//! `report.html`: the data as JSON, and a script that draws it. Nothing else is loaded.

mod data;
mod generation;
mod roofline;
mod twins;

use std::io::{self, Write};

use crate::json;
use crate::redact::Redacted;

/// The scripts share one scope, so each comes after those that it uses while loading.
macro_rules! files {
    ($($file:literal),* $(,)?) => { concat!($(include_str!($file)),*) };
}

const STYLE: &str = files![
    "style/theme.css",
    "style/controls.css",
    "style/cards.css",
    "style/summary.css",
    "style/grid.css",
    "style/charts.css"
];

const SCRIPT: &str = files![
    "script/units.js",
    "script/dom.js",
    "script/search.js",
    "script/view.js",
    "script/address.js",
    "script/grid.js",
    "script/chart.js",
    "script/generation.js",
    "script/summary.js",
    "script/findings.js",
    "script/frames.js",
    "script/flame.js",
    "script/columns.js",
    "script/details.js",
    "script/tree.js",
    "script/links.js",
    "script/layers.js",
    "script/operations.js",
    "script/roofline.js",
    "script/latency.js",
    "script/steps.js",
    "script/heap.js",
    "script/timelines.js",
    "script/gradients.js",
    "script/ranks.js",
    "script/notes.js",
    "script/main.js",
];

pub(crate) fn write(profile: &Redacted, out: &mut dyn Write) -> io::Result<()> {
    let head = include_str!("head.html");
    write!(out, "{head}<style>\n{STYLE}</style>\n<script type=\"application/json\" id=\"data\">")?;
    json::write(&data::of(profile), &mut InScript(out))?;
    write!(out, "</script>\n<script type=\"module\">\n{SCRIPT}</script>\n</html>\n")
}

/// Spells out each `<` of JSON, so that no name can end the element around it or open a comment.
struct InScript<'a>(&'a mut dyn Write);

impl Write for InScript<'_> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        match json.iter().position(|&byte| byte == b'<') {
            Some(0) => self.0.write_all(br"\u003c").map(|()| 1),
            first => self.0.write(&json[..first.unwrap_or(json.len())]),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
