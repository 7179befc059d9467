//! `report.html`: the data as JSON, and a script that draws it. Nothing else is loaded.

mod data;

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use self::data::Data;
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
    "script/view.js",
    "script/grid.js",
    "script/chart.js",
    "script/summary.js",
    "script/findings.js",
    "script/flame.js",
    "script/columns.js",
    "script/details.js",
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

pub(super) fn write(profile: &Redacted, out: &mut dyn Write) -> io::Result<()> {
    let head = include_str!("head.html");
    write!(out, "{head}<style>\n{STYLE}</style>\n<script type=\"application/json\" id=\"data\">")?;
    Data::of(profile).serialize(&mut Serializer::with_formatter(&mut *out, InScript))?;
    write!(out, "</script>\n<script type=\"module\">\n{SCRIPT}</script>\n</html>\n")
}

/// JSON without a `<`, so that no name can end the element around it or open a comment.
struct InScript;

impl Formatter for InScript {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        for (position, part) in fragment.split('<').enumerate() {
            if position > 0 {
                out.write_all(br"\u003c")?;
            }
            out.write_all(part.as_bytes())?;
        }
        Ok(())
    }
}
