//! A profile full of awkward names.

use profiler_model::profile::*;

use crate::support::*;

/// Names that mean something to a terminal or to one of the export formats.
pub const HOSTILE_NAMES: &[&str] = &[
    "say \"hi\", 'x'",
    "two\nlines\r\n",
    "</script><img src=x>",
    "a|b\\|c",
    "=1+1",
    " @cmd",
    "'quoted",
    "a;b 12",
    "step 7",
    "# title",
    "`tick` ``s",
    "*[x](y)* &amp; \\N\\",
    "\x1b[2J\x07\0\t",
    "\u{202e}層の名前🙂",
];

/// A root, an operation and a scope for each hostile name, which is also in every other field of text.
pub fn hostile() -> Profile {
    let mut all = make!(Profile { format_version: FORMAT_VERSION });
    all.run.program = Some(HOSTILE_NAMES.concat());
    for &name in HOSTILE_NAMES {
        let mut one = profile(&layer(name, name, 100, [op(name, OpCategory::Other, 200, &[&[2]], &[2])]));
        let source = make!(Source { file: name.into(), line: 1 });
        one.layers[0].source = Some(source.clone());
        one.ops[0].pass.signatures[0].inputs[0].dtype = name.into();
        all.layers.append(&mut one.layers);
        all.ops.append(&mut one.ops);
        all.scopes.push(make!(Scope { name: name.into(), pass: timed(500) }));
        all.metrics.push(make!(Metric { name: name.into(), count: 1, sum: Some(1.0) }));
        all.never_ran.push(make!(Function { name: name.into(), source: source }));
        all.notes.push(Note::new(NoteKind::Other, name));
        all.findings.push(make!(Finding {
            path: Some(name.into()),
            severity: Severity::High,
            message: name.into()
        }));
    }
    all
}

/// A hostile name as the formats show it that cannot hold control characters.
pub fn spelled_out(name: &str) -> String {
    let escapes = [
        ("\n", r"\n"),
        ("\r", r"\r"),
        ("\t", r"\t"),
        ("\0", r"\u{0}"),
        ("\x07", r"\u{7}"),
        ("\x1b", r"\u{1b}"),
        ("\u{202e}", r"\u{202e}"),
    ];
    escapes.iter().fold(name.into(), |name: String, (raw, escape)| name.replace(raw, escape))
}
