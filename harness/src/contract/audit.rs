//! After the body: finds missing features, broken fixtures and claims that the run did not show.

use std::collections::BTreeSet;

use pi_conformance_selector::{NameKind, check_name};
use serde::Deserialize;

use super::context::ContractContext;
use super::failure::{FailedCheck, Failure, ValueDescription};
use crate::json::JsonPathExt;
use crate::session::process::ProcessSession;
use crate::session::transcript::get_entry_name;
use crate::text::find_captures;

/// A line that fixtures/extensions/support.ts writes to the marks file.
#[derive(Deserialize)]
#[serde(tag = "type", content = "subject", rename_all = "snake_case")]
enum Mark {
    /// An API member or hook that the fixture used, such as `api:sendMessage`.
    Used(String),
    /// The name of a hook for which it registered a handler.
    Registered(String),
    /// A member that it read and that is undefined.
    Undefined(String),
    /// An undefined member whose use threw a TypeError.
    MissingMember(String),
    /// The stack of any other TypeError or ReferenceError.
    Fault(String),
}

pub(super) fn audit_run(context: &ContractContext) {
    let processes = context.environment.processes();
    let records = processes.iter().flat_map(|process| process.read_marks().unwrap_or_default());
    let marks: Vec<Mark> = records.filter_map(|record| serde_json::from_value(record).ok()).collect();

    if let Some(feature) = find_missing_feature(context, &marks) {
        // The other failures are consequences of its absence. Errors of the harness are not.
        context.failures.borrow_mut().retain(|failure| matches!(failure, Failure::Harness(_)));
        context.add_failure(Failure::MissingFeature(feature));
        return;
    }
    for mark in &marks {
        match mark {
            Mark::Fault(stack) => context.add_failure(Failure::Harness(format!("a fixture is broken: {stack}"))),
            // Pi accepts a handler for any name, so a mistyped hook would look like one that Pi fails to call.
            Mark::Registered(hook) => {
                if let Err(error) = check_name(NameKind::EntryName, hook) {
                    context.add_failure(Failure::Harness(format!("a fixture handles an unknown hook: {error}")));
                }
            }
            _ => {}
        }
    }
    processes.iter().for_each(|process| check_request_count(context, process));
    if context.failures.borrow().is_empty() {
        check_read_paths(context);
    }
    if context.failures.borrow().is_empty() {
        check_claims(context, &marks);
    }
}

fn find_missing_feature(context: &ContractContext, marks: &[Mark]) -> Option<String> {
    let marked_feature = marks.iter().find_map(|mark| match mark {
        Mark::Undefined(member) if context.covers.contains(member) => Some(member.clone()),
        Mark::MissingMember(member) => Some(member.clone()),
        _ => None,
    });
    let can_be_rejected = context.covers.iter().any(|item| item.starts_with("flag:") || item.starts_with("provider:"));
    if marked_feature.is_some() || !can_be_rejected {
        return marked_feature;
    }
    let processes = context.environment.processes();
    processes.iter().flat_map(|process| list_rejected_features(process)).find(|item| context.covers.contains(item))
}

/// The flags and protocols that Pi reported as unknown.
fn list_rejected_features(process: &ProcessSession) -> Vec<String> {
    // A terminal has one stream for both.
    let error_output = if process.screen.is_some() { process.stdout() } else { process.stderr() };
    let rejected_options = find_captures(r"Unknown options?: (.+)", &error_output).join(", ");
    let mut features: Vec<String> =
        find_captures(r"(--[\w-]+)", &rejected_options).iter().map(|flag| format!("flag:{flag}")).collect();
    for entry in process.entries.borrow().iter().filter(|entry| entry["type"] == "message_end") {
        let apis =
            find_captures(r"No API provider registered for api: ([\w-]+)", entry.read_str("message.errorMessage"));
        features.extend(apis.iter().map(|api| format!("provider:{api}")));
    }
    features
}

fn check_request_count(context: &ContractContext, process: &ProcessSession) {
    let provider = &process.info.provider;
    let request_count = provider.requests.borrow().len();
    let scripted_count = request_count - provider.unscripted_count.get();
    if request_count > scripted_count {
        let label = process.prefix_label("provider requests");
        context.add_failure(Failure::Check(FailedCheck::from_values(
            label,
            scripted_count.into(),
            request_count.into(),
        )));
    }
}

/// An empty default would pass a negative check, so a path that never had a value fails the contract.
fn check_read_paths(context: &ContractContext) {
    for (path, _) in context.read_paths.borrow().iter().filter(|(_, is_found)| !**is_found) {
        context.add_failure(Failure::Check(FailedCheck {
            label: format!("the field `{path}`"),
            expected: ValueDescription::from_text("a string or a list"),
            stable_actual: Some(ValueDescription::from_text("nothing")),
            actual_text: "nothing".into(),
        }));
    }
}

fn check_claims(context: &ContractContext, marks: &[Mark]) {
    if context.check_count.get() == 0 {
        context.add_failure(Failure::Harness("the contract checks nothing".into()));
    }
    if context.covers.is_empty() {
        return;
    }
    let mut shown_surface = BTreeSet::from_iter(marks.iter().filter_map(|mark| match mark {
        Mark::Used(item) => Some(item.clone()),
        _ => None,
    }));
    for process in context.environment.processes() {
        shown_surface.extend(list_transcript_surface(&process));
        if context.covers.iter().any(|item| item.starts_with("entry:")) {
            shown_surface.extend(list_stored_entry_types(&process));
        }
    }
    for item in context.covers.iter().filter(|item| !shown_surface.contains(*item)) {
        context.add_failure(Failure::Harness(format!(
            "the contract claims to cover {item}, but its run does not show it"
        )));
    }
}

fn list_transcript_surface(process: &ProcessSession) -> Vec<String> {
    let mut surface: Vec<String> = process.info.command.iter().map(|word| format!("flag:{}", word.display())).collect();
    let has_requests = !process.info.provider.requests.borrow().is_empty();
    for entry in process.entries.borrow().iter() {
        let (entry_type, name) = (entry.read_str("type"), get_entry_name(entry));
        surface.push(format!("event:{entry_type}"));
        surface.extend(match entry_type {
            "response" => Some(format!("command:{name}")),
            "message_end" if has_requests => Some(format!("provider:{}", entry.read_str("message.api"))),
            "extension_ui_request" => Some(format!("ui:{name}")),
            "tool_execution_end" => Some(format!("tool:{name}")),
            _ => None,
        });
    }
    surface
}

fn list_stored_entry_types(process: &ProcessSession) -> Vec<String> {
    let profile = process.profile();
    let files = profile.list_files("").into_iter().filter(|file| file.extension().is_some_and(|it| it == "jsonl"));
    let entries = files.flat_map(|file| profile.read_records(file).unwrap_or_default());
    entries.map(|entry| format!("entry:{}", entry.read_str("type"))).collect()
}
