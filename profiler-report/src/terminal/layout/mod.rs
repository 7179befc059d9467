//! Text, tables and pages that keep to a width. Nothing here knows what a profile is.

mod page;
mod table;

pub(crate) use crate::document::{Elide, Style, Text};
pub(crate) use page::Page;
pub(crate) use table::{Column, Table};
