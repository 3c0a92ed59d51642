//! The steps of `pi-conformance check`.

use anyhow::{Context, Result};
use pi_conformance_harness::install::{Cache, Target};
use pi_conformance_ledger::Ledger;
use serde::Serialize;

use crate::catalogue::{Catalogue, ContractSelection};
use crate::check::anchors::list_broken_sources;
use crate::check::programs::{list_fixture_problems, list_format_problems};
use crate::check::rows::{list_orphan_rows, list_row_problems};
use crate::checkout::Checkout;
use crate::exit::Verdict;
use crate::suite::{Suite, get_spec_or_newest};

#[derive(Serialize)]
pub struct CheckStep {
    pub name: &'static str,
    pub status: CheckStepStatus,
    /// What to fix, or why the step could not be run.
    pub problems: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStepStatus {
    Passed,
    Failed,
    Inconclusive,
}

impl CheckStep {
    fn new(name: &'static str, problems: Result<Vec<String>>) -> Self {
        let (status, problems) = match problems {
            Ok(problems) if problems.is_empty() => (CheckStepStatus::Passed, problems),
            Ok(problems) => (CheckStepStatus::Failed, problems),
            Err(error) => (CheckStepStatus::Inconclusive, vec![format!("{error:#}")]),
        };
        Self { name, status, problems }
    }

    pub fn verdict(&self) -> Verdict {
        match self.status {
            CheckStepStatus::Passed => Verdict::AsExpected,
            CheckStepStatus::Failed => Verdict::Differs,
            CheckStepStatus::Inconclusive => Verdict::Inconclusive,
        }
    }
}

/// `filters` select the contracts whose sources and rows are checked. The other steps cover the whole checkout.
pub fn check_checkout(
    checkout: &Checkout,
    filters: &[String],
    suite: &Suite,
    catalogue: &Catalogue,
) -> Result<Vec<CheckStep>> {
    let modules = CheckStep::new("modules", checkout.list_undeclared_contract_modules());
    // The other steps would not see the contracts of an undeclared module.
    if modules.status != CheckStepStatus::Passed {
        return Ok(vec![modules]);
    }
    checkout.verify_build_is_current(suite, "check")?;
    let contracts = catalogue.select_contracts(filters)?;
    let ledger = checkout.ledger_directory().read()?;
    let mut row_problems = list_row_problems(&contracts, &ledger, &suite.create_fingerprinter()?);
    row_problems.extend(list_orphan_rows(catalogue, &ledger));
    Ok(vec![
        modules,
        CheckStep::new("sources", check_sources(&contracts, &ledger)),
        CheckStep::new("format", list_format_problems(checkout)),
        CheckStep::new("fixtures", list_fixture_problems(checkout)),
        CheckStep::new("ledger", Ok(row_problems)),
    ])
}

fn check_sources(contracts: &ContractSelection, ledger: &Ledger) -> Result<Vec<String>> {
    let newest_release = Target::resolve(&get_spec_or_newest(None, ledger)?, &Cache::from_env()?)?;
    let package_directory = newest_release.package_directory().context("the newest release has no package")?;
    Ok(list_broken_sources(contracts, package_directory))
}
