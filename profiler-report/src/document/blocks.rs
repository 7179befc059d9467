//! Paragraphs and tables, written once and laid out for a terminal, in Markdown or in HTML.

use std::fmt::Write;

use super::{Style, Text, printable};
use crate::View;
use crate::export::markdown::{code, prose};
use crate::terminal::cells;
use crate::terminal::layout::{Column, Page, Table};

/// The names of a table give way to its other columns down to this width.
const NARROWEST_NAMES: usize = 36;

#[derive(Default)]
pub(crate) struct Document {
    blocks: Vec<Block>,
}

enum Block {
    Heading(&'static str, String),
    Paragraph(Style, String),
    /// The first column holds names. In a narrow terminal, the last columns go first.
    Table(Vec<(&'static str, Vec<String>)>),
}

impl Document {
    pub(crate) fn heading(&mut self, title: &'static str, caption: impl Into<String>) {
        self.blocks.push(Block::Heading(title, caption.into()));
    }

    pub(crate) fn paragraph(&mut self, style: Style, text: impl Into<String>) {
        self.blocks.push(Block::Paragraph(style, text.into()));
    }

    pub(crate) fn warnings(&mut self, warnings: &[String]) {
        warnings.iter().for_each(|warning| self.paragraph(Style::Warning, format!("Warning: {warning}")));
    }

    /// Adds a table, without the columns that are empty.
    pub(crate) fn table<const N: usize>(
        &mut self,
        headers: [&'static str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let mut columns = headers.map(|header| (header, Vec::new())).to_vec();
        for row in rows {
            columns.iter_mut().zip(row).for_each(|((_, cells), cell)| cells.push(cell));
        }
        let figures = columns.split_off(1).into_iter();
        columns.extend(figures.filter(|(_, cells)| cells.iter().any(|cell| !cell.is_empty())));
        if !columns[0].1.is_empty() {
            self.blocks.push(Block::Table(columns));
        }
    }

    pub(crate) fn text(&self, view: &View) -> String {
        let mut page = Page::new(view);
        for block in &self.blocks {
            match block {
                Block::Heading(title, caption) => page.heading(title, caption),
                Block::Paragraph(style, text) => page.paragraph(Text::styled(*style, text)),
                Block::Table(columns) => {
                    let (header, names) = &columns[0];
                    let names = Column::left(header, names.iter().map(|name| cells::path(name, false)));
                    let figures = columns[1..].iter().zip(0..).map(|((header, cells), rank)| {
                        Column::right(header, cells.iter().map(Text::plain)).rank(rank)
                    });
                    Table::new(names, NARROWEST_NAMES).with(figures).write(&mut page);
                }
            }
        }
        page.finish()
    }

    pub(crate) fn markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
        let blocks = self.blocks.iter().map(|block| match block {
            Block::Heading(title, caption) if caption.is_empty() => format!("### {title}"),
            Block::Heading(title, caption) => format!("### {title}\n\n{}", prose(&sentence(caption))),
            Block::Paragraph(Style::Strong, text) => format!("**{}**", prose(text)),
            Block::Paragraph(Style::Warning, text) => format!("> {}", prose(text)),
            Block::Paragraph(_, text) => prose(text),
            Block::Table(columns) => {
                let headers = line(columns.iter().map(|(header, _)| (*header).into()).collect());
                let rule = format!("|:--|{}", "--:|".repeat(columns.len() - 1));
                let row = |row: usize| {
                    let figures = columns[1..].iter().map(|(_, cells)| prose(&cells[row]));
                    line([code(&columns[0].1[row])].into_iter().chain(figures).collect())
                };
                [headers, rule]
                    .into_iter()
                    .chain((0..columns[0].1.len()).map(row))
                    .collect::<Vec<_>>()
                    .join("\n")
            }
        });
        blocks.collect::<Vec<_>>().join("\n\n") + "\n"
    }

    pub(crate) fn html(&self) -> String {
        let mut out = String::new();
        for block in &self.blocks {
            let _ = match block {
                Block::Heading(title, caption) => {
                    writeln!(out, "<h2>{title} <small>{}</small></h2>", html(caption))
                }
                Block::Paragraph(style, text) => {
                    let class = match style {
                        Style::Strong => "strong",
                        Style::Warning => "warning",
                        Style::Faint => "faint",
                        _ => "plain",
                    };
                    writeln!(out, "<p class=\"{class}\">{}</p>", html(text))
                }
                Block::Table(columns) => {
                    let headers: String = columns.iter().map(|(header, _)| format!("<th>{header}")).collect();
                    let _ = writeln!(out, "<div class=\"table\"><table><thead><tr>{headers}<tbody>");
                    for row in 0..columns[0].1.len() {
                        out.push_str("<tr>");
                        columns.iter().for_each(|(_, cells)| out.extend(["<td>", &html(&cells[row])]));
                        out.push('\n');
                    }
                    writeln!(out, "</table></div>")
                }
            };
        }
        out
    }
}

fn sentence(caption: &str) -> String {
    let mut characters = caption.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).chain(['.']).collect()
}

pub(crate) fn html(text: &str) -> String {
    printable(text.into())
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

/// As JSON for scripts, with a final newline.
pub(crate) fn json(value: &impl serde::Serialize) -> String {
    // Only a map with keys other than text can fail, and these values have no maps.
    serde_json::to_string_pretty(value).unwrap_or_default() + "\n"
}
