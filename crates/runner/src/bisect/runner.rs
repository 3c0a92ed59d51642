//! Runs a contract or a command on one release.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use pi_conformance_harness::Contract;
use pi_conformance_harness::install::{Cache, Target, TargetLocation, TargetSpec, Version};
use pi_conformance_ledger::Ledger;

use crate::bisect::command_run::{CommandVerdict, run_command};
use crate::bisect::observation::Observation;
use crate::environment::read_wait_timeout;
use crate::execution::run_for_snapshot;
use crate::output::{indent_lines, print_notice};
use crate::suite::{Suite, list_caveats};
use crate::user_command::UserCommand;

/// What a bisection runs on each release.
pub enum BisectSubject {
    Contract { id: String, contract: &'static Contract },
    Command(UserCommand),
}

impl BisectSubject {
    /// `None` for a command.
    pub fn contract_id(&self) -> Option<&str> {
        match self {
            Self::Contract { id, .. } => Some(id),
            Self::Command(_) => None,
        }
    }
}

/// What the report needs of a release that was installed. It holds no lease, so a damaged install can be replaced.
pub(super) struct InstalledRelease {
    pub location: TargetLocation,
    pub published: Option<String>,
    pub caveats: Vec<String>,
    pub changelog: String,
}

pub(super) struct BisectRunner<'a> {
    suite: &'a Suite,
    ledger: &'a Ledger,
    cache: &'a Cache,
    /// The release whose behaviour the contracts inside a command expect.
    baseline: &'a Version,
    /// Each release that was requested, or the reason why it could not be installed.
    pub installs: BTreeMap<Version, Result<InstalledRelease, String>>,
    /// Why a run gave no result, by release and contract id.
    pub untestable_reasons: BTreeMap<(Version, Option<String>), String>,
}

impl<'a> BisectRunner<'a> {
    pub fn new(suite: &'a Suite, ledger: &'a Ledger, cache: &'a Cache, baseline: &'a Version) -> Self {
        Self { suite, ledger, cache, baseline, installs: BTreeMap::new(), untestable_reasons: BTreeMap::new() }
    }

    /// `None` if `release` is untestable. An error aborts the bisection.
    pub fn run_subject(&mut self, subject: &BisectSubject, release: &Version) -> Result<Option<Observation>> {
        let observation = match (self.install_release(release), subject) {
            (Err(reason), _) => Err(reason),
            (Ok(target), BisectSubject::Contract { id, contract }) => {
                self.run_contract(id, contract, release, target)?
            }
            (Ok(target), BisectSubject::Command(command)) => {
                match run_command(command, self.baseline, &target, self.cache)? {
                    CommandVerdict::Conclusive(result) => Ok(Observation::Command(result)),
                    CommandVerdict::Untestable(reason) => Err(reason),
                }
            }
        };
        let label = subject.contract_id().map_or(release.to_string(), |id| format!("{id} on {release}"));
        match &observation {
            Ok(observation) => print_notice(&format!("{label}: {}", observation.summarize())),
            Err(reason) => {
                print_notice(&format!("{label}: cannot be tested\n{}", indent_lines(reason, 2)));
                let key = (release.clone(), subject.contract_id().map(String::from));
                self.untestable_reasons.insert(key, reason.clone());
            }
        }
        Ok(observation.ok())
    }

    pub fn find_install(&self, release: &Version) -> Option<&InstalledRelease> {
        self.installs.get(release)?.as_ref().ok()
    }

    /// Resolves `release` for every run, because the cache then detects that an earlier command edited it.
    fn install_release(&mut self, release: &Version) -> Result<Target, String> {
        if let Some(Err(reason)) = self.installs.get(release) {
            return Err(reason.clone());
        }
        let target =
            Target::resolve(&TargetSpec::Release(release.clone()), self.cache).map_err(|error| format!("{error:#}"));
        let install = target.as_ref().map_err(String::clone).map(|target| {
            let location = target.location();
            InstalledRelease {
                changelog: fs::read_to_string(location.path.join("CHANGELOG.md")).unwrap_or_default(),
                location,
                published: target.published.clone(),
                caveats: list_caveats(target, self.ledger).iter().map(|caveat| format!("{target}: {caveat}")).collect(),
            }
        });
        self.installs.entry(release.clone()).or_insert(install);
        target
    }

    /// The inner error is the reason why the release is untestable.
    fn run_contract(
        &self,
        id: &str,
        contract: &Contract,
        release: &Version,
        target: Target,
    ) -> Result<Result<Observation, String>> {
        let test_target = match self.suite.start_target(target, self.cache, read_wait_timeout()?) {
            Ok(test_target) => test_target,
            Err(error) => return Ok(Err(format!("{error:#}"))),
        };
        let expected_snapshots = Vec::from_iter(self.ledger.get_snapshot(id, release));
        let snapshot = run_for_snapshot(id, contract, &test_target, self.cache, &expected_snapshots);
        Ok(snapshot.map(Observation::Snapshot).map_err(|missing| format!("{}: {}", missing.outcome, missing.reason)))
    }
}
