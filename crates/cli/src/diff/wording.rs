//! The sentences of the report of `diff`, which its terminal and Markdown forms share.

use std::collections::BTreeMap;

use pi_conformance_harness::{Contract, Outcome};
use pi_conformance_ledger::ChangeKind;
use pi_conformance_ledger::comparison::{ChangeGroup, ChangeSubject, DiffLine, EditKind, build_excerpt, group_changes};
use pi_conformance_runner::diff::{DiffReport, UncomparedContract};
use pi_conformance_runner::output::{format_count, format_outcome_counts, join_with_commas};

const MAX_LISTED_NAMES: usize = 3;
const CONTRACT_DEFINITION: &str = "A contract tests one rule of Pi's behaviour on a real install: the rule holds, does not hold, or its feature is absent.";

/// How an output format embeds text that comes from Pi or the user.
pub struct Quoting {
    /// For a field's path.
    pub quote_code: fn(&str) -> String,
    /// For the name of a Pi, a record or a contract.
    pub quote_name: fn(&str) -> String,
}

pub struct DiffWording<'a> {
    report: &'a DiffReport<'a>,
    groups: Vec<ChangeGroup<'a>>,
    is_full: bool,
    quoting: Quoting,
}

fn get_section_heading(change: ChangeKind) -> &'static str {
    match change {
        ChangeKind::Regressed => "Stopped holding",
        ChangeKind::Changed => "Changed shape",
        ChangeKind::New => "New",
        ChangeKind::Fixed => "Fixed",
        ChangeKind::Disputed => "Declined upstream",
    }
}

impl<'a> DiffWording<'a> {
    pub fn new(report: &'a DiffReport<'a>, is_full: bool, quoting: Quoting) -> Self {
        let groups = group_changes(&report.differences, |id| report.contracts[id].rule);
        Self { report, groups, is_full, quoting }
    }

    pub fn format_title(&self) -> String {
        let DiffReport { before, after, .. } = self.report;
        format!("What changes from Pi {} to {}", self.quote_name(&before.name), self.quote_name(&after.name))
    }

    pub fn format_introduction(&self) -> String {
        let sides = [&self.report.before, &self.report.after];
        let [before, after] = sides.map(|side| self.quote_name(&side.name));
        let origin = match sides.map(|side| side.was_run) {
            [false, false] => "Both were read from the ledger of recorded runs; nothing was run now.".into(),
            [true, true] => "Both were run just now.".into(),
            [true, false] => format!("{before} was run just now; {after} was read from the ledger of recorded runs."),
            [false, true] => format!("{before} was read from the ledger of recorded runs; {after} was run just now."),
        };
        let mut lines = vec![CONTRACT_DEFINITION.into(), origin];
        for side in sides {
            let name = self.quote_name(&side.name);
            if let Some(location) = &side.location {
                lines.push(format!("{name} is {}.", self.quote_name(&location.to_string())));
            }
            lines.extend(side.caveats.iter().map(|caveat| format!("{name}: {}", self.quote_name(caveat))));
            if !side.ledger_mismatches.is_empty() {
                let ids: Vec<&str> = side.ledger_mismatches.iter().map(String::as_str).collect();
                lines.push(format!("{name} differs from its recorded snapshots in {}.", self.format_ids(&ids)));
            }
        }
        lines.join("\n")
    }

    pub fn format_overview(&self) -> String {
        let uncompared_count = self.report.not_compared.len();
        if uncompared_count == self.report.contracts.len() {
            return "Nothing could be compared.".into();
        }
        let mut sentences = Vec::new();
        for change in
            [ChangeKind::Regressed, ChangeKind::Changed, ChangeKind::New, ChangeKind::Fixed, ChangeKind::Disputed]
        {
            let group_count = self.groups.iter().filter(|group| group.change == change).count();
            if change != ChangeKind::Disputed || group_count > 0 {
                sentences.push(format!("{}: {group_count}.", get_section_heading(change)));
            }
        }
        if uncompared_count > 0 {
            sentences.push(format!("Not compared: {}.", format_count(uncompared_count, "contract")));
        }
        sentences.join(" ")
    }

    /// The heading and the groups of each section that has any.
    pub fn list_sections(&self) -> impl Iterator<Item = (String, &[ChangeGroup<'a>])> {
        let sections = self.groups.chunk_by(|a, b| a.change == b.change);
        sections.map(|groups| (format!("{} ({})", get_section_heading(groups[0].change), groups.len()), groups))
    }

    pub fn get_first_contract(&self, group: &ChangeGroup) -> &'static Contract {
        self.report.contracts[group.ids[0]]
    }

