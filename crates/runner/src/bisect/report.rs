//! The result of a bisection, which is also the output of `bisect --json`.

use std::collections::BTreeMap;

use pi_conformance_harness::install::{TargetLocation, Version};
use pi_conformance_ledger::ChangeKind;
use serde::Serialize;

use crate::changelog::ReleaseNotes;
use crate::exit::{ExitStatus, Verdict, decide_exit_status};

/// Every `id` below is a contract's id, or `None` for a command.
#[derive(Default, Serialize)]
pub struct BisectReport {
    pub boundaries: Vec<Boundary>,
    pub unconfirmed: Vec<UnconfirmedResult>,
    pub unchanged: Vec<UnchangedSubject>,
    pub releases: Vec<Version>,
    /// The releases that were installed and run.
    pub tested: Vec<Version>,
    /// The resolved path and Node of each release in `tested`.
    pub locations: BTreeMap<Version, TargetLocation>,
    pub untestable: Vec<UntestableRelease>,
    /// The releases for which some subject was neither run nor read from the ledger.
    pub untried: Vec<Version>,
    /// The releases whose results all come from the ledger.
    pub read_from_the_ledger: Vec<Version>,
    pub registry_reached: bool,
}

#[derive(Serialize)]
pub struct Boundary {
    pub before: Version,
    pub after: Version,
    /// The publish times of `before` and `after`, if the registry has them.
    pub published: [Option<String>; 2],
    /// The untestable releases between the two. The change may be in any of them.
    pub skipped: Vec<Version>,
    /// The versions between the two that the changelog lists and the registry lacks.
    pub not_in_the_registry: Vec<Version>,
    pub caveats: Vec<String>,
    pub changes: Vec<BoundaryChange>,
    pub changelog: Vec<ReleaseNotes>,
}

#[derive(Serialize)]
pub struct BoundaryChange {
    pub id: Option<String>,
    pub change: ChangeKind,
    pub before: String,
    pub after: String,
    /// The diff of the two snapshots, or the last lines of the command's two outputs.
    pub details: String,
}

/// A side of a boundary whose second result differs from the first, or is missing.
#[derive(Serialize)]
pub struct UnconfirmedResult {
    pub id: Option<String>,
    pub release: Version,
    pub reason: UnconfirmedReason,
    pub details: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum UnconfirmedReason {
    Flaky,
    #[serde(rename = "unlike_the_ledger")]
    DiffersFromLedger,
    Untestable,
}

/// A subject that has the same result on every release that has one.
#[derive(Serialize)]
pub struct UnchangedSubject {
    pub id: Option<String>,
    /// The releases that have a result, which may be fewer than two.
    #[serde(rename = "on")]
    pub releases: Vec<Version>,
    #[serde(rename = "answer")]
    pub result: Option<String>,
    /// For a command, the last lines of its output on the newest of `releases`.
    pub details: String,
    /// The untestable releases whose results are needed to conclude that there is no boundary.
    pub missing: Vec<Version>,
}

#[derive(Serialize)]
pub struct UntestableRelease {
    pub id: Option<String>,
    pub release: Version,
    pub reason: String,
}

impl BisectReport {
    /// A boundary is the expected result of a bisection. Its absence is a difference only if no result is missing.
    pub fn exit_status(&self) -> ExitStatus {
        let has_missing_results =
            !self.unconfirmed.is_empty() || self.unchanged.iter().any(|subject| !subject.missing.is_empty());
        let verdict = if has_missing_results {
            Verdict::Inconclusive
        } else if self.boundaries.is_empty() {
            Verdict::Differs
        } else {
            Verdict::AsExpected
        };
        decide_exit_status([verdict])
    }
}
