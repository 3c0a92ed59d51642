//! Assembles the snapshot of a finished run.

use pi_conformance_ledger::snapshot::{Section, SectionKind};
use pi_conformance_ledger::{Finding, Outcome, Snapshot};

use super::normalize::Normalizer;
use super::projection::format_events;
use super::schema::format_schema;
use crate::contract::context::{ContractContext, SnapshotValue};
use crate::contract::failure::{Failure, ValueDescription};
use crate::text::truncate_text;

const MAX_VALUE_BYTES: usize = 300;

pub(in crate::contract) fn render_snapshot(
    context: &ContractContext,
    outcome: Outcome,
    failures: &[Failure],
) -> Snapshot {
    let mut normalizer = Normalizer::new(&context.environment);
    // Sections come first, so that a failure does not renumber their ids.
    let sections = render_sections(context, &mut normalizer);
    let findings = failures.iter().filter_map(|failure| render_finding(failure, &mut normalizer)).collect();
    // A snapshot is compared with one that was parsed, so it must be split into fields in the same way.
    let snapshot = Snapshot { outcome, findings, sections };
    snapshot.to_string().parse().unwrap_or(snapshot)
}

fn render_sections(context: &ContractContext, normalizer: &mut Normalizer) -> Vec<Section> {
    let mut sections = Vec::new();
    for process in context.environment.processes() {
        let lines = format_events(&process, &context.projections.borrow()[&process.info.name], normalizer);
        sections.push(Section { kind: SectionKind::Events(process.info.name.clone()), lines });
    }
    let mut value_lines = Vec::new();
    for snapshot_value in context.snapshot_values.borrow().iter() {
        match snapshot_value {
            SnapshotValue::Literal { label, value } => {
                value_lines.push(format!("{label}: {}", normalizer.format_value("", value)));
            }
            SnapshotValue::Schema { label, value, opaque_paths } => {
                let lines = format_schema(value, opaque_paths, normalizer);
                sections.push(Section { kind: SectionKind::Schema(label.clone()), lines });
            }
        }
    }
    sections.push(Section { kind: SectionKind::Values, lines: value_lines });
    sections.retain(|section| !section.lines.is_empty());
    sections
}

fn render_finding(failure: &Failure, normalizer: &mut Normalizer) -> Option<Finding> {
    Some(match failure {
        Failure::Check(check) => Finding::FailedCheck {
            label: render_label(&check.label, normalizer),
            expected: render_description(&check.expected, normalizer),
            actual: check.stable_actual.as_ref().map(|actual| render_description(actual, normalizer)),
        },
        Failure::MissingEvent { wait_label, .. } => {
            Finding::MissingEvent { wait_label: render_label(wait_label, normalizer) }
        }
        Failure::MissingFeature(feature) => Finding::MissingFeature { feature: render_label(feature, normalizer) },
        Failure::Scenario(_) | Failure::Harness(_) => return None,
    })
}

fn render_label(label: &str, normalizer: &mut Normalizer) -> String {
    normalizer.normalize_text(label).replace('\n', "\\n")
}

fn render_description(description: &ValueDescription, normalizer: &mut Normalizer) -> String {
    description.format_with(|value| truncate_text(&normalizer.format_value("", value), MAX_VALUE_BYTES))
}