    pub fn format_headline(&self, group: &ChangeGroup) -> String {
        let ChangeSubject::Field { kind, path, records } = &group.subject else {
            return self.get_first_contract(group).rule.into();
        };
        let field = (self.quoting.quote_code)(path);
        let records = self.format_names(records);
        match kind {
            EditKind::Added if path.is_empty() => format!("New: {records}"),
            EditKind::Added => format!("{field} is new in {records}"),
            EditKind::Removed if path.is_empty() => format!("Gone: {records}"),
            EditKind::Removed => format!("{field} is gone from {records}"),
            EditKind::Renamed => format!("{field} has a new name in {records}"),
            EditKind::Changed | EditKind::Lines => format!("{field} changed in {records}"),
        }
    }

    /// What happened, and between which releases.
    pub fn describe_steps(&self, group: &ChangeGroup) -> String {
        let step_count = group.steps.len();
        let change = match group.subject {
            ChangeSubject::Rule { before, after } if before != after && step_count > 1 => {
                format!("From \"{before}\" to \"{after}\". On the way the outcome changed {step_count} times:")
            }
            ChangeSubject::Rule { before, after } if before != after => format!("From \"{before}\" to \"{after}\""),
            ChangeSubject::Rule { before: Outcome::Holds, .. } => "It holds on both, but what Pi does changed".into(),
            ChangeSubject::Rule { before, .. } => format!("It is \"{before}\" on both, but what Pi does changed"),
            ChangeSubject::Field { kind: EditKind::Added, .. } => "Added".into(),
            ChangeSubject::Field { kind: EditKind::Removed, .. } => "Removed".into(),
            ChangeSubject::Field { .. } => "Changed".into(),
        };
        let steps = group.steps.iter();
        let steps = steps.map(|step| format!("{} and {}", self.quote_name(&step.before), self.quote_name(&step.after)));
        format!("{change} between {}.", steps.collect::<Vec<_>>().join(", and between "))
    }

    pub fn list_diff_lines(&self, group: &ChangeGroup, format_line: impl Fn(&DiffLine) -> String) -> Vec<String> {
        let (lines, omitted_count) = if self.is_full { (group.lines.to_vec(), 0) } else { build_excerpt(group.lines) };
        let omission_note = (omitted_count > 0).then(|| format!("  … {omitted_count} more lines"));
        lines.iter().map(format_line).chain(omission_note).collect()
    }

    /// Consecutive ids with one parent are written as `parent::{a, b}`.
    pub fn format_ids(&self, ids: &[&str]) -> String {
        let split_ids: Vec<(&str, &str)> = ids.iter().map(|id| id.rsplit_once("::").unwrap_or(("", id))).collect();
        let merged_ids = split_ids.chunk_by(|a, b| a.0 == b.0).map(|siblings| match siblings {
            [(parent, name)] => format!("{parent}::{name}"),
            _ => format!("{}::{{{}}}", siblings[0].0, join_with_commas(siblings.iter().map(|(_, name)| name))),
        });
        self.format_names(&merged_ids.collect::<Vec<_>>())
    }

    pub fn list_summary_lines(&self) -> [String; 3] {
        let DiffReport { contracts, differences, unchanged, not_compared, .. } = self.report;
        let disputed_count = unchanged.iter().filter(|contract| contract.disputed).count();
        let mut counts = Vec::new();
        if disputed_count < unchanged.len() {
            let undisputed = unchanged.iter().filter(|contract| !contract.disputed);
            counts.push(format_outcome_counts(undisputed.map(|contract| contract.outcome)));
        }
        if disputed_count > 0 {
            counts.push(format!("declined upstream: {disputed_count}"));
        }
        let breakdown = if counts.is_empty() { String::new() } else { format!(" ({})", join_with_commas(counts)) };
        [
            format!("Different: {} of {}", differences.len(), format_count(contracts.len(), "contract")),
            format!("Unchanged: {}{breakdown}", unchanged.len()),
            format!("Not compared: {}", not_compared.len()),
        ]
    }

    /// Each reason, with the ids of the contracts that have it.
    pub fn list_uncompared_contracts(&self) -> Vec<(String, String)> {
        let mut ids_by_reason: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for UncomparedContract { id, side_name, missing, .. } in &self.report.not_compared {
            let reason = format!("{} on {side_name}: {}", missing.outcome, missing.reason);
            ids_by_reason.entry(reason).or_default().push(id);
        }
        ids_by_reason.into_iter().map(|(reason, ids)| (reason, self.format_ids(&ids))).collect()
    }

    fn format_names(&self, names: &[impl AsRef<str>]) -> String {
        let quoted_names = names.iter().map(|name| self.quote_name(name.as_ref()));
        // "and 1 more" is no shorter than the name.
        if self.is_full || names.len() <= MAX_LISTED_NAMES + 1 {
            return join_with_commas(quoted_names);
        }
        format!("{} and {} more", join_with_commas(quoted_names.take(MAX_LISTED_NAMES)), names.len() - MAX_LISTED_NAMES)
    }

    fn quote_name(&self, name: &str) -> String {
        (self.quoting.quote_name)(name)
    }
}
