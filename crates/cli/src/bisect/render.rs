//! The report of `bisect`, as Markdown that can be pasted into a bug report.

use std::collections::{BTreeMap, BTreeSet};

use pi_conformance_ledger::comparison::truncate_line;
use pi_conformance_ledger::{ChangeKind, Ledger};
use pi_conformance_runner::bisect::{
    BisectReport, BisectSubject, Boundary, BoundaryChange, UnchangedSubject, UnconfirmedReason, UnconfirmedResult,
};
use pi_conformance_runner::credentials::SecretMask;
use pi_conformance_runner::markdown::{format_code_block, format_inline_code};
use pi_conformance_runner::output::{format_count, join_with_commas, quote_for_shell};
use pi_conformance_runner::sources::{SourceLink, list_source_links};
use pi_conformance_runner::user_command::UserCommand;

pub(super) fn render_markdown(report: &BisectReport, subjects: &[BisectSubject], ledger: &Ledger) -> String {
    let subjects = subjects.iter().map(|subject| (subject.contract_id().map(String::from), subject)).collect();
    let mut document = BisectDocument { report, subjects, ledger, blocks: Vec::new() };
    for boundary in &report.boundaries {
        document.add_boundary(boundary);
    }
    document.blocks.push("## Result".to_owned());
    for boundary in &report.boundaries {
        for change in &boundary.changes {
            document.add_change_summary(boundary, change);
        }
    }
    for unconfirmed in &report.unconfirmed {
        document.add_unconfirmed(unconfirmed);
    }
    for unchanged in &report.unchanged {
        document.add_unchanged(unchanged);
    }
    document.blocks.extend(format_untestable_releases(report));
    document.blocks.push(format_coverage(report));
    document.blocks.join("\n\n")
}

struct BisectDocument<'a> {
    report: &'a BisectReport,
    /// By the `id` that the report has for each.
    subjects: BTreeMap<Option<String>, &'a BisectSubject>,
    ledger: &'a Ledger,
    blocks: Vec<String>,
}

impl BisectDocument<'_> {
    fn add_boundary(&mut self, boundary: &Boundary) {
        self.blocks.push(format!("## Pi {} → {}", boundary.before, boundary.after));
        self.blocks.push(format_boundary_introduction(boundary));
        if !boundary.caveats.is_empty() {
            self.blocks.push(format_code_block("text", &boundary.caveats.join("\n")));
        }
        self.blocks.extend(format_changelog(boundary));
        for change in &boundary.changes {
            self.blocks.push(format!("### {}", self.format_name(&change.id)));
            if let BisectSubject::Contract { contract, .. } = self.subjects[&change.id] {
                let links = list_source_links(contract, self.ledger);
                let sources = join_with_commas(links.iter().map(SourceLink::to_markdown));
                self.blocks.push(format!("{} Source: {sources}.", contract.rule));
            }
            self.add_details(&change.id, &change.details);
            let reproduction = format_code_block("sh", &self.format_reproduction(boundary, change));
            self.blocks.push(format!("To reproduce:\n\n{reproduction}"));
        }
    }

    fn add_change_summary(&mut self, boundary: &Boundary, change: &BoundaryChange) {
        let Boundary { before, after, skipped, .. } = boundary;
        let verb = match change.change {
            ChangeKind::Regressed => "Broke",
            ChangeKind::Fixed => "Fixed",
            ChangeKind::New => "New",
            ChangeKind::Changed | ChangeKind::Disputed => "Changed",
        };
        let results = if change.before == change.after {
            format!("{} on both, with different snapshots", change.after)
        } else {
            format!("{} on {before}, {} on {after}", change.before, change.after)
        };
        let mut text = format!("**{verb} between {before} and {after}.** {}: {results}.", self.format_name(&change.id));
        if !skipped.is_empty() {
            text += &format!(" The range is no narrower because {} could not be tested.", join_with_commas(skipped));
        }
        self.blocks.push(text);
    }

    fn add_unconfirmed(&mut self, unconfirmed: &UnconfirmedResult) {
        let (name, release) = (self.format_name(&unconfirmed.id), &unconfirmed.release);
        self.blocks.push(match unconfirmed.reason {
            UnconfirmedReason::Flaky => {
                format!("{name} is flaky: two runs on {release} differ, so no boundary is reported.")
            }
            UnconfirmedReason::DiffersFromLedger => format!(
                "{name} differs from the ledger on {release}, so no boundary is reported. `--all` ignores the ledger."
            ),
            UnconfirmedReason::Untestable => format!("{name} could not be run on {release} to confirm a boundary."),
        });
        self.add_details(&unconfirmed.id, &unconfirmed.details);
    }

    fn add_unchanged(&mut self, unchanged: &UnchangedSubject) {
        let name = self.format_name(&unchanged.id);
        let mut text = if unchanged.missing.is_empty() {
            "No boundary was found.".to_owned()
        } else {
            format!("Inconclusive: {} could not be tested.", join_with_commas(&unchanged.missing))
        };
        text += &match (unchanged.releases.as_slice(), &unchanged.result) {
            ([only], Some(result)) => format!(" {name}: {result} on {only}."),
            ([oldest, newest], Some(result)) => format!(" {name}: {result} on both {oldest} and {newest}."),
            ([oldest, .., newest], Some(result)) => {
                format!(" {name}: {result} on {} releases from {oldest} to {newest}.", unchanged.releases.len())
            }
            _ => format!(" {name} has no result on any release."),
        };
        self.blocks.push(text);
        self.add_details(&unchanged.id, &unchanged.details);
    }

    fn add_details(&mut self, id: &Option<String>, details: &str) {
        if !details.is_empty() {
            self.blocks.push(format_code_block(if id.is_some() { "diff" } else { "text" }, details));
        }
    }

    fn format_name(&self, id: &Option<String>) -> String {
        match self.subjects[id] {
            BisectSubject::Contract { id, contract } if contract.is_disputed() => {
                format!("{} (a rule that upstream has declined)", format_inline_code(id))
            }
            BisectSubject::Contract { id, .. } => format_inline_code(id),
            BisectSubject::Command(command) => format_inline_code(&format_command_line(command)),
        }
    }

    fn format_reproduction(&self, boundary: &Boundary, change: &BoundaryChange) -> String {
        let Boundary { before, after, .. } = boundary;
        let command = match self.subjects[&change.id] {
            BisectSubject::Contract { id, .. } => return format!("pi-conformance diff {before} {after} --rerun {id}"),
            BisectSubject::Command(command) => command,
        };
        let baseline = &self.report.releases[0];
        let flags: String =
            command.kept_variables().iter().map(|name| format!(" --keep-env {}", quote_for_shell(name))).collect();
        let command_line = format_command_line(command);
        let lines = [before, after].map(|release| {
            format!("PI_CONFORMANCE_EXPECT={baseline} pi-conformance exec --pi {release}{flags} -- {command_line}")
        });
        lines.join("\n")
    }
}

