//! `format_1/` holds files that version 0.1.0 wrote. They end in `.txt` so that cargo-insta does not delete them.

use std::fs;
use std::path::Path;

use pi_conformance_ledger::{LedgerDirectory, Outcome, STANDALONE_VARIANT, read_file_tree};
use tempfile::TempDir;

const ID: &str = "compaction::limits::abort_cancels_a_manual_compaction";

fn copy_format_1_ledger() -> TempDir {
    let checkout = TempDir::new().unwrap();
    for (path, content) in read_file_tree(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format_1")).unwrap() {
        let copy = checkout.path().join("snapshots").join(path.to_str().unwrap().trim_end_matches(".txt"));
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::write(copy, content).unwrap();
    }
    checkout
}

#[test]
fn every_cell_keeps_its_text() {
    let checkout = copy_format_1_ledger();
    let snapshots = checkout.path().join("snapshots");
    let old_files = read_file_tree(&snapshots).unwrap();
    let directory = LedgerDirectory::new(&snapshots);
    let migrated = directory.read().unwrap();

    directory.update(|_| ()).unwrap();

    assert_eq!(directory.read().unwrap(), migrated);
    assert_eq!(migrated.rows().len(), 3);
    for (path, content) in old_files {
        let Some((_, release)) = path.to_str().unwrap().trim_end_matches(".snap").split_once('@') else { continue };
        let text = String::from_utf8(content).unwrap();
        let id = text.split('"').nth(1).unwrap();
        let snapshot = migrated.get_snapshot(id, &release.parse().unwrap()).unwrap();
        assert_eq!(text, format!("---\nexpression: \"{id}\"\n---\n{snapshot}"));
    }
    let row = &migrated.rows()[ID];
    assert_eq!(row.describe_history(), "does not hold on 0.84.0 to 0.84.4; holds on 0.85.0 to 1.11.0");
    assert_eq!(row.fingerprint, None);
    assert_eq!(row.cells.values().filter(|cell| cell.is_outdated()).count(), 5);
}

#[test]
fn replaces_snap_files_and_keeps_variants_and_other_files() {
    let checkout = copy_format_1_ledger();
    let snapshots = checkout.path().join("snapshots");
    let variant_path = "compaction/limits__abort_cancels_a_manual_compaction@0.85.1+standalone.snap";
    fs::write(snapshots.join(variant_path), "---\n---\nabsent\n").unwrap();
    fs::write(snapshots.join("notes.txt"), "mine").unwrap();
    let directory = LedgerDirectory::new(&snapshots);

    directory.update(|_| ()).unwrap();

    let files = read_file_tree(&snapshots).unwrap();
    let extensions: Vec<_> = files.keys().map(|path| path.extension().unwrap()).collect();
    assert_eq!(extensions, ["ledger", "ledger", "txt", "toml", "ledger"]);
    let ledger = directory.read().unwrap();
    let variant = ledger.rows()[ID].get_snapshot(&"0.85.1".parse().unwrap(), Some(STANDALONE_VARIANT));
    assert_eq!(variant.unwrap().outcome, Outcome::Absent);
}
