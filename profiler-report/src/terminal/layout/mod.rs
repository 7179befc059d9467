//! Text, tables and pages that keep to a width. Nothing here knows what a profile is.

mod page;
mod table;
mod text;

pub(crate) use page::Page;
pub(crate) use table::{Column, Table};
pub(crate) use text::{Elide, Style, Text, printable};
