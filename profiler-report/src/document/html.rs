//! A document in HTML, for the page of a diff.

use super::{Block, Document, Style, Table, Text, at_backticks, printable};

impl Document {
    pub(crate) fn html(&self) -> String {
        let mut out = String::new();
        for block in &self.blocks {
            out += &match block {
                Block::Heading(title, caption) => {
                    format!("<h2>{title} <small>{}</small></h2>\n", prose(caption))
                }
                Block::Title(text)
                | Block::Paragraph(text)
                | Block::Line(text)
                | Block::Bullet(_, text)
                | Block::Item(_, text) => paragraph(text),
                Block::Field(label, text) => format!("<p>{}: {}</p>\n", html(label), inline(text)),
                Block::Code(code) => format!("<pre>{}</pre>\n", html(code)),
                Block::Table(grid) => table(grid),
                Block::Sparkline(..) | Block::Legend => continue,
            };
        }
        out
    }
}

fn paragraph(text: &Text) -> String {
    let class = match text.style() {
        Style::Strong => "strong",
        Style::Warning => "warning",
        Style::Faint => "faint",
        _ => "plain",
    };
    format!("<p class=\"{class}\">{}</p>\n", inline(text))
}

fn table(table: &Table) -> String {
    let columns = || [&table.key].into_iter().chain(&table.columns);
    let headers: String = columns().map(|column| format!("<th>{}", column.header)).collect();
    let mut out = format!("<div class=\"table\"><table><thead><tr>{headers}<tbody>\n");
    for row in 0..table.key.cells.len() {
        let cells: String = columns().map(|column| format!("<td>{}", inline(&column.cells[row]))).collect();
        out += &format!("<tr>{cells}\n");
    }
    out + "</table></div>\n"
}

fn inline(text: &Text) -> String {
    text.spans.iter().map(|span| if span.is_name { html(&span.text) } else { prose(&span.text) }).collect()
}

fn prose(text: &str) -> String {
    let render = |(position, piece)| match position % 2 {
        0 => html(piece),
        _ => format!("<code>{}</code>", html(piece)),
    };
    at_backticks(text).into_iter().enumerate().map(render).collect()
}

pub(crate) fn html(text: &str) -> String {
    printable(text.into())
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
