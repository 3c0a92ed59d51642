//! `releases.toml`: the format number and the recorded releases.

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::ledger::{Ledger, Release};

pub const INDEX_FILE: &str = "releases.toml";
pub const CURRENT_FORMAT: u32 = 2;

#[derive(Serialize, Deserialize)]
pub struct ReleaseIndex {
    pub format: u32,
    #[serde(default, rename = "release")]
    pub entries: Vec<ReleaseIndexEntry>,
}

#[derive(Serialize, Deserialize)]
pub struct ReleaseIndexEntry {
    pub version: Version,
    #[serde(flatten)]
    pub release: Release,
}

pub fn format_index(ledger: &Ledger) -> String {
    let releases = ledger.releases().clone().into_iter();
    let entries = releases.map(|(version, release)| ReleaseIndexEntry { version, release }).collect();
    let index = toml::to_string(&ReleaseIndex { format: CURRENT_FORMAT, entries }).expect("an index is valid TOML");
    format!("# The recorded releases. Written by `pi-conformance record`.\n{index}")
}
