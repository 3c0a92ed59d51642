//! Rules that the contracts and the ledger keep as a whole. `pi-conformance check` applies the same functions.

use std::path::Path;

use include_dir::{Dir, DirEntry, File};
use pi_conformance::SUITE;
use pi_conformance_ledger::{INDEX_FILE, LedgerRow, format_ledger, format_row, get_row_path, read_file_tree};
use pi_conformance_runner::check::{list_broken_sources, list_orphan_rows, list_row_problems};
use pi_conformance_runner::checkout::Checkout;
use pi_conformance_runner::diff::{DiffReport, DiffRequest, load_diff_sides};
use pi_conformance_runner::exit::ExitStatus;
use pi_conformance_runner::fingerprint::Fingerprinter;
use pi_conformance_runner::matrix::Matrix;
use pi_conformance_runner::pool::ThreadPool;
use pi_conformance_runner::{Catalogue, Suite};

use crate::record::TestCheckout;
use crate::support::{CHECKOUT, NEW, OLD, OVERRIDE, resolve_release, run_for_json};

fn load_catalogue() -> Catalogue {
    Catalogue::from_linked_contracts().unwrap()
}

#[track_caller]
fn assert_no_problems(problems: Vec<String>) {
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn command_lists_the_contracts_that_tests_link() {
    let output = run_for_json(&["list"], 0);
    let ids: Vec<_> = output["contracts"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap()).collect();
    assert_eq!(ids, Vec::from_iter(load_catalogue().contracts().keys()));
}

#[test]
fn every_contract_has_a_current_row() {
    let ledger = SUITE.load_stored_ledger().unwrap();
    assert_no_problems(list_row_problems(
        load_catalogue().contracts(),
        &ledger,
        &SUITE.create_fingerprinter().unwrap(),
    ));
}

#[test]
fn every_row_has_a_contract() {
    assert_no_problems(list_orphan_rows(&load_catalogue(), &SUITE.load_stored_ledger().unwrap()));
}

#[rstest::rstest]
fn reformatting_the_contracts_changes_no_fingerprint(#[values(60, 200)] max_width: usize) {
    let checkout = TestCheckout::new();
    let directory = checkout.resolve_path("tests/contracts");
    let original_sources = read_file_tree(&directory).unwrap();
    let mut rustfmt = assert_cmd::Command::new("rustfmt");
    rustfmt.args(["--edition=2024", &format!("--config=max_width={max_width}")]).arg(directory.join("lib.rs"));
    rustfmt.assert().success();
    let reformatted_sources = read_file_tree(&directory).unwrap();
    assert!(reformatted_sources != original_sources);

    let [original, reformatted] = [original_sources, reformatted_sources]
        .map(|sources| Fingerprinter::new(&sources, &Default::default()).unwrap());
    for id in load_catalogue().contracts().keys() {
        let [expected, actual] =
            [&original, &reformatted].map(|it| it.compute_fingerprint(id, &Default::default()).unwrap());
        assert_eq!(actual, expected, "{id}");
    }
}

#[test]
fn ledger_files_are_as_record_writes_them() {
    let files = read_file_tree(&Path::new(CHECKOUT).join("snapshots")).unwrap();
    for (path, text) in format_ledger(&SUITE.load_stored_ledger().unwrap()) {
        assert_eq!(String::from_utf8_lossy(&files[&path]), text, "{path:?}");
    }
    // `cargo insta test --unreferenced=delete` would remove these.
    assert_eq!(files.keys().find(|path| path.extension() == Some("snap".as_ref())), None);
}

#[test]
fn every_source_exists_in_pi() {
    let newest = resolve_release(&SUITE.load_release_index().unwrap().newest().unwrap().to_string());
    assert_no_problems(list_broken_sources(load_catalogue().contracts(), newest.package_directory().unwrap()));
}

#[test]
fn every_test_file_is_declared_as_a_module() {
    let checkout = Checkout::new(CHECKOUT);
    assert_no_problems(checkout.list_undeclared_contract_modules().unwrap());
    assert_no_problems(checkout.list_undeclared_modules("tests/cli", "main.rs").unwrap());
}

/// The real suite, whose ledger has only the row of `id`, with a fingerprint of other code.
fn build_suite_with_stale_row(id: &str) -> Suite {
    let row = LedgerRow { fingerprint: Some("0".into()), ..SUITE.load_stored_row(id).unwrap().rows()[id].clone() };
    let row_file = File::new(get_row_path(id).display().to_string().leak(), format_row(&row).leak().as_bytes());
    let index_file = SUITE.snapshots.get_file(INDEX_FILE).unwrap().clone();
    let snapshots = Dir::new("", vec![DirEntry::File(index_file), DirEntry::File(row_file)].leak());
    Suite { snapshots, fixtures: SUITE.fixtures.clone(), ..SUITE }
}

#[test]
fn diff_and_report_do_not_serve_a_stale_row() {
    let suite = build_suite_with_stale_row(OVERRIDE);
    let ledger = suite.load_ledger().unwrap();
    let contracts = load_catalogue().select_contracts(&[OVERRIDE.into()]).unwrap();
    let request = DiffRequest {
        before: OLD.parse().unwrap(),
        after: NEW.parse().unwrap(),
        contracts: &contracts,
        rerun: false,
        wait_timeout: Default::default(),
    };

    let sides = load_diff_sides(&request, &suite, &ledger, &ThreadPool::new(None).unwrap()).unwrap();
    let report = DiffReport::new(sides, &contracts, &ledger);
    assert_eq!(report.exit_status(), ExitStatus::Inconclusive);
    assert!(report.not_compared[0].missing.reason.contains("stale"));

    let matrix = serde_json::to_value(Matrix::new(&contracts, &ledger)).unwrap();
    assert!(matrix["contracts"][0]["cells"].as_array().unwrap().iter().all(|cell| cell["status"] == "not_run"));
}
