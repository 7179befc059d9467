//! Finds the functions at addresses, in the files that the process has mapped.
//!
//! Each look-up reads the symbol tables anew, in about a millisecond a megabyte. So nothing stays in memory,
//! and nothing is stale after a library has been unloaded.

mod elf;
mod maps;
mod names;

use elf::{Elf, Symbol, Table};
use maps::Mapping;
use profiler_model::hash::FastMap;
use profiler_model::sort::sort_by;

pub(super) struct Function {
    /// Some address in it.
    pub address: usize,
    pub name: String,
    pub is_in_stripped_program: bool,
}

#[derive(Default)]
pub(super) struct Found {
    functions: Vec<Function>,
    positions: FastMap<usize, usize>,
}

impl Found {
    /// `None` outside every mapping of code.
    pub fn function_at(&self, address: usize) -> Option<&Function> {
        self.functions.get(*self.positions.get(&address)?)
    }
}

pub(super) fn is_in_executable(address: usize) -> bool {
    maps::of_code().iter().any(|mapping| mapping.is_executable && mapping.addresses.contains(&address))
}

pub(super) fn look_up(mut addresses: Vec<usize>) -> Found {
    sort_by(&mut addresses, Ord::cmp);
    addresses.dedup();
    let mut found = Found::default();
    for mapping in maps::of_code() {
        let position = |edge| addresses.partition_point(|&address| address < edge);
        let inside = &addresses[position(mapping.addresses.start)..position(mapping.addresses.end)];
        if !inside.is_empty() {
            add_mapping(&mapping, inside, &mut found);
        }
    }
    found
}

fn add_mapping(mapping: &Mapping, addresses: &[usize], found: &mut Found) {
    let mut search = Search { addresses, bias: 0, symbols: vec![None; addresses.len()] };
    let mut has_all_symbols = false;
    if let Some(elf) = Elf::open(mapping.file())
        && let Some(linked_at) = elf.address_of(mapping.offset)
    {
        search.bias = mapping.addresses.start.wrapping_sub(linked_at);
        // The exported names come first. They are the ones that people know, and the same on every machine.
        if !mapping.is_executable {
            search.read(&elf, Table::Exported);
        }
        has_all_symbols = search.read(&elf, Table::All)
            || elf.debug_file().is_some_and(|debug| search.read(&debug, Table::All));
    }
    let mut by_start = FastMap::default();
    for (&address, symbol) in addresses.iter().zip(search.symbols) {
        let start = symbol.as_ref().map_or(usize::MAX, |&(start, _)| start);
        let position = *by_start.entry(start).or_insert(found.functions.len());
        if position == found.functions.len() {
            found.functions.push(Function {
                address,
                is_in_stripped_program: mapping.is_executable && !has_all_symbols,
                name: symbol.map_or_else(|| mapping.label(), |(_, name)| names::readable(&name)),
            });
        }
        found.positions.insert(address, position);
    }
}

struct Search<'a> {
    /// Rising.
    addresses: &'a [usize],
    /// What loading has added to the file's addresses.
    bias: usize,
    /// For each address, the start and the name of its symbol.
    symbols: Vec<Option<(usize, String)>>,
}

impl Search<'_> {
    /// Names the addresses that have no name yet. Says whether the file has such a table.
    fn read(&mut self, elf: &Elf, table: Table) -> bool {
        let is_named: Vec<_> = self.symbols.iter().map(Option::is_some).collect();
        let mut starts = None;
        let mut visit = |symbol: Symbol<'_>| {
            let linked = match symbol.is_indirect {
                false => Some(symbol.start..symbol.start.saturating_add(symbol.size)),
                true if table == Table::Exported => {
                    chosen_for(&symbol, self.bias, starts.get_or_insert_with(|| elf.function_starts()))
                }
                true => None,
            };
            let Some(linked) = linked else { return };
            let position =
                |edge| self.addresses.partition_point(|address| address.wrapping_sub(self.bias) < edge);
            let inside = position(linked.start)..position(linked.end);
            if inside.clone().all(|position| is_named[position]) {
                return;
            }
            let Some(name) = symbol.name() else { return };
            for position in inside.filter(|&position| !is_named[position]) {
                let known = &mut self.symbols[position];
                if known.as_ref().is_none_or(|(_, alias)| names::is_plainer(&name, alias)) {
                    *known = Some((linked.start, name.clone()));
                }
            }
        };
        elf.each_function(table, &mut visit).is_some()
    }
}

/// glibc's `expf` and `memcpy` only choose a version for this CPU, whose own symbol has been stripped. This
/// gives that version's addresses in the file: from what the loader says, to the start of the next function.
fn chosen_for(symbol: &Symbol<'_>, bias: usize, starts: &[usize]) -> Option<std::ops::Range<usize>> {
    let start = loaded_at(&symbol.name()?)?.wrapping_sub(bias);
    Some(start..*starts.get(starts.binary_search(&start).ok()? + 1)?)
}

#[cfg(all(target_os = "linux", not(miri)))]
#[allow(unsafe_code)]
fn loaded_at(name: &str) -> Option<usize> {
    let name = std::ffi::CString::new(name).ok()?;
    // SAFETY: the name ends in a nul, and the result is only compared.
    Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }.addr())
}

#[cfg(not(all(target_os = "linux", not(miri))))]
fn loaded_at(_: &str) -> Option<usize> {
    None
}