/// Quoted for a shell, with secrets masked.
fn format_command_line(command: &UserCommand) -> String {
    let mask = SecretMask::from_env(command.kept_variables());
    let words = command.words().iter().map(|word| quote_for_shell(&mask.mask_text(&word.to_string_lossy())));
    Vec::from_iter(words).join(" ")
}

fn format_boundary_introduction(boundary: &Boundary) -> String {
    let Boundary { before, after, published, not_in_the_registry, .. } = boundary;
    let [before_date, after_date] = published
        .each_ref()
        .map(|time| time.as_ref().and_then(|time| time.split('T').next()).unwrap_or("an unknown date"));
    let mut text = format!(
        "{before} was published on {before_date} and {after} on {after_date}. A second run confirmed each result."
    );
    if !not_in_the_registry.is_empty() {
        text += &format!(
            " The registry lacks {}, which the changelog lists between them: the change may be in any of those.",
            join_with_commas(not_in_the_registry)
        );
    }
    text
}

/// The text is in a code block, so that pasting it mentions no user and links to no issue.
fn format_changelog(boundary: &Boundary) -> Option<String> {
    if boundary.changelog.is_empty() {
        return None;
    }
    let lines = boundary.changelog.iter().flat_map(|notes| notes.text.lines()).filter(|line| !line.is_empty());
    let block = format_code_block("md", &Vec::from_iter(lines.map(truncate_line)).join("\n"));
    let versions = join_with_commas(boundary.changelog.iter().map(|notes| &notes.version));
    Some(format!("<details><summary>Changelog of {versions}</summary>\n\n{block}\n\n</details>"))
}

fn format_untestable_releases(report: &BisectReport) -> Option<String> {
    let lines = Vec::from_iter(report.untestable.iter().map(|untestable| {
        let prefix = untestable.id.as_ref().map(|id| format!("{id} on ")).unwrap_or_default();
        let reason = untestable.reason.lines().next().unwrap_or_default();
        truncate_line(&format!("{prefix}{}: {reason}", untestable.release))
    }));
    (!lines.is_empty()).then(|| format!("Could not be tested:\n\n{}", format_code_block("text", &lines.join("\n"))))
}

/// Names the Node versions but no path, which would identify the user in a bug report.
fn format_coverage(report: &BisectReport) -> String {
    let BisectReport { releases, tested, untried, read_from_the_ledger, .. } = report;
    let (oldest, newest) = (&releases[0], &releases[releases.len() - 1]);
    let release_count = format_count(releases.len(), "release");
    let mut text = format!("Of {release_count} from {oldest} to {newest}, {} were run", tested.len());
    if !read_from_the_ledger.is_empty() {
        text += &format!(" and {} read from the ledger", read_from_the_ledger.len());
    }
    text += ".";
    let node_versions =
        BTreeSet::from_iter(report.locations.values().filter_map(|location| location.node_version.as_ref()));
    if !node_versions.is_empty() {
        text += &format!(" The runs used Node {}.", join_with_commas(node_versions));
    }
    if !untried.is_empty() {
        text += &format!(
            " The other {} may contain a change that was later reverted: `--all` runs every release.",
            untried.len()
        );
    }
    if !report.registry_reached {
        text += " The registry was unreachable, so there may be more releases.";
    }
    text
}
