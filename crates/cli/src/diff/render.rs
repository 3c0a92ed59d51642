//! The layout of the report of `diff`, for a terminal and as Markdown.

use console::style;
use pi_conformance_ledger::Ledger;
use pi_conformance_ledger::comparison::{ChangeGroup, ChangeSubject, DiffLine};
use pi_conformance_runner::diff::DiffReport;
use pi_conformance_runner::markdown::{format_code_block, format_inline_code};
use pi_conformance_runner::output::{escape_control_characters, indent_lines, join_with_commas};
use pi_conformance_runner::sources::{SourceLink, list_source_links};

use crate::diff::wording::{DiffWording, Quoting};

const TERMINAL_QUOTING: Quoting = Quoting {
    quote_code: |code| format!("`{}`", escape_control_characters(code)),
    quote_name: escape_control_characters,
};

const MARKDOWN_QUOTING: Quoting = Quoting {
    quote_code: format_inline_code,
    quote_name: |name| {
        let is_version = name.chars().all(|character| character.is_ascii_digit() || character == '.');
        if is_version { name.into() } else { format_inline_code(name) }
    },
};

pub fn render_text(report: &DiffReport, is_full: bool) -> String {
    let wording = DiffWording::new(report, is_full, TERMINAL_QUOTING);
    let title = style(wording.format_title()).bold();
    let mut blocks = vec![format!("{title}\n{}", wording.format_introduction()), wording.format_overview()];
    for (heading, groups) in wording.list_sections() {
        blocks.push(style(heading).bold().underlined().to_string());
        blocks.extend(groups.iter().map(|group| render_text_group(group, &wording)));
    }
    let mut summary = vec![style("Summary").bold().underlined().to_string()];
    summary.extend(wording.list_summary_lines());
    for (reason, ids) in wording.list_uncompared_contracts() {
        summary.push(format!("  {ids}\n{}", indent_lines(&escape_control_characters(&reason), 4)));
    }
    blocks.push(summary.join("\n"));
    blocks.join("\n\n")
}

fn render_text_group(group: &ChangeGroup, wording: &DiffWording) -> String {
    let color_line = |line: &DiffLine| {
        let text = style(escape_control_characters(&line.to_string()));
        if line.is_added { text.green() } else { text.red() }.to_string()
    };
    let contract = wording.get_first_contract(group);
    let mut details = Vec::new();
    if matches!(group.subject, ChangeSubject::Field { .. }) {
        details.push(format!("rule:     {}", contract.rule));
    }
    details.push(format!("source:   {}", contract.source));
    details.push(format!("contract: {}", wording.format_ids(&group.ids)));

    let mut lines = vec![wording.describe_steps(group)];
    lines.extend(wording.list_diff_lines(group, color_line));
    lines.extend(details.iter().map(|line| style(line).dim().to_string()));
    format!("  {}\n{}", style(wording.format_headline(group)).bold(), indent_lines(&lines.join("\n"), 4))
}

pub fn render_markdown(report: &DiffReport, ledger: &Ledger, is_full: bool) -> String {
    let wording = DiffWording::new(report, is_full, MARKDOWN_QUOTING);
    let mut blocks =
        vec![format!("## {}", wording.format_title()), wording.format_introduction(), wording.format_overview()];
    for (heading, groups) in wording.list_sections() {
        blocks.push(format!("### {heading}"));
        blocks.extend(groups.iter().map(|group| render_markdown_group(group, &wording, ledger)));
    }
    blocks.push(format!("### Summary\n\n- {}", wording.list_summary_lines().join("\n- ")));
    for (reason, ids) in wording.list_uncompared_contracts() {
        blocks.push(format!("  - {ids}\n{}", indent_lines(&format_code_block("text", &reason), 4)));
    }
    blocks.join("\n\n")
}

fn render_markdown_group(group: &ChangeGroup, wording: &DiffWording, ledger: &Ledger) -> String {
    let contract = wording.get_first_contract(group);
    let mut lines = vec![wording.describe_steps(group)];
    let diff_lines = wording.list_diff_lines(group, ToString::to_string);
    if !diff_lines.is_empty() {
        lines.push(format_code_block("diff", &diff_lines.join("\n")));
    }
    let rule = match group.subject {
        ChangeSubject::Field { .. } => format!("Rule: {} ", contract.rule),
        ChangeSubject::Rule { .. } => String::new(),
    };
    let sources = join_with_commas(list_source_links(contract, ledger).iter().map(SourceLink::to_markdown));
    lines.push(format!("{rule}Source: {sources}. Contract: {}.", wording.format_ids(&group.ids)));
    format!("- **{}**\n{}", wording.format_headline(group), indent_lines(&lines.join("\n"), 2))
}
