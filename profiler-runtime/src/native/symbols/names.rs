//! Makes the linker's names readable, and equal for all instances of one generic function.

pub(super) fn readable(symbol: &str) -> String {
    match rustc_demangle::try_demangle(symbol) {
        Ok(path) => without_generics(&format!("{path:#}")),
        // After a C function's name may come its version, or a part that the compiler has split off.
        Err(_) => symbol.split(['@', '.']).next().filter(|name| !name.is_empty()).unwrap_or(symbol).into(),
    }
}

/// Of two names for one function, `expf` is plainer than `expf32` or `__expf`.
pub(super) fn is_plainer(name: &str, alias: &str) -> bool {
    (name.starts_with('_'), name.len(), name) < (alias.starts_with('_'), alias.len(), alias)
}

/// Keeps the brackets of `<Type as Trait>::method` and of `<impl Trait for Type>`.
fn without_generics(path: &str) -> String {
    let mut kept = String::new();
    let mut depth = 0_usize;
    for (at, character) in path.char_indices() {
        let (before, after) = path.split_at(at);
        let follows_name = before.ends_with(|last: char| last.is_alphanumeric() || last == '_');
        let is_turbofish = before.ends_with("::") && !after.starts_with("<impl ");
        match character {
            '<' if depth > 0 => depth += 1,
            '<' if follows_name || is_turbofish => {
                kept.truncate(kept.trim_end_matches(':').len());
                depth = 1;
            }
            '>' if depth > 0 && !before.ends_with('-') => depth -= 1,
            _ if depth == 0 => kept.push(character),
            _ => {}
        }
    }
    // Only the newer mangling puts the type of an inherent method in brackets.
    match kept.strip_prefix('<').and_then(|rest| rest.split_once('>')) {
        Some((owner, method)) if !owner.contains([' ', '<']) => format!("{owner}{method}"),
        _ => kept,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_manglings_lose_their_hashes_and_c_names_their_suffixes() {
        for (symbol, name) in [
            ("_ZN4core3fmt5write17h0123456789abcdefE.llvm.4711", "core::fmt::write"),
            // `c++filt -i` gives `mycrate::example` and `<std::path::PathBuf>::new`.
            ("_RNvCs15kBYyAo9fc_7mycrate7example", "mycrate::example"),
            (
                "_RNvMsr_NtCs3ssYzQotkvD_3std4pathNtB5_7PathBuf3newCs15kBYyAo9fc_7mycrate",
                "std::path::PathBuf::new",
            ),
            ("expf@@GLIBC_2.27", "expf"),
            ("_int_free.part.0", "_int_free"),
        ] {
            assert_eq!(readable(symbol), name);
        }
    }

    #[test]
    fn generics_go_and_qualified_paths_stay() {
        for (path, name) in [
            ("gemm::pack::<f32, 8>::{closure#0}", "gemm::pack::{closure#0}"),
            ("alloc::vec::Vec<T,A>::push", "alloc::vec::Vec::push"),
            ("<vec::Vec<f32>>::push", "vec::Vec::push"),
            ("<Map<I, fn(u8) -> Vec<u8>> as Iterator>::fold::<(), F>", "<Map as Iterator>::fold"),
            ("impls::<impl FnMut<A> for &F>::call_mut", "impls::<impl FnMut for &F>::call_mut"),
        ] {
            assert_eq!(without_generics(path), name);
        }
    }
}
