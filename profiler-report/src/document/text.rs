//! Styled text that is safe to print and knows its width.

use unicode_width::UnicodeWidthChar;

/// Elision leaves a span this wide, unless the whole text still has to be clipped.
const SHORTEST_ELIDED: usize = 7;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Plain,
    Strong,
    Faint,
    Accent,
    Warning,
}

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

/// Which part of a span gives way when its text is too wide. Spans give way in this order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Elide {
    End,
    Start,
    Middle,
}

#[derive(Clone)]
struct Span {
    text: String,
    style: Style,
    elide: Option<Elide>,
    legend: Option<&'static str>,
}

/// Part of one line.
#[derive(Clone, Default)]
pub(crate) struct Text {
    spans: Vec<Span>,
}

impl Text {
    pub(crate) fn plain(text: impl Into<String>) -> Self {
        Self::styled(Style::Plain, text)
    }

    pub(crate) fn styled(style: Style, text: impl Into<String>) -> Self {
        Self { spans: vec![Span { text: printable(text.into()), style, elide: None, legend: None }] }
    }

    pub(crate) fn then(mut self, style: Style, text: impl Into<String>) -> Self {
        self.spans.push(Span { text: printable(text.into()), style, elide: None, legend: None });
        self
    }

    pub(crate) fn join(mut self, other: Self) -> Self {
        self.spans.extend(other.spans);
        self
    }

    /// Lets the last span be shortened.
    pub(crate) fn elide(mut self, elide: Elide) -> Self {
        if let Some(span) = self.spans.last_mut() {
            span.elide = Some(elide);
        }
        self
    }

    /// Explains a mark in the last span. The page prints it once, and only if the span is printed.
    pub(crate) fn legend(mut self, legend: &'static str) -> Self {
        if let Some(span) = self.spans.last_mut() {
            span.legend = Some(legend);
        }
        self
    }

    pub(crate) fn legends(&self) -> impl Iterator<Item = &'static str> {
        self.spans.iter().filter_map(|span| span.legend)
    }

    pub(crate) fn width(&self) -> usize {
        self.spans.iter().map(|span| width(&span.text)).sum()
    }

    /// Shortens the spans that allow it, then clips the end if that was not enough.
    pub(crate) fn fit(mut self, columns: usize) -> Self {
        let mut excess = self.width().saturating_sub(columns);
        for elide in [Elide::End, Elide::Start, Elide::Middle] {
            for span in self.spans.iter_mut().filter(|span| span.elide == Some(elide)) {
                let before = width(&span.text);
                let target = before.saturating_sub(excess).max(SHORTEST_ELIDED);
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

    /// Breaks the text into lines, after spaces where it can. There is always one line or more.
    pub(crate) fn wrap(self, columns: usize) -> Vec<Self> {
        if self.width() <= columns {
            return vec![self];
        }
        let (mut lines, mut line, mut used) = (Vec::new(), Self::default(), 0);
        for span in &self.spans {
            let piece = |text: String| Span { text, ..*span };
            let mut text = String::new();
            for word in span.text.split_inclusive(' ') {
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

    pub(crate) fn to_plain(&self) -> String {
        self.spans.iter().map(|span| &*span.text).collect()
    }

    /// Writes the text without its trailing spaces.
    pub(crate) fn write(&self, out: &mut String, color: bool) {
        let Some(last) = self.spans.iter().rposition(|span| !span.text.trim_end().is_empty()) else { return };
        for (position, span) in self.spans[..=last].iter().enumerate() {
            let text = if position == last { span.text.trim_end() } else { &span.text };
            match span.style.ansi().filter(|_| color && !text.is_empty()) {
                Some(ansi) => out.extend([ansi, text, "\x1b[0m"]),
                None => out.push_str(text),
            }
        }
    }
}

/// Spells out whatever could move the cursor, restyle the terminal or reorder the line.
pub(crate) fn printable(text: String) -> String {
    let is_unsafe = |character: char| {
        character.is_control()
            || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    // Terminals disagree on how these change the width of the character before.
    let is_variation_selector = |character: char| matches!(character, '\u{fe00}'..='\u{fe0f}');
    if !text.chars().any(|character| is_unsafe(character) || is_variation_selector(character)) {
        return text;
    }
    let mut safe = String::new();
    for character in text.chars().filter(|&character| !is_variation_selector(character)) {
        if is_unsafe(character) {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

fn char_width(character: char) -> usize {
    character.width().unwrap_or(0)
}

fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().map(char_width).sum() }
}

fn shorten(text: &str, columns: usize, elide: Elide) -> String {
    let kept = columns - 1;
    let head = match elide {
        Elide::End => kept,
        Elide::Start => 0,
        Elide::Middle => kept / 2,
    };
    let mut tail = &text[text.len() - bytes_within(text.chars().rev(), kept - head)..];
    // A path reads better from the start of a segment.
    if elide == Elide::Start && !text[..text.len() - tail.len()].ends_with('.') {
        tail = tail.split_once('.').map_or(tail, |(_, whole_segments)| whole_segments);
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
