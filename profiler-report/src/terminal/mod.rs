//! Lays a document out for a terminal. Every line passes through [`Page::line`], so none is too wide,
//! unless it holds a source path that is.

mod fit;
mod table;

use crate::View;
use crate::document::{Block, Document, Style, Text};

/// Prose and rules are hard to read on longer lines.
const WIDEST_PROSE: usize = 120;
const FIELD_LABELS: usize = 10;
const SPARKLINE_LABELS: usize = 14;
const SPARKLINE_PEAKS: usize = 9;

impl Document {
    /// Every line ends with a newline.
    pub(crate) fn text(&self, view: &View) -> String {
        let mut page = Page { view, out: String::new(), legends: Vec::new(), legends_printed: 0 };
        for block in &self.blocks {
            page.block(block);
        }
        page.out
    }
}

struct Page<'a> {
    view: &'a View,
    out: String,
    legends: Vec<&'static str>,
    legends_printed: usize,
}

impl Page<'_> {
    fn block(&mut self, block: &Block) {
        match block {
            Block::Title(text) | Block::Paragraph(text) => self.paragraph(text.clone()),
            Block::Heading(title, caption) => self.heading(title, caption),
            Block::Line(text) => self.line(text.clone()),
            Block::Field(label, text) => {
                self.item(Text::styled(Style::Faint, format!("{label:<FIELD_LABELS$}")), text.clone());
            }
            Block::Bullet(depth, text) => {
                self.item(Text::styled(Style::Warning, "  ".repeat(*depth) + "• "), text.clone());
            }
            Block::Item(marker, text) => self.item(marker.clone(), text.clone()),
            Block::Code(code) => {
                for line in code.lines() {
                    self.item(Text::plain("      "), Text::styled(Style::Accent, line));
                }
            }
            Block::Table(table) => table::write(table, self),
            Block::Sparkline(label, values, format) => self.sparkline(label, values, *format),
            Block::Legend => self.legend(),
        }
    }

    #[inline(never)]
    fn line(&mut self, text: Text) {
        for span in &text.spans {
            if let Some(legend) = span.legend.filter(|legend| !self.legends.contains(legend)) {
                self.legends.push(legend);
            }
        }
        let text = if text.has_whole_span() { text } else { text.fit(self.view.width) };
        text.write(&mut self.out, self.view.color);
        self.out.push('\n');
    }

    fn heading(&mut self, title: &str, caption: &str) {
        if !self.out.is_empty() {
            self.line(Text::default());
        }
        let mut text = Text::styled(Style::Strong, title);
        if !caption.is_empty() {
            text = text.then(Style::Faint, format!(" · {caption}"));
        }
        let rule = self.prose_width().saturating_sub(text.width() + 1);
        if rule > 0 {
            text = text.then(Style::Faint, format!(" {}", "─".repeat(rule)));
        }
        self.line(text);
    }

    fn paragraph(&mut self, text: Text) {
        self.item(Text::default(), text);
    }

    #[inline(never)]
    fn item(&mut self, mut marker: Text, text: Text) {
        let indent = marker.width();
        for line in text.wrap(self.prose_width().saturating_sub(indent)) {
            let start = std::mem::replace(&mut marker, Text::plain(" ".repeat(indent)));
            let is_too_wide = line.has_whole_span() && indent + line.width() > self.view.width;
            self.line(if is_too_wide { line } else { start.join(line) });
        }
    }

    /// Each column shows the peak of the values that fall in it.
    fn sparkline(&mut self, label: &str, values: &[Option<f64>], format: fn(f64) -> String) {
        const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
        let peak = |values: &[Option<f64>]| values.iter().flatten().copied().reduce(f64::max);
        let Some(top) = peak(values) else { return };
        let columns = self.view.width.saturating_sub(SPARKLINE_LABELS + SPARKLINE_PEAKS).max(1);
        let mut bars = String::new();
        for column in values.chunks(values.len().div_ceil(columns)) {
            bars.push(peak(column).map_or(' ', |peak| BARS[((peak / top * 7.0).round() as usize).min(7)]));
        }
        let label = Text::styled(Style::Faint, format!("{label:<SPARKLINE_LABELS$}"));
        self.line(label.then(Style::Accent, bars).then(Style::Plain, format!(" {}", format(top))));
    }

    fn legend(&mut self) {
        const SEPARATOR: &str = "   ";
        let mut line = Text::default();
        for position in self.legends_printed..self.legends.len() {
            let entry = Text::styled(Style::Faint, self.legends[position]);
            if line.width() > 0 && line.width() + entry.width() > self.prose_width() {
                self.paragraph(std::mem::take(&mut line));
            }
            line = line.join(entry).then(Style::Plain, SEPARATOR);
        }
        if line.width() > 0 {
            self.paragraph(line);
        }
        self.legends_printed = self.legends.len();
    }

    fn prose_width(&self) -> usize {
        self.view.width.min(WIDEST_PROSE)
    }
}
