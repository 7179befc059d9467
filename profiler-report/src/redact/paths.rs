//! Paths of Linux, macOS and Windows, as text: a profile is often read on another system than it was made on.

use std::ops::Range;

const SEPARATORS: [char; 2] = ['/', '\\'];
/// The folders of a package that hold its sources.
const SOURCE_FOLDERS: [&str; 4] = ["src", "examples", "benches", "tests"];
/// A folder's name in a sentence is taken to have at most this many spaces.
const MOST_SPACES: usize = 3;

pub(super) fn components(path: &str) -> Vec<&str> {
    path.split(SEPARATORS).filter(|part| !part.is_empty()).collect()
}

fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/' | b'\\' | b'~', ..] | [_, b':', b'/' | b'\\', ..])
}

/// The position of the component that is a home folder.
fn home_in(parts: &[&str]) -> Option<usize> {
    let holds_homes = |part: &str| {
        matches!(
            part.trim_end_matches(|last: char| last.is_ascii_digit()),
            "home" | "homes" | "Users" | "Documents and Settings"
        )
    };
    let is_top = |position: usize| position == 0 || parts[position - 1].ends_with(':');
    let above_tools = parts.iter().position(|part| matches!(*part, ".cargo" | ".rustup" | ".cache"));
    let by_name = (0..parts.len()).find_map(|position| match parts[position] {
        part if is_top(position) && (part == "root" || part.starts_with('~')) => Some(position),
        // Further down, `users` is more often part of a route than of a path.
        part if holds_homes(part) || (is_top(position) && part.eq_ignore_ascii_case("users")) => {
            (position + 1 < parts.len()).then_some(position + 1)
        }
        _ => None,
    });
    by_name.or(above_tools.and_then(|tools| tools.checked_sub(1)))
}

/// The user whose home the path leads through. Empty where there is none.
pub(super) fn owner(path: &str) -> &str {
    let parts = components(path);
    home_in(&parts).map_or("", |home| parts[home].trim_start_matches('~'))
}

pub(super) fn owner_of_source(file: &str) -> &str {
    if is_in_workspace(file) { "" } else { owner(file) }
}

/// Cargo names the files of the user's workspace from its root.
fn is_in_workspace(file: &str) -> bool {
    let parts = components(file);
    let is_copy = parts.windows(3).any(|run| run[0] == "layer-profiler" && run[2] == "tree");
    !is_absolute(file) && !is_copy && !matches!(parts.first(), Some(&(".." | "vendor" | "target")))
}

/// A file of a package that Cargo downloaded, from the package's folder on.
pub(crate) fn in_download(file: &str) -> Option<String> {
    let parts = components(file);
    (0..parts.len()).rev().find_map(|start| match &parts[start..] {
        ["registry", "src", index, rest @ ..] if index.contains('-') && rest.len() > 1 => {
            Some(rest.join("/"))
        }
        ["git", "checkouts", repository, revision, rest @ ..] => match package_in(rest) {
            Some(package) => Some(rest[package..].join("/")),
            None => {
                let name = repository.rsplit_once('-').map_or(*repository, |(name, _hash)| name);
                Some(format!("{name}-{revision}/{}", rest.join("/")))
            }
        },
        _ => None,
    })
}

/// The position of the innermost folder that looks like a package's.
fn package_in(parts: &[&str]) -> Option<usize> {
    // What a build script wrote is in no package.
    let end = parts.iter().rposition(|part| *part == "out").filter(|_| parts.contains(&"build"));
    let holds_sources = |part: &str| SOURCE_FOLDERS.contains(&part);
    let package = parts.windows(2).rposition(|pair| !holds_sources(pair[0]) && holds_sources(pair[1]))?;
    end.is_none_or(|out| package > out).then_some(package)
}

/// A source file, from the user's workspace or from its package's folder on. Else its name alone.
pub(super) fn shareable_source(file: &str, users: &[String]) -> String {
    if let Some(short) = in_download(file) {
        return short;
    }
    if is_in_workspace(file) {
        return file.into();
    }
    let parts = components(file);
    let is_home = |position: usize| {
        home_in(&parts) == Some(position) || users.iter().any(|user| user == parts[position])
    };
    let package = package_in(&parts).filter(|&package| !is_home(package) && parts[package] != "..");
    parts[package.unwrap_or(parts.len().saturating_sub(1))..].join("/")
}

/// Where a text has paths that lead through a home folder.
pub(super) fn private_in(text: &str, users: &[String]) -> Vec<Range<usize>> {
    let ends_word = |character: char| character.is_whitespace() || "`\"'=,;|()[]{}<>".contains(character);
    let word_end = |from: usize| text[from..].find(ends_word).map_or(text.len(), |length| from + length);
    let mut found = Vec::new();
    let mut from = 0;
    while let Some(separator) = text[from..].find(SEPARATORS).map(|offset| from + offset) {
        let start = from + text[from..separator].trim_end_matches(|character| !ends_word(character)).len();
        let mut end = word_end(separator);
        from = end;
        // A space is part of the path if a word soon after it goes on with the path.
        let mut ahead = end;
        let mut spaces = 0;
        while spaces < MOST_SPACES && text[ahead..].starts_with(' ') && !is_absolute(&text[ahead + 1..]) {
            let word = ahead + 1..word_end(ahead + 1);
            ahead = word.end;
            spaces += 1;
            if text[word].contains(SEPARATORS) {
                end = ahead;
                spaces = 0;
            }
        }
        if text[..start].ends_with(['`', '"']) && text[ahead..].starts_with(['`', '"']) {
            end = ahead;
        }
        let path = text[start..end].trim_end_matches(['.', ':']);
        let parts = components(path);
        let is_users = is_absolute(path) && users.iter().any(|user| parts.contains(&user.as_str()));
        // `home/away` is no path, but `file:///home/x` and `../home/x` are.
        let has_home =
            home_in(&parts).is_some_and(|home| home > 1 || is_absolute(path) || parts[0].ends_with(':'));
        if is_users || has_home {
            found.push(start..start + path.len());
            from = end;
        }
    }
    found
}
