//! QG-001: the Node that runs Pi satisfies Pi's `engines.node`.

use anyhow::Result;
use pi_conformance_harness::install::{Manifest, Target};
use pi_conformance_harness::{ContractResult, Outcome};

use super::scenario::build_result;

pub(crate) fn check_runtime(target: &Target) -> ContractResult {
    if target.package_directory().is_none() {
        return ContractResult::not_run("needs Pi's package directory".into());
    }
    match find_engine_mismatch(target) {
        Ok(None) => build_result(Outcome::Holds, Vec::new()),
        Ok(Some(mismatch)) => build_result(Outcome::DoesNotHold, vec![mismatch]),
        Err(error) => build_result(Outcome::Inconclusive, vec![format!("{error:#}")]),
    }
}

/// Describes the mismatch, if the target is a package whose `engines.node` excludes its Node.
pub(crate) fn find_engine_mismatch(target: &Target) -> Result<Option<String>> {
    let (Some(package_directory), Some(node)) = (target.package_directory(), &target.node) else { return Ok(None) };
    let required_range = Manifest::read(package_directory)?.engines()?;
    if required_range.satisfies(&node.version) {
        return Ok(None);
    }
    Ok(Some(format!(
        "this Pi requires Node {required_range} (engines.node), but {} is Node {}. Put the Node that will run Pi \
         first on PATH, or set PI_CONFORMANCE_NODE to it",
        node.path.display(),
        node.version
    )))
}
