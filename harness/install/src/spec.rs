//! The text with which a user names a Pi.

use std::fmt;
use std::path::{Path, PathBuf, is_separator};
use std::str::FromStr;

use anyhow::{Error, Result, bail, ensure};
use semver::Version;

use crate::version::{Range, parse_version};

/// The value of `--pi` or `PI_UNDER_TEST`.
#[derive(Clone, Debug, PartialEq)]
pub enum TargetSpec {
    Release(Version),
    Tag(String),
    Path(PathBuf),
}

impl FromStr for TargetSpec {
    type Err = Error;

    fn from_str(text: &str) -> Result<TargetSpec> {
        let text = text.trim();
        ensure!(!text.is_empty(), "the value is empty: name a Pi by a version, a dist-tag or a path");
        if text == "latest" {
            return Ok(TargetSpec::Tag(text.to_owned()));
        }
        if text.contains(is_separator) || text.ends_with(".tgz") || text.ends_with(".tar.gz") {
            return Ok(TargetSpec::Path(text.into()));
        }
        if let Some(version) = parse_version(text) {
            return Ok(TargetSpec::Release(version));
        }
        if let Some(path) = resolve_bare_name(text)? {
            return Ok(TargetSpec::Path(path));
        }
        ensure!(Range::parse(text).is_err(), "`{text}` is a range: name one version in full, such as 1.3.0");
        Ok(TargetSpec::Tag(text.to_owned()))
    }
}

impl fmt::Display for TargetSpec {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            TargetSpec::Release(version) => version.fmt(formatter),
            TargetSpec::Tag(tag) => tag.fmt(formatter),
            TargetSpec::Path(path) => path.display().fmt(formatter),
        }
    }
}

/// Resolves a name without a separator on PATH or in the working directory. `pi` is always the command, as in a shell.
fn resolve_bare_name(name: &str) -> Result<Option<PathBuf>> {
    let is_local = Path::new(name).exists();
    match which::which(name).ok() {
        Some(executable) if name == "pi" || !is_local => Ok(Some(executable)),
        Some(executable) => bail!("`{name}` is ambiguous: write ./{name} or {}", executable.display()),
        None if name == "pi" && is_local => bail!("`pi` is not on PATH: write ./pi for the one in this directory"),
        None => Ok(is_local.then(|| name.into())),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("1.3.0", TargetSpec::Release(Version::new(1, 3, 0)))]
    #[case(" v1.3.0\n", TargetSpec::Release(Version::new(1, 3, 0)))]
    #[case("2.0.0-rc.1", TargetSpec::Release("2.0.0-rc.1".parse().unwrap()))]
    #[case("latest", TargetSpec::Tag("latest".into()))]
    #[case("legacy-node20", TargetSpec::Tag("legacy-node20".into()))]
    #[case("./1.3.0", TargetSpec::Path("./1.3.0".into()))]
    #[case("1.3.0.tgz", TargetSpec::Path("1.3.0.tgz".into()))]
    #[case("1.3.0-rc.1.tgz", TargetSpec::Path("1.3.0-rc.1.tgz".into()))]
    #[case("src", TargetSpec::Path("src".into()))]
    #[case("npm", TargetSpec::Path(which::which("npm").unwrap()))]
    fn parses_and_round_trips(#[case] text: &str, #[case] expected: TargetSpec) {
        assert_eq!(text.parse::<TargetSpec>().unwrap(), expected);
        assert_eq!(expected.to_string().parse::<TargetSpec>().unwrap(), expected);
    }

    #[rstest]
    fn rejects_a_range(#[values("^1.2", "1.3", "1", "~1.3.0", ">=1.0.0 <2", "1.x", "=*")] text: &str) {
        let error = text.parse::<TargetSpec>().unwrap_err().to_string();
        assert!(error.contains("is a range"), "{error}");
    }

    #[test]
    fn rejects_a_blank_value() {
        assert!(" ".parse::<TargetSpec>().is_err());
    }
}
