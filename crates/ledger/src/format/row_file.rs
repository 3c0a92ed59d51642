//! The file of one row.
//!
//! ```text
//! fingerprint: 5f0c1d6e9a3b7c42
//! fixture: extensions/answer.ts
//!
//! == since 0.84.0
//! absent
//!   lacks: ctx.isIdle
//!
//! == since 1.3.0
//! missing: not recorded
//!
//! == only 0.85.1 standalone
//! holds
//! ```

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use semver::Version;

use crate::ledger::Ledger;
use crate::row::{Cell, LedgerRow, MissingReason};

/// Not `snap`: `cargo insta test --unreferenced=delete` removes such files.
pub const ROW_EXTENSION: &str = "ledger";
const HEADING_PREFIX: &str = "\n== ";
const MISSING_PREFIX: &str = "missing: ";

/// `rpc::abort::anthropic` is stored in `rpc/abort__anthropic.ledger`.
pub fn get_row_path(id: &str) -> PathBuf {
    format!("{}.{ROW_EXTENSION}", id.replacen("::", "/", 1).replace("::", "__")).into()
}

/// The inverse of [`get_row_path`], for a path without its extension.
pub fn get_contract_id(path_stem: &Path) -> String {
    path_stem.to_string_lossy().replace(['/', '\\'], "::").replace("__", "::")
}

pub fn format_row(row: &LedgerRow) -> String {
    let mut text = format!("fingerprint: {}\n", row.fingerprint.as_deref().unwrap_or("none"));
    for fixture in &row.fixtures {
        text += &format!("fixture: {fixture}\n");
    }
    for (first_release, _, cell) in row.list_ranges() {
        text += &match cell {
            Cell::Recorded(snapshot) => format!("{HEADING_PREFIX}since {first_release}\n{snapshot}"),
            Cell::Missing(reason) => format!("{HEADING_PREFIX}since {first_release}\n{MISSING_PREFIX}{reason}\n"),
        };
    }
    for ((release, variant), snapshot) in &row.variants {
        text += &format!("{HEADING_PREFIX}only {release} {variant}\n{snapshot}");
    }
    text
}

pub fn parse_row(text: &str, ledger: &Ledger) -> Result<LedgerRow> {
    let mut blocks = text.split(HEADING_PREFIX);
    let mut row = parse_header(blocks.next().unwrap_or_default())?;
    let mut changes = BTreeMap::new();
    for block in blocks {
        let (heading, body) = block.split_once('\n').unwrap_or((block, ""));
        let is_duplicate = match heading.split_whitespace().collect::<Vec<_>>()[..] {
            ["since", release] => changes.insert(parse_release(release, ledger)?, parse_cell(body)?).is_some(),
            ["only", release, variant] => {
                row.variants.insert((parse_release(release, ledger)?, variant.into()), body.parse()?).is_some()
            }
            _ => bail!("`{heading}` is neither `since RELEASE` nor `only RELEASE VARIANT`"),
        };
        ensure!(!is_duplicate, "`{heading}` occurs twice");
    }
    row.cells = expand_changes(&changes, ledger);
    Ok(row)
}

/// Gives each release the cell of the latest change at or before it.
pub fn expand_changes(changes: &BTreeMap<Version, Cell>, ledger: &Ledger) -> BTreeMap<Version, Cell> {
    let find_cell = |release: &Version| Some((release.clone(), changes.range(..=release).next_back()?.1.clone()));
    ledger.releases().keys().filter_map(find_cell).collect()
}

pub fn parse_release(text: &str, ledger: &Ledger) -> Result<Version> {
    let release = text.parse().ok().filter(|release| ledger.releases().contains_key(release));
    release.with_context(|| format!("`{text}` is not a recorded release"))
}

fn parse_header(text: &str) -> Result<LedgerRow> {
    let mut row = LedgerRow::default();
    for line in text.lines().filter(|line| !line.is_empty()) {
        match line.split_once(": ") {
            Some(("fingerprint", "none")) => {}
            Some(("fingerprint", fingerprint)) => row.fingerprint = Some(fingerprint.into()),
            Some(("fixture", path)) => row.fixtures.extend([path.to_owned()]),
            _ => bail!("`{line}` is neither a fingerprint nor a fixture"),
        }
    }
    Ok(row)
}

fn parse_cell(text: &str) -> Result<Cell> {
    let Some(reason_text) = text.trim_end().strip_prefix(MISSING_PREFIX) else {
        return Ok(Cell::Recorded(std::sync::Arc::new(text.parse()?)));
    };
    let reason = MissingReason::ALL.into_iter().find(|reason| reason.to_string() == reason_text);
    reason.map(Cell::Missing).with_context(|| format!("`{reason_text}` is not a reason for a missing cell"))
}
