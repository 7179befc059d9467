//! The output, line by line. Every line passes through here, so none is too wide.

use super::{Style, Text};
use crate::View;

/// Prose and rules are hard to read on longer lines.
const WIDEST_PROSE: usize = 120;

pub(crate) struct Page {
    view: View,
    out: String,
    legends: Vec<&'static str>,
    legends_printed: usize,
}

impl Page {
    pub(crate) fn new(view: &View) -> Self {
        Self { view: view.clone(), out: String::new(), legends: Vec::new(), legends_printed: 0 }
    }

    pub(crate) fn view(&self) -> &View {
        &self.view
    }

    pub(crate) fn line_count(&self) -> usize {
        self.out.lines().count()
    }

    pub(crate) fn finish(self) -> String {
        self.out
    }

    pub(crate) fn line(&mut self, text: Text) {
        for legend in text.legends() {
            if !self.legends.contains(&legend) {
                self.legends.push(legend);
            }
        }
        text.fit(self.view.width).write(&mut self.out, self.view.color);
        self.out.push('\n');
    }

    pub(crate) fn heading(&mut self, title: &str, caption: &str) {
        if !self.out.is_empty() {
            self.line(Text::default());
        }
        let mut text = Text::styled(Style::Strong, title);
        if !caption.is_empty() {
            text = text.then(Style::Faint, format!(" · {caption}"));
        }
        let rule = self.prose_width().saturating_sub(text.width() + 1);
        self.line(
            text.then(Style::Faint, if rule > 0 { format!(" {}", "─".repeat(rule)) } else { String::new() }),
        );
    }

    pub(crate) fn paragraph(&mut self, text: Text) {
        self.item(Text::default(), text);
    }

    /// A paragraph that hangs from its label.
    pub(crate) fn item(&mut self, mut label: Text, text: Text) {
        let indent = label.width();
        for line in text.wrap(self.prose_width().saturating_sub(indent)) {
            let start = std::mem::replace(&mut label, Text::plain(" ".repeat(indent)));
            self.line(start.join(line));
        }
    }

    /// Paragraphs that hang from labels of one width.
    pub(crate) fn labelled(&mut self, lines: Vec<(&str, Text)>) {
        for (label, text) in lines {
            self.item(Text::styled(Style::Faint, format!("{label:<10}")), text);
        }
    }

    /// Says what the short view left out, and how to see it.
    pub(crate) fn cut_notice(&mut self, what: &str) {
        self.paragraph(Text::styled(Style::Faint, format!("{what} PROFILER_FULL=1 shows everything.")));
    }

    /// Explains the marks that have appeared since the last legend.
    pub(crate) fn legend(&mut self) {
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
