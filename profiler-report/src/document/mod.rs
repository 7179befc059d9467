//! Paragraphs and tables, apart from their layout.

#[cfg(feature = "runs")]
mod blocks;
pub(crate) mod phrases;
mod text;

#[cfg(feature = "runs")]
pub(crate) use self::blocks::{Document, html, json};
pub(crate) use self::text::{Elide, Style, Text, printable};
