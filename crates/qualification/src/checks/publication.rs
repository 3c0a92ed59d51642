//! QG-001: the target, and the project's lock on it, are the release that was published.

use std::path::Path;

use anyhow::{Error, Result};
use pi_conformance_harness::install::{Publication, Version};
use pi_conformance_harness::{ContractResult, Outcome};
use pi_conformance_ledger::Ledger;

use super::published_files::compare_published_files;
use super::scenario::build_result;

const MAX_LISTED_FILES: usize = 20;

/// The registry's metadata for the target's version: none if the registry does not have that version.
pub(crate) type RegistryLookup = Result<Option<Publication>>;

pub(crate) struct InstalledPackage<'a> {
    pub directory: &'a Path,
    pub version: &'a Version,
    /// None unless the suite installed the package from a tarball.
    pub tarball_integrity: Option<&'a str>,
    pub locked_integrity: Option<&'a str>,
}

/// Holds only if the package could be compared with the registry's release or with the one in the ledger.
pub(crate) fn check_publication(
    package: &InstalledPackage,
    lookup: &RegistryLookup,
    ledger: &Ledger,
) -> ContractResult {
    let publication = lookup.as_ref().ok().and_then(Option::as_ref);
    let registry_integrity = publication.and_then(|publication| publication.integrity.as_deref());
    let recorded_integrity = ledger.releases().get(package.version).and_then(|release| release.integrity.as_deref());
    let integrities = [
        ("the registry", registry_integrity),
        ("the ledger", recorded_integrity),
        ("the installed tarball", package.tarball_integrity),
        ("the lockfile", package.locked_integrity),
    ];
    let mismatches = list_integrity_mismatches(&integrities);
    if !mismatches.is_empty() {
        return build_result(Outcome::DoesNotHold, mismatches);
    }
    if package.tarball_integrity.is_some() && registry_integrity.or(recorded_integrity).is_some() {
        return build_result(Outcome::Holds, Vec::new());
    }
    match lookup {
        Err(error) => build_inconclusive_result(package.version, error),
        Ok(None) => ContractResult::not_run(format!("the registry has no Pi {} to compare with", package.version)),
        Ok(Some(_)) => compare_with_tarball(package, &integrities),
    }
}

/// For a directory, which has no integrity of its own, and for a registry that publishes no integrity.
fn compare_with_tarball(package: &InstalledPackage, integrities: &[(&str, Option<&str>)]) -> ContractResult {
    let comparison = match compare_published_files(package.directory, package.version) {
        Ok(comparison) => comparison,
        Err(error) => return build_inconclusive_result(package.version, &error),
    };
    let downloaded = ("the published tarball", Some(comparison.tarball_integrity.as_str()));
    let mut mismatches = list_integrity_mismatches(&[&[downloaded], integrities].concat());
    if !comparison.differences.is_empty() {
        let count = comparison.differences.len();
        mismatches.push(format!("files that differ from the published tarball of {}: {count}", package.version));
        mismatches.extend(comparison.differences.iter().take(MAX_LISTED_FILES).map(|line| format!("  {line}")));
    }
    build_result(if mismatches.is_empty() { Outcome::Holds } else { Outcome::DoesNotHold }, mismatches)
}

/// Compares each known integrity with the first known one. Each is paired with the name of its source.
fn list_integrity_mismatches(integrities: &[(&str, Option<&str>)]) -> Vec<String> {
    let mut known = integrities.iter().filter_map(|(source, integrity)| Some((source, (*integrity)?)));
    let Some((reference, expected)) = known.next() else { return Vec::new() };
    known
        .filter(|(_, actual)| *actual != expected)
        .map(|(source, actual)| format!("{source} has the integrity {actual}, but {reference} has {expected}"))
        .collect()
}

fn build_inconclusive_result(version: &Version, error: &Error) -> ContractResult {
    build_result(
        Outcome::Inconclusive,
        vec![format!("could not compare this Pi with the published {version}: {error:#}")],
    )
}
