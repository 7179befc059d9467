//! Gzipped `perftools.profiles.Profile`: one sample for each edge of the call graph, and one for each native
//! function below it.

use std::collections::HashMap;
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use profiler_model::profile::{NativeFunction, Pass, Source};
use prost::Message;

use crate::document::printable;
use crate::redact::Redacted;
use crate::rows::{CallEdge, Callee, Frame, Rows};

/// The only mapping. It tells pprof that there is no binary to look symbols up in.
const MAPPING: u64 = 1;

/// A figure that a pass has with children included: its sample type, its unit and how to read it.
type Inclusive = (&'static str, &'static str, fn(&Pass) -> Option<u128>);
const INCLUSIVE: [Inclusive; 2] = [
    ("alloc_space", "bytes", |pass| pass.allocated_bytes.map(u128::from)),
    ("flops", "count", |pass| pass.flops),
];

pub(super) fn write(profile: &Redacted, out: &mut dyn Write) -> io::Result<()> {
    let rows = Rows::of(profile);
    let edges = rows.edges();
    let mut columns = vec![("calls", "count", edges.iter().map(|edge| clamp(edge.calls)).collect())];
    for (name, unit, figure) in INCLUSIVE {
        columns.extend(less_child_layers(&rows, &edges, figure).map(|values| (name, unit, values)));
    }
    columns.push(("time", "nanoseconds", edges.iter().map(|edge| clamp(edge.self_ns)).collect()));
    // The last type is the one that viewers open.
    let samples = profile.cpu_samples.as_ref().filter(|samples| samples.count > 0);
    if samples.is_some() || edges.iter().any(|edge| !edge.functions.is_empty()) {
        columns.push(("cpu", "nanoseconds", vec![0; edges.len()]));
    }

    let mut builder = Builder::default();
    builder.string("");
    for (name, unit, _) in &columns {
        let sample_type = ValueType { r#type: builder.string(name), unit: builder.string(unit) };
        builder.message.sample_type.push(sample_type);
    }
    for (position, edge) in edges.iter().enumerate() {
        let location_id: Vec<_> = rows.stack(edge).into_iter().map(|frame| builder.location(frame)).collect();
        builder.add_functions(edge.functions, &location_id);
        let value = columns.iter().map(|(.., values)| values[position]).collect();
        builder.message.sample.push(Sample { location_id, value });
    }
    if let Some(samples) = samples {
        for (name, functions) in
            [("(ambiguous)", &samples.ambiguous), ("(outside every row)", &samples.outside)]
        {
            let root = builder.location_named(name);
            builder.add_functions(functions, &[root]);
        }
    }
    let filename = builder.string(profile.run.program.as_deref().unwrap_or_default());
    let mut message = builder.message;
    message.mapping.push(Mapping { id: MAPPING, filename, has_functions: true });
    message.duration_nanos = clamp(profile.run.wall_ns);
    if let Some(ended_ms) = profile.run.ended_unix_ms {
        message.time_nanos = clamp(ended_ms.saturating_mul(1_000_000).saturating_sub(profile.run.wall_ns));
    }

    let mut gzip = GzEncoder::new(out, Compression::default());
    gzip.write_all(&message.encode_to_vec())?;
    gzip.try_finish()
}

/// For each edge, what its layer has beyond its child layers. Operations keep no such figures by
/// caller, so theirs stay with the layer. `None` where no layer has the figure.
fn less_child_layers<'a>(
    rows: &Rows<'a>,
    edges: &[CallEdge<'a>],
    figure: fn(&Pass) -> Option<u128>,
) -> Option<Vec<i64>> {
    let inclusive = |edge: &CallEdge| match edge.callee {
        Callee::Layer(layer) => {
            figure(if edge.backward { &layer.backward } else { &layer.forward }.as_ref()?)
        }
        _ => None,
    };
    edges.iter().find_map(inclusive)?;
    let mut in_children: HashMap<_, u128> = HashMap::new();
    for edge in edges {
        if let Some((value, parent)) = inclusive(edge).zip(rows.stack(edge).get(1)) {
            let sum = in_children.entry((parent.row.name(), parent.backward)).or_default();
            *sum = sum.saturating_add(value);
        }
    }
    let own = |edge: &CallEdge<'a>| {
        let children = in_children.get(&(edge.callee.name(), edge.backward)).copied().unwrap_or(0);
        clamp(inclusive(edge).unwrap_or(0).saturating_sub(children))
    };
    Some(edges.iter().map(own).collect())
}

