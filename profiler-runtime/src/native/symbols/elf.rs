//! Reads the functions of a little-endian, 64-bit ELF file. The offsets are those of `elf(5)`.
//!
//! It needs too little of the format to be worth the `object` crate's time in every user's build.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

const MAGIC: &[u8] = b"\x7fELF\x02\x01";
const PT_LOAD: usize = 1;
const PT_NOTE: usize = 4;
const PT_GNU_EH_FRAME: usize = 0x6474_e550;
const PF_X: usize = 1;
const STT_FUNC: usize = 2;
const STT_GNU_IFUNC: usize = 10;
const NT_GNU_BUILD_ID: usize = 3;
const SEGMENT_BYTES: usize = 56;
const SECTION_BYTES: usize = 64;
const SYMBOL_BYTES: usize = 24;

/// Its value is the type of its section.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Table {
    All = 2,
    Exported = 11,
}

pub(super) struct Elf {
    file: File,
    segments: Vec<Segment>,
    sections: Vec<u8>,
}

struct Segment {
    kind: usize,
    flags: usize,
    offset: usize,
    address: usize,
    size: usize,
}

pub(super) struct Symbol<'a> {
    pub start: usize,
    pub size: usize,
    /// It is a function that chooses, at load time, the one to call.
    pub is_indirect: bool,
    file: &'a File,
    name_offset: usize,
}

/// The number in `length` bytes. What lies past the end reads as 0.
fn number(bytes: &[u8], at: usize, length: usize) -> usize {
    let mut word = [0; 8];
    if let Some(bytes) = bytes.get(at..at + length) {
        word[..length].copy_from_slice(bytes);
    }
    u64::from_le_bytes(word) as usize
}

/// At most `length` bytes. A damaged length cannot allocate more than the file has.
fn read(mut file: &File, offset: usize, length: usize) -> Option<Vec<u8>> {
    file.seek(SeekFrom::Start(offset as u64)).ok()?;
    let mut bytes = Vec::with_capacity(length.min(1 << 24));
    file.take(length as u64).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

impl Elf {
    pub fn open(path: &Path) -> Option<Self> {
        // A driver may map a device as code, and opening that could have effects.
        let file = path.is_file().then(|| File::open(path))?.ok()?;
        let header = read(&file, 0, 64).filter(|header| header.starts_with(MAGIC))?;
        let segments = read(&file, number(&header, 32, 8), number(&header, 56, 2) * SEGMENT_BYTES)?;
        let sections = read(&file, number(&header, 40, 8), number(&header, 60, 2) * SECTION_BYTES)?;
        let segment = |bytes| Segment {
            kind: number(bytes, 0, 4),
            flags: number(bytes, 4, 4),
            offset: number(bytes, 8, 8),
            address: number(bytes, 16, 8),
            size: number(bytes, 32, 8),
        };
        Some(Self { file, segments: segments.chunks(SEGMENT_BYTES).map(segment).collect(), sections })
    }

    /// The address that was linked for the mapping of code that begins at `offset`. A mapping begins on a
    /// page, and so perhaps before its segment.
    pub fn address_of(&self, offset: usize) -> Option<usize> {
        let is_code = |segment: &&Segment| segment.kind == PT_LOAD && segment.flags & PF_X != 0;
        let mut code = self.segments.iter().filter(is_code);
        let segment = code.find(|segment| offset < segment.offset.saturating_add(segment.size))?;
        Some(segment.address.wrapping_sub(segment.offset).wrapping_add(offset))
    }

    /// `None` if the file has no such table.
    pub fn each_function(&self, table: Table, visit: &mut dyn FnMut(Symbol<'_>)) -> Option<()> {
        let mut sections = self.sections.chunks(SECTION_BYTES);
        let section = sections.clone().find(|section| number(section, 4, 4) == table as usize)?;
        let names_offset = number(sections.nth(number(section, 40, 4))?, 24, 8);
        for symbol in read(&self.file, number(section, 24, 8), number(section, 32, 8))?.chunks(SYMBOL_BYTES) {
            let kind = number(symbol, 4, 1) & 0xf;
            let is_defined = number(symbol, 6, 2) != 0;
            if is_defined && (kind == STT_FUNC || kind == STT_GNU_IFUNC) {
                visit(Symbol {
                    start: number(symbol, 8, 8),
                    size: number(symbol, 16, 8),
                    is_indirect: kind == STT_GNU_IFUNC,
                    file: &self.file,
                    name_offset: names_offset.saturating_add(number(symbol, 0, 4)),
                });
            }
        }
        Some(())
    }

    /// Where functions begin, in order, by the table for unwinding, which stripping leaves alone.
    pub fn function_starts(&self) -> Vec<usize> {
        /// Its version, and the encodings that every linker uses: pairs of 4-byte offsets from the table.
        const USUAL_HEADER: &[u8] = &[1, 0x1b, 0x03, 0x3b];
        let mut starts = Vec::new();
        if let Some(segment) = self.segments.iter().find(|segment| segment.kind == PT_GNU_EH_FRAME)
            && let Some(table) = read(&self.file, segment.offset, segment.size)
            && table.starts_with(USUAL_HEADER)
        {
            for pair in table.get(12..).unwrap_or_default().chunks(8) {
                starts.push(segment.address.wrapping_add_signed(number(pair, 0, 4) as i32 as isize));
            }
        }
        starts
    }

    /// The file in which a distribution's package of debug symbols has those that were stripped from this one.
    pub fn debug_file(&self) -> Option<Self> {
        let mut segments = self.segments.iter().filter(|segment| segment.kind == PT_NOTE);
        let id = segments.find_map(|segment| build_id(&read(&self.file, segment.offset, segment.size)?))?;
        let (folder, name) = id.split_at_checked(2)?;
        Self::open(Path::new(&format!("/usr/lib/debug/.build-id/{folder}/{name}.debug")))
    }
}

/// In hexadecimal.
fn build_id(mut notes: &[u8]) -> Option<String> {
    loop {
        let start = 12 + number(notes, 0, 4).next_multiple_of(4);
        let end = start + number(notes, 4, 4);
        let content = notes.get(start..end)?;
        if number(notes, 8, 4) == NT_GNU_BUILD_ID {
            return Some(content.iter().map(|byte| format!("{byte:02x}")).collect());
        }
        notes = notes.get(end.next_multiple_of(4)..)?;
    }
}

impl Symbol<'_> {
    /// As the linker knows it. It is read only when needed, since all names together take many megabytes.
    pub fn name(&self) -> Option<String> {
        for length in [1 << 9, 1 << 16] {
            if let Ok(name) =
                std::ffi::CStr::from_bytes_until_nul(&read(self.file, self.name_offset, length)?)
            {
                return Some(name.to_string_lossy().into_owned());
            }
        }
        None
    }
}
