//! Text, tables and pages that keep to a width. Nothing here knows what a profile is.

mod page;
mod table;
mod text;

pub(super) use page::Page;
pub(super) use table::{Column, Table};
pub(super) use text::{Elide, Style, Text};
