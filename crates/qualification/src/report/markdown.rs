//! The report as Markdown.

use pi_conformance_runner::markdown::{format_code_block, format_inline_code};

use super::check_result::CheckResult;
use super::document::QualificationReport;

const TITLE: &str = "# Qualification";
const GATE_COLUMNS: [&str; 3] = ["Gate", "Status", "Evidence"];
const CHECK_COLUMNS: [&str; 4] = ["Contract", "Gates", "Outcome", "Remark"];

pub(super) fn render_markdown(report: &QualificationReport) -> String {
    let gate_rows = report
        .gates
        .iter()
        .map(|gate| [format!("{} {}", gate.id, gate.title), gate.status.to_string(), format_code_cell(&gate.summary)]);
    let input_rows =
        report.facts.inputs.iter().map(|input| [format_code_cell(&input.path), format_code_cell(&input.sha256)]);
    let check_rows = report.checks.iter().map(|check| {
        // The message of a failed check has its own section.
        let remark = check.message.as_deref().filter(|_| !check.failed).unwrap_or_default();
        [format_code_cell(&check.id), check.gate_ids.join(" "), check.outcome.to_string(), format_code_cell(remark)]
    });

    let mut sections = vec![
        format!("{TITLE}\n\n**{}**", report.conclusion),
        format_code_block("text", &report.format_fact_lines().join("\n")),
        format_table(GATE_COLUMNS, gate_rows),
    ];
    sections.extend(report.checks.iter().filter(|check| check.failed).map(format_failure));
    sections.push(format!("## Inputs\n\n{}", format_table(["File", "SHA-256"], input_rows)));
    sections.push(format!("## Contracts\n\n{}", format_table(CHECK_COLUMNS, check_rows)));
    sections.join("\n\n")
}

/// False for a report to which somebody has appended text, such as a sign-off.
pub(super) fn is_markdown_report(text: &str) -> bool {
    let has_line = |expected: String| text.lines().any(|line| line == expected);
    text.lines().next() == Some(TITLE)
        && has_line(format_row(&GATE_COLUMNS))
        && has_line(format_row(&CHECK_COLUMNS))
        && text.trim_end().ends_with('|')
}

fn format_failure(check: &CheckResult) -> String {
    let heading = if check.is_conclusive_failure() { "Failed" } else { "Inconclusive" };
    let mut paragraphs = vec![
        format!("## {heading}: {}", format_inline_code(&check.id)),
        format_code_block("text", check.message.as_deref().unwrap_or_default()),
    ];
    if let Some(directory) = &check.evidence_directory {
        paragraphs.push(format!("Evidence: {}", format_inline_code(directory)));
    }
    paragraphs.join("\n\n")
}

fn format_code_cell(text: &str) -> String {
    if text.is_empty() { String::new() } else { format_inline_code(text).replace('|', "\\|") }
}

fn format_table<const N: usize>(columns: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut lines = vec![format_row(&columns), format_row(&["---"; N])];
    lines.extend(rows.map(|cells| format_row(&cells.each_ref().map(String::as_str))));
    lines.join("\n")
}

fn format_row(cells: &[&str]) -> String {
    format!("| {} |", cells.join(" | "))
}
