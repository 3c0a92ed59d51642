//! The three kinds of check.

use serde::Serialize;

use super::context::{get_context, stop_contract, stop_with_failure};
use super::failure::{FailedCheck, Failure};
use super::matchers::{Matcher, to_json};
use crate::text::truncate_text;

/// Part of the rule. When it fails the contract does not hold, and continues with its other checks.
pub fn check_that(label: &str, actual: impl Serialize, matcher: Matcher) {
    if let Some(check) = evaluate_check(label, actual, &matcher) {
        get_context().add_failure(Failure::Check(check));
    }
}

/// Proves that the scenario took place as intended. When it fails the contract is inconclusive.
pub fn assert_precondition(label: &str, actual: impl Serialize, matcher: Matcher) {
    if let Some(check) = evaluate_check(label, actual, &matcher) {
        stop_with_failure(Failure::Scenario(format!("precondition failed: {}", check.describe())));
    }
}

/// A feature that the rule presupposes. Without it the contract is absent.
pub fn require_feature(feature: &str, actual: impl Serialize, matcher: Matcher) {
    if evaluate_check(feature, actual, &matcher).is_some() {
        stop_with_failure(Failure::MissingFeature(feature.into()));
    }
}

/// Ends the contract here if a check has failed.
pub fn stop_if_failed() {
    if !get_context().failures.borrow().is_empty() {
        stop_contract();
    }
}

/// Adds `name` to `ContractResult::steps`, unless the previous step has failed.
pub fn begin_step(name: &'static str) {
    stop_if_failed();
    get_context().steps.borrow_mut().push(name);
}

fn evaluate_check(label: &str, actual: impl Serialize, matcher: &Matcher) -> Option<FailedCheck> {
    get_context().count_check();
    let actual = to_json(actual);
    (!matcher.accepts(&actual)).then(|| FailedCheck {
        label: label.into(),
        expected: matcher.expected.clone(),
        stable_actual: matcher.describe_stable_part(&actual),
        actual_text: truncate_text(&actual.to_string(), 600),
    })
}
