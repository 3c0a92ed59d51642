//! The results of an extension on each release, and the exit status that follows from them.

use std::collections::{BTreeMap, BTreeSet};

use pi_conformance_harness::install::{TargetLocation, Version};
use serde::Serialize;

use super::probe::ExtensionBehavior;
use crate::exit::{ExitStatus, Verdict, decide_exit_status};
use crate::output::join_with_commas;

#[derive(Serialize)]
pub struct ExtensionReleaseResult {
    pub version: Version,
    pub declared: bool,
    /// None if the run was inconclusive.
    pub works: Option<bool>,
    #[serde(flatten)]
    pub behavior: Option<ExtensionBehavior>,
    #[serde(rename = "could_not_tell")]
    pub inconclusive_reason: Option<String>,
    /// None if the release could not be installed or started.
    pub location: Option<TargetLocation>,
}

impl ExtensionReleaseResult {
    pub(super) fn new(version: Version, declared: bool) -> Self {
        Self { version, declared, works: None, behavior: None, inconclusive_reason: None, location: None }
    }

    pub(super) fn set_behavior(&mut self, behavior: ExtensionBehavior) {
        self.works = Some(behavior.problems.is_empty());
        self.behavior = Some(behavior);
    }

    pub(super) fn set_inconclusive(&mut self, reason: String) {
        self.works = None;
        self.behavior = None;
        self.inconclusive_reason = Some(reason);
    }

    pub fn loads(&self) -> bool {
        self.behavior.as_ref().is_some_and(|behavior| behavior.loads)
    }

    pub fn fails_declared_range(&self) -> bool {
        self.declared && self.works == Some(false)
    }

    fn verdict(&self) -> Verdict {
        match self.works {
            Some(true) => Verdict::AsExpected,
            Some(false) if self.declared => Verdict::Differs,
            Some(false) => Verdict::Skipped,
            None => Verdict::Inconclusive,
        }
    }
}

#[derive(Serialize)]
pub struct ExtensionReport {
    pub extension: String,
    pub sandboxed: bool,
    /// The peer range for each of Pi's packages, as the manifest has it.
    #[serde(rename = "declared")]
    pub peer_ranges: BTreeMap<String, String>,
    pub releases: Vec<ExtensionReleaseResult>,
}

impl ExtensionReport {
    pub fn exit_status(&self) -> ExitStatus {
        decide_exit_status(self.releases.iter().map(ExtensionReleaseResult::verdict))
    }

    /// Makes a failure inconclusive if a skipped install script may have caused it: if it names such a package, or
    /// if the extension loads on no release. Most of these scripts are not needed, so other failures stand.
    pub(super) fn mark_unbuilt_failures_inconclusive(&mut self, unbuilt_packages: &BTreeSet<String>) {
        if unbuilt_packages.is_empty() {
            return;
        }
        let loads_on_any_release = self.releases.iter().any(ExtensionReleaseResult::loads);
        for release in &mut self.releases {
            let Some(behavior) = &release.behavior else { continue };
            let problems = Vec::from_iter(behavior.problems.iter().cloned()).join("; ");
            let names_unbuilt_package = unbuilt_packages.iter().any(|name| problems.contains(name));
            // A turn completes without loading if Pi finds no extension.
            let fails_at_startup = !loads_on_any_release && !behavior.turn_completes;
            if names_unbuilt_package || fails_at_startup {
                release.set_inconclusive(format!(
                    "{problems}. The cause may be the install script of {}, which was not run. If you trust it, run \
                     `npm install` in the extension's directory, and name that directory as the source",
                    join_with_commas(unbuilt_packages)
                ));
            }
        }
    }
}
