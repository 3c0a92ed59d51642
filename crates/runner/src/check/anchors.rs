//! Checks that the files and headings which contracts cite exist in Pi's package.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::catalogue::ContractSelection;

/// One message for each citation that `package_directory` lacks. URLs are not fetched.
pub fn list_broken_sources(contracts: &ContractSelection, package_directory: &Path) -> Vec<String> {
    let mut messages = BTreeSet::new();
    for contract in contracts.values() {
        let citations = [contract.source, contract.contradicts, contract.disputed];
        for source in citations.into_iter().flat_map(str::split_whitespace).filter(|it| !it.starts_with("https://")) {
            let (path, anchor) = source.split_once('#').unwrap_or((source, ""));
            let problem = match fs::read_to_string(package_directory.join(path)) {
                Err(_) => "Pi's package has no such file",
                Ok(page) if !anchor.is_empty() && !has_anchor(&page, anchor) => "that file has no such heading",
                Ok(_) => continue,
            };
            messages.insert(format!("{} cites {source}, but {problem}", contract.file));
        }
    }
    messages.into_iter().collect()
}

/// A changelog heading such as `## [1.2.0] - 2026-01-01` is cited by its version.
fn has_anchor(page: &str, anchor: &str) -> bool {
    let mut headings = page.lines().filter(|line| line.starts_with('#'));
    headings.any(|heading| slugify_heading(heading) == anchor || heading.contains(&format!("[{anchor}]")))
}

/// The anchor that GitHub gives a heading.
fn slugify_heading(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|character| character.is_alphanumeric() || "-_".contains(*character)).collect()
}
