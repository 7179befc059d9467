//! Text in a number of columns.

use unicode_width::UnicodeWidthChar;

use crate::document::{Elide, Span, Style, Text};
use crate::slices::{pick, sum};

/// Elision leaves a span this wide, unless the whole text still has to be clipped.
const SHORTEST_ELIDED: usize = 7;

impl Style {
    fn ansi(self) -> Option<&'static str> {
        match self {
            Self::Plain => None,
            Self::Strong => Some("\x1b[1m"),
            Self::Faint => Some("\x1b[2m"),
            Self::Accent => Some("\x1b[36m"),
            Self::Warning => Some("\x1b[33m"),
        }
    }
}

impl Text {
    #[inline(never)]
    pub(super) fn width(&self) -> usize {
        self.spans.iter().map(|span| width(&span.text)).sum()
    }

    pub(super) fn has_whole_span(&self) -> bool {
        self.spans.iter().any(|span| span.is_whole)
    }

    /// Shortens the spans that allow it, then clips the end if that was not enough.
    pub(super) fn fit(mut self, columns: usize) -> Self {
        let mut excess = self.width().saturating_sub(columns);
        if excess == 0 {
            return self;
        }
        // A name is worth more than the last letters of its kind, so those go first, with the colon before them.
        if let Some(kind) = self.spans.iter().position(|span| span.elide == Some(Elide::Kind))
            && excess > width(&self.spans[kind].text).saturating_sub(SHORTEST_ELIDED)
        {
            self.spans.drain(kind.saturating_sub(1)..=kind);
            excess = self.width().saturating_sub(columns);
        }
        for elide in [Elide::Kind, Elide::Start, Elide::Middle] {
            // The longest give way first, so that no name is cut to a stub beside a whole one.
            let widths = pick(&self.spans, |span| (span.elide == Some(elide)).then(|| width(&span.text)));
            let saved = |widest: usize| sum(&widths, |&width| width.saturating_sub(widest) as u64);
            let widest = (SHORTEST_ELIDED..=columns).rfind(|&widest| saved(widest) >= excess as u64);
            let widest = widest.unwrap_or(SHORTEST_ELIDED);
            for span in self.spans.iter_mut().filter(|span| span.elide == Some(elide)) {
                let before = width(&span.text);
                let target = before.saturating_sub(excess).max(widest);
                if target < before {
                    span.text = shorten(&span.text, target, elide);
                    excess = excess.saturating_sub(before - width(&span.text));
                }
            }
        }
        if excess == 0 {
            return self;
        }
        let first_line = self.wrap(columns.saturating_sub(1)).swap_remove(0);
        first_line.then(Style::Plain, "…")
    }

    /// Breaks the text into lines, after spaces where it can, or else after the dots of a path. There is
    /// always one line or more.
    pub(super) fn wrap(self, columns: usize) -> Vec<Self> {
        if self.width() <= columns {
            return vec![self];
        }
        let (mut lines, mut line, mut used) = (Vec::new(), Self::default(), 0);
        for span in &self.spans {
            let piece = |text: String| Span { text, ..*span };
            if span.is_whole {
                if used > 0 && used + width(&span.text) > columns {
                    lines.push(std::mem::take(&mut line));
                    used = 0;
                }
                used += width(&span.text);
                line.spans.push(span.clone());
                continue;
            }
            let mut text = String::new();
            let words = span.text.split_inclusive(' ').flat_map(|word| {
                let is_too_long = width(word.trim_end()) > columns;
                word.split_inclusive(move |character| is_too_long && character == '.')
            });
            for word in words {
                let word_width = width(word.trim_end());
                let mut break_first = word_width <= columns && used + word_width > columns;
                for character in word.chars() {
                    let overflows = used + char_width(character) > columns;
                    if overflows && character == ' ' {
                        continue;
                    }
                    if used > 0 && (break_first || overflows) {
                        line.spans.push(piece(std::mem::take(&mut text)));
                        lines.push(std::mem::take(&mut line));
                        used = 0;
                    }
                    break_first = false;
                    if char_width(character) <= columns {
                        text.push(character);
                        used += char_width(character);
                    }
                }
            }
            line.spans.push(piece(text));
        }
        lines.push(line);
        lines
    }

    /// Writes the text without its trailing spaces.
    pub(super) fn write(&self, out: &mut String, color: bool) {
        let Some(last) = self.spans.iter().rposition(|span| !span.text.trim_end().is_empty()) else { return };
        for (position, span) in self.spans[..=last].iter().enumerate() {
            let text = if position == last { span.text.trim_end() } else { &span.text };
            match span.style.ansi().filter(|_| color && !text.is_empty()) {
                Some(ansi) => *out += &format!("{ansi}{text}\x1b[0m"),
                None => out.push_str(text),
            }
        }
    }
}

#[inline(never)]
fn char_width(character: char) -> usize {
    character.width().unwrap_or(0)
}

fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().map(char_width).sum() }
}

fn shorten(text: &str, columns: usize, elide: Elide) -> String {
    let kept = columns - 1;
    // Names that begin alike differ at their ends, so a middle cut keeps more of the end.
    let head = if elide == Elide::Middle { kept * 2 / 5 } else { 0 };
    let mut tail = &text[text.len() - bytes_within(text.chars().rev(), kept - head)..];
    // A path reads better from the start of a segment, and a kind from that of a word.
    if elide == Elide::Start && !text[..text.len() - tail.len()].ends_with('.') {
        tail = tail.split_once('.').map_or(tail, |(_, whole_segments)| whole_segments);
    } else if elide == Elide::Kind {
        tail = &tail[tail.find(|letter: char| letter.is_uppercase() || letter == '_').unwrap_or(0)..];
    }
    format!("{}…{tail}", &text[..bytes_within(text.chars(), head)])
}

fn bytes_within(characters: impl Iterator<Item = char>, columns: usize) -> usize {
    let mut used = 0;
    let fitting = characters.take_while(|&character| {
        used += char_width(character);
        used <= columns
    });
    fitting.map(char::len_utf8).sum()
}
