//! The CPU time of a contributor's first builds and of one edit, each in a new clone.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::measure::{Measurement, build_cargo_command};

const STEP_NAMES: [&str; 4] =
    ["first `cargo nextest run`", "then `cargo run`", "one edit of a contract", "`cargo install`"];

/// Measures `HEAD`, and compares it with the git revision `baseline` if there is one.
pub fn report_build_times(baseline: Option<&str>) {
    let (times, baseline_times) = (measure_revision("HEAD"), baseline.map(measure_revision));
    for (index, name) in STEP_NAMES.iter().enumerate() {
        let comparison = baseline_times.map_or(String::new(), |baseline| {
            format!(", {:.2} of the baseline's {:.1} s", times[index] / baseline[index], baseline[index])
        });
        println!("  {name:26} {:6.1} s CPU{comparison}", times[index]);
    }
}

fn measure_revision(revision: &str) -> [f64; 4] {
    let directory = tempfile::tempdir().unwrap();
    let checkout = directory.path().join("checkout");
    Measurement::from_command(Command::new("git").args(["clone", "--quiet", "."]).arg(&checkout), &[0]);
    Measurement::from_command(Command::new("git").args(["checkout", "--quiet", revision]).current_dir(&checkout), &[0]);
    let run_cargo = |arguments: &str| {
        Measurement::from_command(build_cargo_command().args(arguments.split(' ')).current_dir(&checkout), &[0])
            .cpu_seconds
    };
    run_cargo("fetch --locked");

    let first_test_build = run_cargo("nextest run --no-run");
    let first_command_build = run_cargo("run -- --version");
    edit_contract(&checkout);
    let rebuild = run_cargo("nextest run --no-run");
    [first_test_build, first_command_build, rebuild, run_cargo("install --locked --path . --root ../installed")]
}

fn edit_contract(checkout: &Path) {
    let file = checkout.join("tests/contracts/rpc/abort.rs");
    let source = fs::read_to_string(&file).unwrap();
    assert!(source.contains("\"half\""));
    fs::write(file, source.replace("\"half\"", "\"a part\"")).unwrap();
}
