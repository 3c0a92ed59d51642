//! Converts between a ledger and its files, whose paths are relative to `snapshots/`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::format::index::{CURRENT_FORMAT, INDEX_FILE, ReleaseIndex, format_index};
use crate::format::migration::migrate_rows;
use crate::format::row_file::{ROW_EXTENSION, format_row, get_contract_id, get_row_path, parse_row};
use crate::ledger::Ledger;
use crate::row::LedgerRow;

/// `files` must include the index. Files that are not part of a ledger are ignored.
pub fn parse_ledger<'a>(files: impl IntoIterator<Item = (&'a Path, &'a [u8])>) -> Result<Ledger> {
    let files: Vec<(&Path, &[u8])> = files.into_iter().collect();
    let index_file = files.iter().find(|(path, _)| *path == Path::new(INDEX_FILE));
    let (_, index_content) = index_file.with_context(|| format!("the ledger has no {INDEX_FILE}"))?;
    let index: ReleaseIndex = toml::from_slice(index_content).context(INDEX_FILE)?;

    let mut ledger = Ledger::default();
    for entry in index.entries {
        ledger.add_release(entry.version, entry.release);
    }
    let rows = match index.format {
        1 => migrate_rows(&files, &ledger)?,
        CURRENT_FORMAT => parse_rows(&files, &ledger)?,
        format => bail!("the ledger has format {format}, and this build reads formats 1 to {CURRENT_FORMAT}"),
    };
    for (id, row) in rows {
        ledger.set_row(&id, row);
    }
    Ok(ledger)
}

fn parse_rows(files: &[(&Path, &[u8])], ledger: &Ledger) -> Result<BTreeMap<String, LedgerRow>> {
    let mut rows = BTreeMap::new();
    for (path, content) in files {
        if path.extension() == Some(ROW_EXTENSION.as_ref()) {
            let text = String::from_utf8_lossy(content).replace("\r\n", "\n");
            let row = parse_row(&text, ledger).with_context(|| path.display().to_string())?;
            rows.insert(get_contract_id(&path.with_extension("")), row);
        }
    }
    Ok(rows)
}

pub fn format_ledger(ledger: &Ledger) -> BTreeMap<PathBuf, String> {
    let row_files = ledger.rows().iter().map(|(id, row)| (get_row_path(id), format_row(row)));
    row_files.chain([(INDEX_FILE.into(), format_index(ledger))]).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::ledger::Release;
    use crate::test_support::{build_ledger, build_snapshot, build_version};

    fn parse_files(files: &BTreeMap<PathBuf, String>) -> Result<Ledger> {
        parse_ledger(files.iter().map(|(path, text)| (path.as_path(), text.as_bytes())))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 128, ..Default::default() })]

        #[test]
        fn round_trip_preserves_the_ledger(first in "h[hfoa-]{5}", second in "[hfoa-]{6}", uses_crlf: bool) {
            let mut ledger = build_ledger(&[&first, &second]);
            ledger.add_release(build_version(5), Release { package: Some("@old/pi".into()), ..Release::default() });
            let mut row = ledger.rows()["a::c0"].clone();
            row.fingerprint = Some("0123".into());
            row.fixtures.insert("extensions/a b.ts".into());
            row.variants.insert((build_version(2), "win32+standalone".into()), build_snapshot('a'));
            ledger.set_row("a::b::c", row);

            let mut files = format_ledger(&ledger);
            if uses_crlf {
                files.values_mut().for_each(|text| *text = text.replace('\n', "\r\n"));
            }
            prop_assert_eq!(parse_files(&files).unwrap(), ledger);
        }
    }

    #[rstest::rstest]
    #[case("a/c0.ledger", "\n== since 1.3.0\nholds\n", "not a recorded release")]
    #[case("a/c0.ledger", "\n== since 1.2.0\ninconclusive\n", "the first line is not")]
    #[case("a/c0.ledger", "\n== since 1.2.0\nholds\n\n== since 1.2.0\nabsent\n", "occurs twice")]
    #[case("a/c0.ledger", "\n== since 1.2.0\nmissing: typo\n", "not a reason")]
    #[case("a/c0.ledger", "<<<<<<< HEAD\n", "neither a fingerprint nor a fixture")]
    #[case(INDEX_FILE, "format = 3", "format 3")]
    fn rejects_a_malformed_file(#[case] path: &str, #[case] text: &str, #[case] expected_message: &str) {
        let mut files = format_ledger(&build_ledger(&["hh"]));
        files.insert(path.into(), text.into());
        let error = format!("{:#}", parse_files(&files).unwrap_err());
        assert!(error.contains(expected_message), "{error}");
    }
}
