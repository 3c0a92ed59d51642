//! Versions and version ranges, with npm's semantics.

use std::fmt;
use std::str::FromStr;

use semver::Version;

/// A range as npm's `semver` package parses it. Cargo's ranges, in the `semver` crate, have another grammar.
#[derive(Clone, Debug)]
pub struct Range {
    text: String,
    parsed: js_semver::Range,
}

#[derive(Debug, thiserror::Error)]
#[error("{text:?} is not a semver range")]
pub struct InvalidRange {
    pub text: String,
}

impl Range {
    /// A blank `text` matches every version, as in npm.
    pub fn parse(text: impl AsRef<str>) -> Result<Range, InvalidRange> {
        let text = text.as_ref().trim().to_owned();
        match js_semver::Range::parse(&text) {
            Ok(parsed) => Ok(Range { text, parsed }),
            Err(_) => Err(InvalidRange { text }),
        }
    }

    pub fn satisfies(&self, version: &Version) -> bool {
        js_semver::Version::parse(&version.to_string()).is_ok_and(|version| self.parsed.satisfies(&version))
    }
}

impl FromStr for Range {
    type Err = InvalidRange;

    fn from_str(text: &str) -> Result<Range, InvalidRange> {
        Range::parse(text)
    }
}

/// Prints the range as it was written.
impl fmt::Display for Range {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(if self.text.is_empty() { "*" } else { &self.text })
    }
}

/// Parses a version with an optional `v` prefix.
pub(crate) fn parse_version(text: &str) -> Option<Version> {
    Version::parse(text.strip_prefix('v').unwrap_or(text)).ok()
}

/// Like [`parse_version`], but `None` for 0.0.0, which Pi reports when it cannot determine its version.
pub(crate) fn parse_reported_version(text: &str) -> Option<Version> {
    parse_version(text).filter(|version| *version != Version::new(0, 0, 0))
}
