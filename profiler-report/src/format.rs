use crate::choice::choice;

choice! {
    /// A format for [`Report::export`](crate::Report::export).
    pub enum Format: "format" {
        /// `json`: the whole profile, as `profile.json` holds it.
        Json = "json",
        /// `msgpack`: the same fields in MessagePack. It needs the `msgpack` feature.
        MessagePack = "msgpack" | "messagepack",
        /// `csv`: one table of layers, operations and scopes.
        Csv = "csv",
        /// `markdown`: the summary and tables, for a pull request or a wiki.
        Markdown = "markdown" | "md",
        /// `html`: one page that works offline, as a run's `report.html`.
        Html = "html",
        /// `folded`: stacks with their self time in nanoseconds, for flame graph tools.
        Folded = "folded",
        /// `dot`: the call graph, for Graphviz.
        Dot = "dot",
        /// `pprof`: gzipped protobuf for `go tool pprof`. It needs the `pprof` feature.
        Pprof = "pprof",
        /// `prometheus`: the text exposition format.
        Prometheus = "prometheus" | "prom",
        /// `trace`: single calls, for Perfetto. The run must have been recorded with `PROFILER_TRACE=1`.
        Trace = "trace" | "perfetto",
    }
}

impl Format {
    /// The usual end of such a file's name, without the first dot.
    pub const fn extension(self) -> &'static str {
        match self {
            Self::Markdown => "md",
            Self::Pprof => "pb.gz",
            Self::Prometheus => "prom",
            Self::Trace => "trace.json",
            _ => self.name(),
        }
    }

    /// Whether the output is bytes that a terminal cannot show. The rest is UTF-8.
    pub const fn is_binary(self) -> bool {
        matches!(self, Self::MessagePack | Self::Pprof)
    }
}
