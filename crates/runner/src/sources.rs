//! The sources that a contract cites, with their URLs.

use pi_conformance_harness::Contract;
use pi_conformance_ledger::Ledger;
use serde::Serialize;

use crate::markdown::format_inline_code;

const REPOSITORY_URL: &str = "https://github.com/earendil-works/pi";

#[derive(Serialize)]
pub struct SourceLink {
    text: &'static str,
    /// None for build output, which is in the package but not in the repository.
    url: Option<String>,
}

impl SourceLink {
    pub fn to_markdown(&self) -> String {
        match &self.url {
            Some(url) if url == self.text => format!("<{url}>"),
            Some(url) => format!("[{}]({url})", format_inline_code(self.text)),
            None => format_inline_code(self.text),
        }
    }
}

pub fn list_source_links(contract: &Contract, ledger: &Ledger) -> Vec<SourceLink> {
    contract.source.split_whitespace().map(|text| SourceLink { text, url: find_source_url(text, ledger) }).collect()
}

/// A file of Pi's is linked at the newest recorded release, against which its anchor is checked.
fn find_source_url(source: &str, ledger: &Ledger) -> Option<String> {
    let format_url =
        |release: &str, path: &str| format!("{REPOSITORY_URL}/blob/v{release}/packages/coding-agent/{path}");
    match source.split_once('#') {
        _ if source.starts_with("https://") => Some(source.to_owned()),
        _ if source.starts_with("dist/") || source.starts_with("node_modules/") => None,
        // GitHub's anchor would need the date too. A release's own changelog starts with its entry.
        Some((path @ "CHANGELOG.md", release)) => Some(format_url(release, path)),
        _ => Some(format_url(&ledger.newest()?.to_string(), source)),
    }
}