fn clamp(value: impl TryInto<i64>) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}

#[derive(Default)]
struct Builder<'a> {
    message: PprofProfile,
    strings: HashMap<String, i64>,
    /// By the row's address, since hashing a path for each frame of each stack is slow in deep trees.
    locations: HashMap<(*const u8, &'a str), u64>,
    /// Those of native functions, by the index of their name.
    named_locations: HashMap<i64, u64>,
}

impl<'a> Builder<'a> {
    fn string(&mut self, text: &str) -> i64 {
        *self.strings.entry(text.into()).or_insert_with(|| {
            self.message.string_table.push(printable(text.into()));
            clamp(self.message.string_table.len() - 1)
        })
    }

    /// Adds a sample of CPU time, the last type, for each function below `stack`.
    fn add_functions(&mut self, functions: &[NativeFunction], stack: &[u64]) {
        for function in functions {
            let location_id = [&[self.location_named(&function.name)], stack].concat();
            let mut value = vec![0; self.message.sample_type.len() - 1];
            value.push(clamp(function.cpu_ns));
            self.message.sample.push(Sample { location_id, value });
        }
    }

    fn location_named(&mut self, name: &str) -> u64 {
        let name = self.string(name);
        let id = self.named_locations.get(&name).copied().unwrap_or_else(|| self.new_location(name, None));
        self.named_locations.insert(name, id);
        id
    }

    fn location(&mut self, frame: Frame<'a>) -> u64 {
        let key = (frame.row.name().as_ptr(), frame.suffix());
        if let Some(&id) = self.locations.get(&key) {
            return id;
        }
        let source = if let Callee::Layer(layer) = frame.row { layer.source.as_ref() } else { None };
        let name = self.string(&format!("{}{}", frame.row.name(), frame.suffix()));
        let id = self.new_location(name, source);
        self.locations.insert(key, id);
        id
    }

    /// A location and its function share their id.
    fn new_location(&mut self, name: i64, source: Option<&Source>) -> u64 {
        let id = self.message.location.len() as u64 + 1;
        let filename = self.string(source.map_or("", |source| &source.file));
        let line = Line { function_id: id, line: source.map_or(0, |source| source.line.into()) };
        self.message.function.push(Function { id, name, filename });
        self.message.location.push(Location { id, mapping_id: MAPPING, line: vec![line] });
        id
    }
}

/// Declares the fields of `profile.proto` that are written. A name is an index into the string table.
macro_rules! messages {
    ($($message:ident { $($field:ident: $type:ty = [$($encoding:tt)*],)* })*) => {$(
        #[derive(Message)]
        struct $message { $(#[prost($($encoding)*)] $field: $type,)* }
    )*};
}

messages! {
    PprofProfile {
        sample_type: Vec<ValueType> = [message, repeated, tag = "1"],
        sample: Vec<Sample> = [message, repeated, tag = "2"],
        mapping: Vec<Mapping> = [message, repeated, tag = "3"],
        location: Vec<Location> = [message, repeated, tag = "4"],
        function: Vec<Function> = [message, repeated, tag = "5"],
        string_table: Vec<String> = [string, repeated, tag = "6"],
        time_nanos: i64 = [int64, tag = "9"],
        duration_nanos: i64 = [int64, tag = "10"],
    }
    ValueType {
        r#type: i64 = [int64, tag = "1"],
        unit: i64 = [int64, tag = "2"],
    }
    Sample {
        location_id: Vec<u64> = [uint64, repeated, tag = "1"],
        value: Vec<i64> = [int64, repeated, tag = "2"],
    }
    Mapping {
        id: u64 = [uint64, tag = "1"],
        filename: i64 = [int64, tag = "5"],
        has_functions: bool = [bool, tag = "7"],
    }
    Location {
        id: u64 = [uint64, tag = "1"],
        mapping_id: u64 = [uint64, tag = "2"],
        line: Vec<Line> = [message, repeated, tag = "4"],
    }
    Line {
        function_id: u64 = [uint64, tag = "1"],
        line: i64 = [int64, tag = "2"],
    }
    Function {
        id: u64 = [uint64, tag = "1"],
        name: i64 = [int64, tag = "2"],
        filename: i64 = [int64, tag = "4"],
    }
}
