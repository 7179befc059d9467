//! Kernels' names. candle's are plain, and those of cuBLAS and cuDNN are mangled C++.

use crate::device::libraries;
use profiler_model::hash::FastMap;
use std::sync::Arc;

/// A program that compiles kernels as it runs may have no end of names.
const MOST_KEPT: usize = 1 << 12;

#[derive(Default)]
pub(super) struct Names(FastMap<Box<[u8]>, Arc<str>>);

impl Names {
    pub fn of(&mut self, symbol: &[u8]) -> Arc<str> {
        if let Some(name) = self.0.get(symbol) {
            return name.clone();
        }
        if self.0.len() >= MOST_KEPT {
            self.0.clear();
        }
        let name: Arc<str> = match libraries::demangle(symbol) {
            Some(declaration) => function_of(&declaration).into(),
            None if symbol.is_empty() => "(unnamed)".into(),
            None => String::from_utf8_lossy(symbol).into(),
        };
        self.0.insert(symbol.into(), name.clone());
        name
    }
}

/// A kernel's declaration without its result and its parameters.
fn function_of(declaration: &str) -> &str {
    let function = declaration.strip_prefix("void ").unwrap_or(declaration);
    let mut depth = 0;
    let parameters = function.bytes().rposition(|letter| {
        depth += i32::from(letter == b')') - i32::from(letter == b'(');
        depth == 0
    });
    parameters.filter(|_| function.ends_with(')')).map_or(function, |start| &function[..start])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_parentheses_are_parameters() {
        let declaration = "void (anonymous namespace)::map<(bool)1>(float (*)(float), int)";
        assert_eq!(function_of(declaration), "(anonymous namespace)::map<(bool)1>");
        assert_eq!(function_of("table<3>"), "table<3>");
    }
}
