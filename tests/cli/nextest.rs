//! The tests that the `contracts` executable gives to nextest.

use pi_conformance::SUITE;
use pi_conformance_harness::TestTarget;
use pi_conformance_install::Cache;
use pi_conformance_ledger::Ledger;
use pi_conformance_runner::Catalogue;
use pi_conformance_runner::assessment::ContractRunner;
use pi_conformance_runner::exit::Verdict;
use pi_conformance_runner::nextest::{TestCase, build_contract_test};
use pi_conformance_runner::result_store::ResultStore;

use crate::support::{NEW, OLD, resolve_release};

/// It is absent on `OLD` and holds on `NEW`. It starts no process, which this executable could not supervise.
const ID: &str = "package::bundle::the_runtime_is_shipped";

fn build_test(release: &str, ledger: Ledger) -> TestCase {
    let cache = Box::leak(Box::new(Cache::from_env().unwrap()));
    let test_target = Box::leak(Box::new(TestTarget::new(resolve_release(release), cache, &SUITE.fixtures).unwrap()));
    let runner = ContractRunner::new(test_target, Box::leak(Box::new(ledger)), cache, None).unwrap();
    let contract = Catalogue::from_linked_contracts().unwrap().contracts()[ID];
    let results = ResultStore::new(Default::default());
    build_contract_test(ID, contract, Box::leak(Box::new(runner)), Box::leak(Box::new(results)))
}

#[rstest::rstest]
#[case(OLD, Some(format!("{ID} [known to be absent]")))]
#[case(NEW, None)]
fn name_is_the_id_and_a_known_failure_is_in_the_output(#[case] release: &str, #[case] expected: Option<String>) {
    let test = build_test(release, SUITE.load_stored_row(ID).unwrap());
    assert_eq!(test.name, ID);
    assert!(!test.is_skipped);
    let result = (test.run)();
    assert_eq!((result.verdict, result.message), (Verdict::AsExpected, expected));
}

#[test]
fn missing_cell_is_skipped_and_does_not_pass_when_forced() {
    let mut ledger = SUITE.load_stored_row(ID).unwrap();
    let mut row = ledger.rows()[ID].clone();
    row.cells.remove(&NEW.parse().unwrap());
    ledger.set_row(ID, row);

    let test = build_test(NEW, ledger);
    assert!(test.is_skipped);
    let result = (test.run)();
    assert_eq!(result.verdict, Verdict::Skipped);
    assert!(result.message.unwrap().contains("record --missing"));
}
