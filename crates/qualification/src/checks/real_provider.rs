//! QG-004 and QG-005 against a real provider.
//!
//! A server can echo a secret in any encoding and across any number of chunks. So every value that is checked here
//! is a boolean, and the transcripts are discarded.

use std::ops::Range;
use std::time::{Duration, Instant};

use pi_conformance_harness::prelude::*;
use pi_conformance_harness::{ContractResult, Evidence, TestTarget, stop_if_failed};

use super::provider_fixture::ProviderFixture;
use super::scenario::run_as_contract;

const FIRST_OUTPUT: &str = "message_update|message_end:assistant";

pub(crate) fn check_real_provider(target: &TestTarget, fixture: &ProviderFixture) -> ContractResult {
    let result = run_as_contract(target, async || {
        let (left, right) = join!(fixture.configure_pi("left").start_rpc(), fixture.configure_pi("right").start_rpc());
        let turn_duration = run_overlapping_turns(fixture, &left, &right).await;
        stop_if_failed();
        abort_one_of_two_turns(&left, &right, turn_duration).await;
    });
    // The lines after the first of a failed wait may quote Pi's output.
    let details = result.details.iter().filter_map(|detail| detail.lines().next()).map(String::from).collect();
    ContractResult { details, evidence: Evidence::default(), snapshot: None, ..result }
}

/// Returns the duration of the shorter turn.
async fn run_overlapping_turns(fixture: &ProviderFixture, left: &RpcProcess, right: &RpcProcess) -> Duration {
    let (left_turn, right_turn) = join!(run_timed_turn(fixture, "left", left), run_timed_turn(fixture, "right", right));
    stop_if_failed();
    let turns_overlap = left_turn.start.max(right_turn.start) < left_turn.end.min(right_turn.end);
    assert_precondition("the provider is slow enough for two turns to overlap", turns_overlap, eq(true));
    (left_turn.end - left_turn.start).min(right_turn.end - right_turn.start)
}

async fn run_timed_turn(fixture: &ProviderFixture, name: &str, pi: &RpcProcess) -> Range<Instant> {
    let mut prompt = build_counting_prompt(60);
    prompt["images"] = json!(fixture.images);
    start_turn(pi, prompt).await;
    let started = Instant::now();
    check_turn_completes(&format!("the first turn of {name}"), &pi.wait_until_settled().await);
    started..Instant::now()
}

async fn abort_one_of_two_turns(left: &RpcProcess, right: &RpcProcess, turn_duration: Duration) {
    join!(start_turn(left, build_counting_prompt(400)), start_turn(right, build_counting_prompt(200)));
    // A buffering gateway sends its first output with its last, which is too late to abort.
    let _ = tokio::time::timeout(turn_duration / 2, left.wait_for_event(FIRST_OUTPUT)).await;

    left.call_command(build_abort()).await;
    let is_right_streaming = right.get_state().await.get_path("isStreaming") == true;

    let (aborted_turn, other_turn) = join!(left.wait_until_settled(), right.wait_until_settled());
    check_turn_completes("the turn that was not aborted", &other_turn);
    stop_if_failed();
    assert_precondition("the provider is slow enough for a turn to be aborted", is_complete(&aborted_turn), eq(false));
    assert_precondition("the other turn is still streaming after the abort", is_right_streaming, eq(true));
    let label = format!("the stop reason of the aborted turn is `aborted`{}", format_error_kind(&aborted_turn));
    check_that(&label, aborted_turn.stop_reason() == "aborted", eq(true));
}

fn build_counting_prompt(last_number: u32) -> Value {
    build_prompt(&format!("Count from 1 to {last_number}, one number a line."))
}

async fn start_turn(pi: &RpcProcess, prompt: Value) {
    pi.call_command(prompt).await;
    pi.wait_for_event("message_end:user").await;
}

fn is_complete(turn: &Events) -> bool {
    matches!(turn.stop_reason().as_str(), Some("stop" | "length"))
}

fn check_turn_completes(turn_name: &str, turn: &Events) {
    let has_content = !turn.find_last("message_end:assistant").get_array("message.content").is_empty();
    let label = format!("{turn_name} completes with a reply{}", format_error_kind(turn));
    check_that(&label, is_complete(turn) && has_content, eq(true));
}

/// The HTTP status or "no connection": the only information that is taken from a provider's error message.
fn format_error_kind(turn: &Events) -> String {
    let message = turn.find_last("message_end:assistant")["message"]["errorMessage"].as_str().unwrap_or_default();
    match find_captures(r"^\D{0,40}\b([45]\d\d)\b", message).first() {
        Some(status) => format!(" (HTTP {status})"),
        None if message.starts_with("Connection error") => " (no connection)".into(),
        None => String::new(),
    }
}
