//! Reads Pi's `CHANGELOG.md`.

use pi_conformance_harness::install::Version;
use serde::Serialize;

const HEADING_PREFIX: &str = "## [";

#[derive(Debug, PartialEq, Serialize)]
pub struct ReleaseNotes {
    pub version: Version,
    /// The heading and the entries, verbatim.
    pub text: String,
}

/// The notes of each version after `before`, up to and including `after`, oldest first.
pub fn extract_release_notes(changelog: &str, before: &Version, after: &Version) -> Vec<ReleaseNotes> {
    let changelog = format!("\n{changelog}");
    let mut notes = Vec::from_iter(changelog.split(&format!("\n{HEADING_PREFIX}")).skip(1).filter_map(parse_section));
    notes.retain(|notes| *before < notes.version && notes.version <= *after);
    notes.sort_by(|left, right| left.version.cmp(&right.version));
    notes
}

/// `section` starts after the heading's prefix. `None` for a heading without a version, such as `[Unreleased]`.
fn parse_section(section: &str) -> Option<ReleaseNotes> {
    let (version, _) = section.split_once(']')?;
    Some(ReleaseNotes { version: version.parse().ok()?, text: format!("{HEADING_PREFIX}{}", section.trim_end()) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn excludes_the_older_release_and_includes_the_newer() {
        let changelog =
            "## [1.10.0] - d\n\n- ten\n\n## [Unreleased]\n## [1.9.0]\n### Fixed\n- nine\n## [1.8.0]\n- eight";
        let notes = extract_release_notes(changelog, &Version::new(1, 8, 0), &Version::new(1, 10, 0));
        let texts = Vec::from_iter(notes.into_iter().map(|notes| notes.text));
        assert_eq!(texts, ["## [1.9.0]\n### Fixed\n- nine", "## [1.10.0] - d\n\n- ten"]);
    }
}
