use anyhow::{Context, Result};
use console::style;
use pi_conformance_harness::Contract;
use pi_conformance_harness::install::{Cache, Target};
use pi_conformance_inventory::{KINDS, list_surface_items};
use pi_conformance_ledger::{Ledger, LedgerRow};
use pi_conformance_runner::coverage::{SurfaceCoverage, measure_coverage};
use pi_conformance_runner::exit::{ExitStatus, decide_exit_status};
use pi_conformance_runner::output::{escape_control_characters, print_json, print_line};
use pi_conformance_runner::{Catalogue, ContractSelection, Suite};
use serde::Serialize;

use crate::arguments::TargetArgs;

/// Show the contracts, with their rules and their outcomes on the recorded releases
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pi-conformance list abort
  pi-conformance list 'shapes::*' --json
  pi-conformance list --coverage --pi latest")]
pub struct ListArgs {
    /// Substrings or globs of contract ids
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Name the items in Pi's types and help that none of these contracts covers; exits with 1 if there are any
    #[arg(long)]
    coverage: bool,
    #[command(flatten)]
    target: TargetArgs,
    /// Print the catalogue as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct ListOutput<'a> {
    contracts: Vec<ListedContract<'a>>,
    coverage: Option<&'a [SurfaceCoverage]>,
}

#[derive(Serialize)]
struct ListedContract<'a> {
    id: &'a str,
    rule: &'a str,
    source: &'a str,
    covers: Vec<String>,
    gates: Vec<&'a str>,
    needs: Vec<String>,
    disputed: bool,
    file: &'a str,
}

impl<'a> ListedContract<'a> {
    fn new(id: &'a str, contract: &'a Contract) -> Self {
        Self {
            id,
            rule: contract.rule,
            source: contract.source,
            covers: contract.covers(),
            gates: contract.gate.split_whitespace().collect(),
            needs: contract.requirement_names(),
            disputed: contract.is_disputed(),
            file: contract.file,
        }
    }
}

pub fn execute_command(args: ListArgs, suite: &Suite, catalogue: &Catalogue) -> Result<ExitStatus> {
    let contracts = catalogue.select_contracts(&args.filters)?;
    if args.coverage {
        return run_coverage(&args, &contracts, suite);
    }
    if args.json {
        print_catalogue_json(&contracts, None);
    } else {
        print_contracts(&contracts, &suite.load_ledger()?);
    }
    Ok(ExitStatus::AsExpected)
}

fn run_coverage(args: &ListArgs, contracts: &ContractSelection, suite: &Suite) -> Result<ExitStatus> {
    let target = Target::resolve(&args.target.resolve_spec(&suite.load_release_index()?)?, &Cache::from_env()?)?;
    let package =
        target.package_directory().context("coverage is read from Pi's package, and an executable has none")?;
    let mut items_by_kind = Vec::new();
    for kind in KINDS {
        items_by_kind.push((kind, list_surface_items(package, kind)?.into_iter().collect()));
    }
    let coverage = measure_coverage(items_by_kind, contracts, suite)?;
    if args.json {
        print_catalogue_json(contracts, Some(&coverage));
    } else {
        print_line(escape_control_characters(&format!("The documented surface of {target}\n")));
        coverage.iter().for_each(print_coverage);
    }
    Ok(decide_exit_status(coverage.iter().map(SurfaceCoverage::verdict)))
}

fn print_catalogue_json(contracts: &ContractSelection, coverage: Option<&[SurfaceCoverage]>) {
    let contracts = contracts.iter().map(|(id, contract)| ListedContract::new(id, contract)).collect();
    print_json(&ListOutput { contracts, coverage });
}

fn print_contracts(contracts: &ContractSelection, ledger: &Ledger) {
    for (id, contract) in contracts {
        let disputed_mark = if contract.is_disputed() { " [disputed]" } else { "" };
        let history = ledger.rows().get(id).map_or("not recorded".into(), LedgerRow::describe_history);
        print_line(format_args!("{}{disputed_mark}\n  {}", style(id).bold(), contract.rule));
        print_line(format_args!("  source: {}\n  {history}", contract.source));
    }
}

fn print_coverage(coverage: &SurfaceCoverage) {
    let SurfaceCoverage { kind, covered, unreachable, uncovered } = coverage;
    let item_count = covered.len() + unreachable.len() + uncovered.len();
    print_line(format_args!("{}: {} of {item_count} covered", style(kind).bold(), covered.len()));
    for item in uncovered {
        print_line(format_args!("  {} {}", style("no contract:").red(), escape_control_characters(item)));
    }
    for (item, reason) in unreachable {
        print_line(format_args!("  unreachable: {item}. {reason}"));
    }
}
