//! The members of an npm, Yarn, Bun or pnpm workspace.

use std::fs;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use walkdir::WalkDir;
use yaml_rust2::YamlLoader;

use crate::manifest::{MANIFEST_FILE, Manifest};

struct MemberPatterns {
    included: Vec<Pattern>,
    excluded: Vec<Pattern>,
}

impl MemberPatterns {
    /// Has no patterns if `root` is not the root of a workspace.
    fn read(root: &Path) -> MemberPatterns {
        let mut patterns = MemberPatterns { included: Vec::new(), excluded: Vec::new() };
        for text in read_pnpm_patterns(root).or_else(|| read_manifest_patterns(root)).unwrap_or_default() {
            let (list, text) = match text.strip_prefix('!') {
                Some(text) => (&mut patterns.excluded, text),
                None => (&mut patterns.included, text.as_str()),
            };
            list.extend(Pattern::new(text.trim_start_matches("./").trim_end_matches('/')));
        }
        patterns
    }

    fn matches(&self, relative_path: &Path) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let is_match = |pattern: &Pattern| pattern.matches_path_with(relative_path, options);
        self.included.iter().any(is_match) && !self.excluded.iter().any(is_match)
    }

    fn max_depth(&self) -> usize {
        let patterns = self.included.iter().map(Pattern::as_str);
        patterns.map(|text| if text.contains("**") { usize::MAX } else { text.split('/').count() }).max().unwrap_or(0)
    }
}

fn read_pnpm_patterns(root: &Path) -> Option<Vec<String>> {
    let documents = YamlLoader::load_from_str(&fs::read_to_string(root.join("pnpm-workspace.yaml")).ok()?).ok()?;
    let patterns = documents.first()?["packages"].as_vec()?;
    Some(patterns.iter().filter_map(|pattern| pattern.as_str().map(String::from)).collect())
}

/// `workspaces` is a list, or an object with the list in `packages`.
fn read_manifest_patterns(root: &Path) -> Option<Vec<String>> {
    let workspaces = Manifest::read(root).ok()?.workspaces;
    let patterns = workspaces.get("packages").unwrap_or(&workspaces).as_array()?;
    Some(patterns.iter().filter_map(|pattern| pattern.as_str().map(String::from)).collect())
}

/// The directories of the members, sorted. Empty if `root` is not the root of a workspace.
pub fn list_workspace_members(root: &Path) -> Vec<PathBuf> {
    let patterns = MemberPatterns::read(root);
    let walker = WalkDir::new(root).max_depth(patterns.max_depth()).sort_by_file_name().into_iter();
    let entries = walker.filter_entry(|entry| entry.file_name() != "node_modules" && entry.file_name() != ".git");
    entries
        .flatten()
        .filter(|entry| entry.depth() > 0)
        .map(|entry| entry.into_path())
        .filter(|path| path.strip_prefix(root).is_ok_and(|relative_path| patterns.matches(relative_path)))
        .filter(|path| path.join(MANIFEST_FILE).is_file())
        .collect()
}

/// The nearest ancestor of `member` that lists it as a member.
pub fn find_workspace_root(member: &Path) -> Option<&Path> {
    member.ancestors().skip(1).find(|root| {
        member.strip_prefix(root).is_ok_and(|relative_path| MemberPatterns::read(root).matches(relative_path))
    })
}
