//! Styled text that is safe to print.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Plain,
    Strong,
    Faint,
    Accent,
    Warning,
}

/// Which part of a span gives way when its text is too wide. Spans give way in this order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Elide {
    /// The start of a type's name.
    Kind,
    Start,
    Middle,
}

#[derive(Clone)]
pub(crate) struct Span {
    pub text: String,
    pub style: Style,
    /// It is a name from the user's program, and not the profiler's own words.
    pub is_name: bool,
    /// It is a source path, which can be clicked only if it is neither broken nor shortened.
    pub is_whole: bool,
    pub elide: Option<Elide>,
    pub legend: Option<&'static str>,
}

/// A cell, a paragraph or a part of one. In the profiler's own words, code stands between backticks.
#[derive(Clone, Default)]
pub(crate) struct Text {
    pub spans: Vec<Span>,
}

impl Text {
    pub(crate) fn plain(text: impl Into<String>) -> Self {
        Self::styled(Style::Plain, text)
    }

    #[inline(never)]
    pub(crate) fn styled(style: Style, text: impl Into<String>) -> Self {
        Self::default().then(style, text)
    }

    pub(crate) fn name(name: &str) -> Self {
        Self::plain(name).named().elide(Elide::Middle)
    }

    /// A name whose end says most.
    pub(crate) fn path(path: &str) -> Self {
        Self::name(path).elide(Elide::Start)
    }

    #[inline(never)]
    pub(crate) fn then(mut self, style: Style, text: impl Into<String>) -> Self {
        self.spans.push(Span {
            text: printable(text.into()),
            style,
            is_name: false,
            is_whole: false,
            elide: None,
            legend: None,
        });
        self
    }

    #[inline(never)]
    pub(crate) fn join(mut self, mut other: Self) -> Self {
        self.spans.append(&mut other.spans);
        self
    }

    /// Marks the last span as a name.
    pub(crate) fn named(self) -> Self {
        self.with_last(&|span| span.is_name = true)
    }

    /// Keeps the last span on one line.
    pub(crate) fn whole(self) -> Self {
        self.with_last(&|span| span.is_whole = true)
    }

    /// Makes the last span stand out.
    pub(crate) fn strong(self) -> Self {
        self.with_last(&|span| span.style = Style::Strong)
    }

    /// Lets the last span be shortened.
    pub(crate) fn elide(self, elide: Elide) -> Self {
        self.with_last(&|span| span.elide = Some(elide))
    }

    /// Explains a mark in the last span. The legend is shown once, and only if the span is.
    pub(crate) fn legend(self, legend: &'static str) -> Self {
        self.with_last(&|span| span.legend = Some(legend))
    }

    #[inline(never)]
    fn with_last(mut self, change: &dyn Fn(&mut Span)) -> Self {
        if let Some(span) = self.spans.last_mut() {
            change(span);
        }
        self
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.spans.iter().all(|span| span.text.is_empty())
    }

    /// The style that it starts with.
    pub(crate) fn style(&self) -> Style {
        self.spans.first().map_or(Style::Plain, |span| span.style)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self::plain(text)
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::plain(text)
    }
}

/// What was not measured is left blank.
impl<T: Into<Text>> From<Option<T>> for Text {
    fn from(text: Option<T>) -> Self {
        text.map_or_else(Self::default, T::into)
    }
}

/// Words and code in turn. Backticks that do not pair up are part of a name, and stay in the words.
#[inline]
pub(crate) fn at_backticks(text: &str) -> Vec<&str> {
    let is_paired = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    if is_paired { text.split('`').collect() } else { vec![text] }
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
