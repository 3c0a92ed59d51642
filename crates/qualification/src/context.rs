//! Runs gate checks on one target, and keeps the data that several checks or the report use.

use std::sync::OnceLock;

use anyhow::Result;
use pi_conformance_harness::install::Publication;
use pi_conformance_harness::{ContractResult, TestTarget};
use pi_conformance_ledger::Ledger;

use crate::checks::performance::{PerformanceMeasurements, PerformanceOptions, PerformanceRun};
use crate::checks::pin::{VersionPin, check_pin};
use crate::checks::provider_fixture::ProviderFixture;
use crate::checks::publication::{InstalledPackage, RegistryLookup, check_publication};
use crate::checks::real_provider::check_real_provider;
use crate::checks::runtime::check_runtime;
use crate::gate_check::BuiltinCheck;

pub(crate) struct QualificationContext<'a> {
    /// None without `--project`.
    pub pin: Option<Result<VersionPin>>,
    pub provider: Option<ProviderFixture>,
    target: &'a TestTarget,
    ledger: &'a Ledger,
    performance_options: PerformanceOptions,
    performance_run: OnceLock<PerformanceRun>,
    registry_lookup: OnceLock<RegistryLookup>,
}

impl<'a> QualificationContext<'a> {
    pub fn new(target: &'a TestTarget, ledger: &'a Ledger, performance_options: PerformanceOptions) -> Self {
        Self {
            pin: None,
            provider: None,
            target,
            ledger,
            performance_options,
            performance_run: OnceLock::new(),
            registry_lookup: OnceLock::new(),
        }
    }

    pub fn run_builtin_check(&self, check: BuiltinCheck) -> ContractResult {
        match check {
            BuiltinCheck::Runtime => check_runtime(&self.target.target),
            BuiltinCheck::Publication => self.run_publication_check(),
            BuiltinCheck::Pin => match &self.pin {
                Some(pin) => check_pin(self.target, pin),
                None => ContractResult::not_run("needs --project".into()),
            },
            BuiltinCheck::CleanExit => self.measure_performance_once().cleanup_result.clone(),
            BuiltinCheck::TimeBudgets => self.measure_performance_once().check_budgets(),
            BuiltinCheck::RealProvider => match &self.provider {
                Some(provider) => check_real_provider(self.target, provider),
                None => ContractResult::not_run("needs --provider-fixture".into()),
            },
        }
    }

    pub fn valid_pin(&self) -> Option<&VersionPin> {
        self.pin.as_ref()?.as_ref().ok()
    }

    /// None until the publication check has run.
    pub fn registry_lookup(&self) -> Option<&RegistryLookup> {
        self.registry_lookup.get()
    }

    /// None until a performance check has run.
    pub fn performance_measurements(&self) -> Option<&PerformanceMeasurements> {
        self.performance_run.get()?.measurements.as_ref()
    }

    fn run_publication_check(&self) -> ContractResult {
        let target = &self.target.target;
        let (Some(package_directory), Some(version)) = (target.package_directory(), &target.version) else {
            return ContractResult::not_run("needs Pi's package directory".into());
        };
        let package = InstalledPackage {
            directory: package_directory,
            version,
            tarball_integrity: target.integrity.as_deref(),
            locked_integrity: self.valid_pin().and_then(|pin| pin.integrity.as_deref()),
        };
        check_publication(&package, self.registry_lookup.get_or_init(|| Publication::fetch(version)), self.ledger)
    }

    fn measure_performance_once(&self) -> &PerformanceRun {
        self.performance_run.get_or_init(|| PerformanceRun::measure(self.target, self.performance_options))
    }
}
