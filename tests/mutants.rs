//! Proves that contracts can fail: each edit in `fixtures/mutants/` must turn the contracts that it names red.

#[path = "cli/copy.rs"]
mod copy;

use std::collections::{BTreeMap, BTreeSet};
use std::process::{Command, ExitCode};

use copy::{BUNDLE, PiCopy, resolve_release};
use libtest_mimic::{Arguments, Failed, Trial};
use pi_conformance::SUITE;
use serde::Deserialize;
use serde_json::Value;

/// The release that the edits are written for.
const RELEASE: &str = "1.11.0";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Mutant {
    file: Option<String>,
    from: String,
    to: String,
    caught_by: BTreeSet<String>,
}

fn main() -> ExitCode {
    let (mut trials, mut contract_ids) = (Vec::new(), BTreeSet::new());
    for file in SUITE.fixtures.get_dir("mutants").unwrap().files() {
        let mutants: BTreeMap<String, Mutant> =
            toml::from_slice(file.contents()).unwrap_or_else(|error| panic!("{}: {error}", file.path().display()));
        for (name, mutant) in mutants {
            contract_ids.extend(mutant.caught_by.clone());
            let name = format!("{}::{name}", file.path().file_stem().unwrap().display());
            trials.push(Trial::test(name, move || check_mutant_is_caught(&mutant)));
        }
    }
    trials.push(Trial::test("control", move || check_unedited_copy(&contract_ids)));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn check_mutant_is_caught(mutant: &Mutant) -> Result<(), Failed> {
    let pi =
        PiCopy::from_release(RELEASE).with_edit(mutant.file.as_deref().unwrap_or(BUNDLE), &mutant.from, &mutant.to);
    check_results(&pi, &mutant.caught_by, |result| {
        result["as_expected"] == false && result["outcome"] != "inconclusive"
    })
}

fn check_unedited_copy(contracts: &BTreeSet<String>) -> Result<(), Failed> {
    check_results(&PiCopy::from_release(RELEASE), contracts, |result| {
        result["as_expected"] == true && result["outcome"] == "holds"
    })
}

fn check_results(pi: &PiCopy, contracts: &BTreeSet<String>, is_expected: fn(&Value) -> bool) -> Result<(), Failed> {
    assert!(!contracts.is_empty(), "no contract is named");
    let mut command = Command::new(env!("CARGO_BIN_EXE_pi-conformance"));
    command.args(["run", "--json", "--pi", pi.path(), "--expect", RELEASE, "--timeout-ms", "15000"]).args(contracts);
    // What is compiled for the copy, and the evidence against it, go away with it.
    command
        .env("PI_CONFORMANCE_CACHE", pi.resolve_path("cache"))
        .env("PI_CONFORMANCE_NODE", resolve_release(RELEASE).node.unwrap().path);
    let output = command.env_remove("PI_CONFORMANCE_SHA256").output()?;
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    for id in contracts {
        match report["contracts"].as_array().and_then(|all| all.iter().find(|it| it["id"] == *id)) {
            Some(result) if is_expected(result) => {}
            Some(result) => return Err(format!("{result:#}").into()),
            None => return Err(format!("{id} was not run: {}", String::from_utf8_lossy(&output.stderr)).into()),
        }
    }
    Ok(())
}
