//! This package only builds `tests/transparency` in edition 2021.
