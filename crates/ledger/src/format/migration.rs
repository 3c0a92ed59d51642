//! Reads format 1, which had one insta file for each change: `<area>/<name>@<release>[+<variant>].snap`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};

use crate::format::row_file::{expand_changes, get_contract_id, parse_release};
use crate::ledger::Ledger;
use crate::row::LedgerRow;
use crate::snapshot::Snapshot;

pub const FORMAT_1_EXTENSION: &str = "snap";

/// The rows have no fingerprint.
pub fn migrate_rows(files: &[(&Path, &[u8])], ledger: &Ledger) -> Result<BTreeMap<String, LedgerRow>> {
    let mut rows = BTreeMap::new();
    for (path, content) in files {
        if path.extension() == Some(FORMAT_1_EXTENSION.as_ref()) {
            add_snapshot_file(&mut rows, path, content, ledger).with_context(|| path.display().to_string())?;
        }
    }
    for row in rows.values_mut() {
        row.cells = expand_changes(&row.cells, ledger);
    }
    Ok(rows)
}

fn add_snapshot_file(
    rows: &mut BTreeMap<String, LedgerRow>,
    path: &Path,
    content: &[u8],
    ledger: &Ledger,
) -> Result<()> {
    let name = path.with_extension("").to_string_lossy().into_owned();
    let (path_stem, column) = name.rsplit_once('@').context("the file name has no `@RELEASE`")?;
    let text = str::from_utf8(content)?.replace("\r\n", "\n");
    let (_header, body) = text.split_once("\n---\n").context("the file has no insta header")?;
    let snapshot: Snapshot = body.parse()?;
    let row = rows.entry(get_contract_id(Path::new(path_stem))).or_default();
    if let Some((release, variant)) = column.split_once('+') {
        row.variants.insert((parse_release(release, ledger)?, variant.into()), snapshot);
    } else {
        row.cells.insert(parse_release(column, ledger)?, snapshot.into());
    }
    Ok(())
}
