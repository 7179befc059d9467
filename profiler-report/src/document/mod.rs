//! What a report says, apart from its layout. The terminal, Markdown and HTML each lay it out.

#[cfg(feature = "runs")]
mod html;
pub(crate) mod phrases;
mod table;
mod text;

#[cfg(feature = "runs")]
pub(crate) use self::html::html;
pub(crate) use self::table::{Column, SPARE, Table};
pub(crate) use self::text::{Elide, Span, Style, Text, at_backticks, printable};

#[derive(Default)]
pub(crate) struct Document {
    pub blocks: Vec<Block>,
}

pub(crate) enum Block {
    /// What the whole document is about.
    Title(Text),
    /// A section's title and its caption.
    Heading(&'static str, String),
    Paragraph(Text),
    /// A paragraph that is shortened where it takes more than a line.
    Line(Text),
    /// A label and what it labels.
    Field(String, Text),
    /// An entry of a list, with its depth.
    Bullet(usize, Text),
    /// A paragraph that hangs from a marker.
    Item(Text, Text),
    Code(String),
    Table(Table),
    /// A label, values over time, and how to write one.
    Sparkline(String, Vec<Option<f64>>, fn(f64) -> String),
    /// Explains the marks that have appeared since the last legend.
    Legend,
}

impl Document {
    #[inline(never)]
    pub fn push(&mut self, block: Block) {
        self.blocks.push(block);
    }

    pub fn heading(&mut self, title: &'static str, caption: impl Into<String>) {
        self.push(Block::Heading(title, caption.into()));
    }

    pub fn paragraph(&mut self, style: Style, text: impl Into<String>) {
        self.push(Block::Paragraph(Text::styled(style, text)));
    }

    /// Adds a field if it has anything to say.
    pub fn field(&mut self, label: &str, text: impl Into<Text>) {
        let text = text.into();
        if !text.is_empty() {
            self.push(Block::Field(label.into(), text));
        }
    }

    /// Adds a table if it has any row.
    #[inline(never)]
    pub fn add(&mut self, mut table: Table) {
        table.columns.retain(|column| !column.is_empty());
        if !table.key.cells.is_empty() {
            self.push(Block::Table(table));
        }
    }

    /// Adds a table under a heading, and the legend of its marks, if it has any row.
    #[inline(never)]
    pub fn section(&mut self, title: &'static str, caption: &str, table: Table) {
        if !table.key.cells.is_empty() {
            self.heading(title, caption);
            self.add(table);
            self.push(Block::Legend);
        }
    }
}

#[cfg(feature = "runs")]
impl Document {
    pub fn warnings(&mut self, warnings: &[String]) {
        for warning in warnings {
            self.paragraph(Style::Warning, format!("Warning: {warning}"));
        }
    }

    /// Adds a table with names in its first column. In a narrow terminal, the last columns go first.
    pub fn table<const N: usize>(
        &mut self,
        headers: [&'static str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        const NARROWEST_NAMES: usize = 36;
        let mut table = Table::new(headers[0], NARROWEST_NAMES);
        for row in rows {
            table.row(Text::path(&row[0]));
            for column in 1..N {
                table.right(headers[column], &*row[column]).rank(column as u8);
            }
        }
        self.add(table);
    }
}

/// As JSON for scripts, with a final newline.
#[cfg(feature = "runs")]
pub(crate) fn json(value: &impl serde::Serialize) -> String {
    // Only a map with keys other than text can fail, and these values have no maps.
    serde_json::to_string_pretty(value).unwrap_or_default() + "\n"
}
