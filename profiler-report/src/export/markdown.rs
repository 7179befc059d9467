//! Lays a document out in GitHub's Markdown. Names are code spans, so that none becomes a link, a
//! mention or HTML.

use crate::document::{Block, Document, Style, Table, Text, at_backticks, printable};

impl Document {
    /// Markdown for a pull request, in which a document is one part among others.
    #[inline]
    pub(crate) fn markdown(&self) -> String {
        let is_whole = matches!(self.blocks.first(), Some(Block::Title(_)));
        let level = if is_whole { "##" } else { "###" };
        let mut out = String::new();
        let mut in_list = false;
        for block in &self.blocks {
            let text = match block {
                Block::Title(text) => format!("# {}", inline(text)),
                Block::Heading(title, caption) if caption.is_empty() => format!("{level} {title}"),
                Block::Heading(title, caption) => format!("{level} {title}\n\n{}", prose(&sentence(caption))),
                Block::Paragraph(text) | Block::Line(text) | Block::Item(_, text) => paragraph(text),
                Block::Field(label, text) if label.is_empty() => format!("  - {}", inline(text)),
                Block::Field(label, text) => format!("- **{label}:** {}", inline(text)),
                Block::Bullet(depth, text) => format!("{}- {}", "  ".repeat(*depth), inline(text)),
                // No text can end an indented block, as it could a fenced one.
                Block::Code(code) => {
                    let lines: Vec<_> =
                        code.lines().map(|line| format!("    {}", printable(line.into()))).collect();
                    lines.join("\n")
                }
                Block::Table(grid) => table(grid),
                Block::Sparkline(..) | Block::Legend => continue,
            };
            let was_in_list =
                std::mem::replace(&mut in_list, matches!(block, Block::Field(..) | Block::Bullet(..)));
            if !(out.is_empty() || was_in_list && in_list) {
                out.push('\n');
            }
            out += &(text + "\n");
        }
        out
    }
}

#[inline]
fn sentence(caption: &str) -> String {
    let mut characters = caption.chars();
    let first = characters.next().unwrap_or(' ');
    format!("{}{}.", first.to_uppercase(), characters.as_str())
}

#[inline]
fn paragraph(text: &Text) -> String {
    match text.style() {
        Style::Strong => {
            let rest = spans(&Text { spans: text.spans[1..].to_vec() });
            format!("**{}**{}", prose(text.spans[0].text.trim()), rest.trim_end())
        }
        Style::Warning => format!("> {}", inline(text)),
        _ => inline(text),
    }
}

#[inline]
fn table(table: &Table) -> String {
    let columns: Vec<_> = [&table.key].into_iter().chain(&table.columns).collect();
    let mut lines = vec![String::from("|"); 2 + table.key.cells.len()];
    for column in columns {
        lines[0] += &format!(" {} |", column.header);
        lines[1] += if column.right_aligned { " --: |" } else { " :-- |" };
        for (line, cell) in lines[2..].iter_mut().zip(&column.cells) {
            // A bar ends the cell even inside a code span.
            *line += &format!(" {} |", inline(cell).replace('|', "\\|"));
        }
    }
    lines.join("\n")
}

#[inline]
fn inline(text: &Text) -> String {
    spans(text).trim().into()
}

#[inline]
fn spans(text: &Text) -> String {
    let mut out = String::new();
    for run in text.spans.chunk_by(|one, next| !one.is_name && !next.is_name) {
        let text: String = run.iter().map(|span| &*span.text).collect();
        out += &if run[0].is_name { code(&text) } else { prose(&text) };
    }
    out
}

#[inline]
fn code(name: &str) -> String {
    let longest_run = name.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    // Readers strip one space from each end of a span that has both.
    let is_padded = name.is_empty() || name.starts_with(['`', ' ']) || name.ends_with(['`', ' ']);
    let pad = if is_padded { " " } else { "" };
    format!("{fence}{pad}{name}{pad}{fence}")
}

/// What stands between backticks stays code, and the rest stays text.
#[inline]
fn prose(text: &str) -> String {
    let text = printable(text.into());
    let render = |(position, piece)| if position % 2 == 1 { code(piece) } else { escape(piece) };
    at_backticks(&text).into_iter().enumerate().map(render).collect()
}

#[inline]
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        let starts_list = "+-".contains(character) && escaped.trim_start().is_empty();
        if starts_list || "\\`*_[]<>&~#$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
