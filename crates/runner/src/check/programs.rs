//! The checks that other programs do: rustfmt, Biome and tsc.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::checkout::{CONTRACTS_DIRECTORY, Checkout};

pub fn list_format_problems(checkout: &Checkout) -> Result<Vec<String>> {
    let crate_root = format!("{CONTRACTS_DIRECTORY}/lib.rs");
    let arguments = ["--check", "--color=never", "--edition=2024", &crate_root];
    // Without the component, rustup's proxy exits with the code that rustfmt has for a difference.
    let version_failure = run_program(checkout, "rustfmt", &["--version"])?;
    ensure!(version_failure.is_none(), "rustfmt does not start: run `rustup component add rustfmt`");
    let failure = run_program(checkout, "rustfmt", &arguments)?;
    Ok(failure.map(|output| format!("{output}\nrun `cargo fmt --all`")).into_iter().collect())
}

pub fn list_fixture_problems(checkout: &Checkout) -> Result<Vec<String>> {
    let has_tools = checkout.root().join("node_modules/.bin").is_dir();
    ensure!(has_tools, "the linter and the type checker are not installed: run `npm ci --ignore-scripts`");
    Ok(run_program(checkout, "npm", &["run", "--silent", "check"])?.into_iter().collect())
}

/// Returns the output of `program` if it fails.
fn run_program(checkout: &Checkout, program: &str, arguments: &[&str]) -> Result<Option<String>> {
    let path = which::which(program).with_context(|| format!("`{program}` is not on PATH"))?;
    let output = Command::new(path).args(arguments).current_dir(checkout.root()).env("NO_COLOR", "1").output();
    let output = output.with_context(|| format!("could not run `{program}`"))?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().to_owned();
    Ok((!output.status.success()).then_some(text))
}
