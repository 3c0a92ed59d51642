//! The names that selectors and paths may contain. Any other name is treated as a typo.

use std::collections::HashSet;
use std::fmt;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NameKind {
    /// The `type` of a transcript or session entry.
    EntryType,
    /// What follows the colon of a selector: a command, role, tool, UI method, hook or fixture report.
    EntryName,
    /// One segment of a path.
    Field,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("`{name}` is not a known {kind}: correct it, or add it under [{kind}] in harness/selector/names.txt")]
pub struct UnknownNameError {
    pub kind: NameKind,
    pub name: String,
}

impl fmt::Display for NameKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::EntryType => "entry type",
            Self::EntryName => "entry name",
            Self::Field => "field",
        })
    }
}

pub fn list_names(kind: NameKind) -> impl Iterator<Item = &'static str> {
    let heading = format!("[{kind}]");
    let lines = include_str!("../names.txt").lines().skip_while(move |line| *line != heading).skip(1);
    lines.take_while(|line| !line.is_empty())
}

pub fn check_name(kind: NameKind, name: &str) -> Result<(), UnknownNameError> {
    static KNOWN_NAMES: LazyLock<HashSet<(NameKind, &str)>> = LazyLock::new(|| {
        let kinds = [NameKind::EntryType, NameKind::EntryName, NameKind::Field];
        kinds.into_iter().flat_map(|kind| list_names(kind).map(move |name| (kind, name))).collect()
    });
    if KNOWN_NAMES.contains(&(kind, name)) { Ok(()) } else { Err(UnknownNameError { kind, name: name.into() }) }
}

/// A path is field names and array indices joined by dots. The empty path is the value itself.
pub fn check_path(path: &str) -> Result<(), UnknownNameError> {
    if path.is_empty() {
        return Ok(());
    }
    let mut fields = path.split('.').filter(|segment| segment.parse::<usize>().is_err());
    fields.try_for_each(|field| check_name(NameKind::Field, field))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn path_with_unknown_or_empty_field_is_rejected() {
        assert_eq!(check_path("message.content.0.text"), Ok(()));
        assert_eq!(check_path("message.stopreason").unwrap_err().name, "stopreason");
        assert_eq!(check_path("message..content").unwrap_err().name, "");
    }
}
