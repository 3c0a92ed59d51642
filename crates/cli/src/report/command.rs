use std::path::PathBuf;

use anyhow::Result;
use pi_conformance_runner::exit::ExitStatus;
use pi_conformance_runner::matrix::Matrix;
use pi_conformance_runner::output::{escape_control_characters, format_count, print_json, print_line};
use pi_conformance_runner::owned_files::OwnedFile;
use pi_conformance_runner::{Catalogue, Suite};
use serde::Serialize;

use crate::report::page::{DATA_FILE, PAGE_FILE, render_page};

/// Write the table of contracts by releases as a static page
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pi-conformance report --out site
  pi-conformance report --out site 'rpc::*'")]
pub struct ReportArgs {
    /// Substrings or globs of contract ids
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// The directory for index.html and report.json
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Print the paths of the two files as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct ReportOutput {
    page: String,
    data: String,
}

pub fn execute_command(args: ReportArgs, suite: &Suite, catalogue: &Catalogue) -> Result<ExitStatus> {
    let contracts = catalogue.select_contracts(&args.filters)?;
    let page_path = args.out.join("index.html");
    let data_path = args.out.join("report.json");
    let page_file = OwnedFile::from_output_path(&page_path, &PAGE_FILE)?;
    let data_file = OwnedFile::from_output_path(&data_path, &DATA_FILE)?;

    let ledger = suite.load_ledger()?;
    let matrix = Matrix::new(&contracts, &ledger);
    let matrix_json = serde_json::to_string(&matrix)?;
    page_file.write(render_page(&matrix_json))?;
    data_file.write(matrix_json)?;

    let output = ReportOutput { page: page_path.display().to_string(), data: data_path.display().to_string() };
    if args.json {
        print_json(&output);
    } else {
        print_line(format_args!(
            "{}: {} on {}",
            escape_control_characters(&output.page),
            format_count(matrix.contracts.len(), "contract"),
            format_count(matrix.releases.len(), "release")
        ));
    }
    Ok(ExitStatus::AsExpected)
}
