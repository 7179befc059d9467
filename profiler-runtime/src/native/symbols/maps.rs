//! The code that the process has mapped.

use std::ops::Range;
use std::path::Path;

/// It still opens after a build has replaced the file.
const EXECUTABLE: &str = "/proc/self/exe";

#[derive(Debug, PartialEq)]
pub(super) struct Mapping {
    pub addresses: Range<usize>,
    /// Where in the file it begins.
    pub offset: usize,
    /// It is the program's own file.
    pub is_executable: bool,
    path: String,
}

/// Empty on other systems than Linux.
pub(super) fn of_code() -> Vec<Mapping> {
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    let executable = std::fs::read_link(EXECUTABLE).unwrap_or_default();
    let executable = executable.to_string_lossy();
    String::from_utf8_lossy(&maps).lines().filter_map(|line| Mapping::parse(line, &executable)).collect()
}

impl Mapping {
    /// A line has the addresses, the permissions, the offset, the device, the inode and the path.
    fn parse(line: &str, executable: &str) -> Option<Self> {
        let number = |text| usize::from_str_radix(text, 16).ok();
        let mut fields = line.splitn(6, ' ');
        let (start, end) = fields.next()?.split_once('-')?;
        fields.next().filter(|permissions| permissions.contains('x'))?;
        let offset = number(fields.next()?)?;
        let path = fields.nth(2).unwrap_or_default().trim_start();
        let is_executable = path == executable;
        Some(Self { addresses: number(start)?..number(end)?, offset, is_executable, path: path.into() })
    }

    /// Empty for code that is no file's, such as `[vdso]`.
    pub fn file(&self) -> &Path {
        Path::new(match &*self.path {
            _ if self.is_executable => EXECUTABLE,
            path if path.starts_with('/') => path,
            _ => "",
        })
    }

    /// The name of the code in it that has no symbol.
    pub fn label(&self) -> String {
        let name = self.path.rsplit('/').next().unwrap_or_default().trim_end_matches(" (deleted)");
        format!("[{}]", if name.is_empty() { "generated code" } else { name.trim_matches(['[', ']']) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_is_listed_and_each_file_has_a_name_without_its_folder() {
        let maps = "\
            5591a000-5591b000 r--p 00000000 fe:00 41    /home/ann/my model (deleted)\n\
            5591b000-5592f000 r-xp 00001000 fe:00 41    /home/ann/my model (deleted)\n\
            7f100000-7f173000 r-xp 00010000 fe:00 77    /usr/lib/libm.so.6\n\
            7f200000-7f201000 rwxp 00000000 00:00 0 \n\
            7ffd0000-7ffd2000 r-xp 00000000 00:00 0     [vdso]";
        let code: Vec<_> =
            maps.lines().filter_map(|line| Mapping::parse(line, "/home/ann/my model (deleted)")).collect();
        let labels: Vec<_> = code.iter().map(Mapping::label).collect();
        assert_eq!(labels, ["[my model]", "[libm.so.6]", "[generated code]", "[vdso]"]);
        let files: Vec<_> = code.iter().map(|mapping| mapping.file().to_str().unwrap()).collect();
        assert_eq!(files, [EXECUTABLE, "/usr/lib/libm.so.6", "", ""]);
        assert_eq!((code[1].addresses.clone(), code[1].offset), (0x7f10_0000..0x7f17_3000, 0x1_0000));
    }
}
