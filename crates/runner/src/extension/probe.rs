//! Runs one release with the extension: a start, one turn on the mock provider, an inspection and a shutdown.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use pi_conformance_harness::prelude::reply_with_text;
use pi_conformance_harness::session::commands::build_prompt;
use pi_conformance_harness::session::{
    JsonPathExt, Pi, RpcSession, SessionError, TestEnvironment, WaitFailure, WaitScope,
};
use pi_conformance_harness::{TestTarget, truncate_text};
use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::source::ExtensionSource;

/// The command of the fixture `inspector`.
const INSPECT_COMMAND: &str = "/pi-conformance-inspect";
const MAX_PROBLEM_LENGTH: usize = 400;

/// Node's messages for a file or a module that does not exist.
static MISSING_FILE_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:ENOENT: [^']*|Cannot find module )'([^']+)'").expect("the pattern is valid"));

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ExtensionBehavior {
    pub loads: bool,
    pub turn_completes: bool,
    pub shuts_down: bool,
    pub tools: BTreeSet<String>,
    pub commands: BTreeSet<String>,
    /// The tools in the first provider request, including Pi's own.
    #[serde(rename = "offered")]
    pub offered_tools: BTreeSet<String>,
    /// Empty if the extension works.
    pub problems: BTreeSet<String>,
}

/// What the fixture `inspector` reports.
#[derive(Deserialize)]
struct Registrations {
    #[serde(rename = "extensions")]
    extension_count: usize,
    tools: BTreeSet<String>,
    commands: BTreeSet<String>,
    hooks: BTreeSet<String>,
}

/// An error means that the run was inconclusive.
pub(super) fn probe_extension(
    target: &TestTarget,
    source: &ExtensionSource,
    known_hooks: &BTreeSet<String>,
    is_sandboxed: bool,
) -> Result<ExtensionBehavior> {
    let mut pi = Pi::new()
        .with_args(["--extension".into(), source.path.clone()])
        .with_extension("inspector")
        .allow_extension_errors()
        .with_reply_rule(|_| true, reply_with_text("Hello."));
    if is_sandboxed {
        pi = pi.with_sandbox(source.list_readable_paths());
    }
    let environment = TestEnvironment::new(target);
    let (mut behavior, transcript) = environment.run(async {
        let session = environment.spawn_rpc(pi).await?;
        let mut behavior = ExtensionBehavior::default();
        if let Err(error) = run_session(&session, &mut behavior).await {
            let problem = describe_failure(error, &session, &behavior)?;
            behavior.problems.insert(problem);
        }
        Ok((behavior, session.transcript()))
    })?;

    for error in transcript.iter().filter(|entry| entry["type"] == "extension_error") {
        behavior.problems.insert(format!(
            "its {} handler throws: {}",
            error.read_str("event"),
            error.read_str("error")
        ));
    }
    match transcript.iter().rfind(|entry| entry["type"] == "observed" && entry["name"] == "inspection") {
        Some(inspection) => behavior.add_registrations(Registrations::deserialize(&inspection["data"])?, known_hooks),
        None => ensure!(!behavior.shuts_down, "could not read what the extension registered"),
    }
    check_for_omitted_files(&behavior, source)?;
    let problems = behavior.problems.iter().chain(&source.manifest_problems);
    behavior.problems = problems.map(|problem| shorten_problem(problem, target, source)).collect();
    Ok(behavior)
}

impl ExtensionBehavior {
    fn add_registrations(&mut self, registrations: Registrations, known_hooks: &BTreeSet<String>) {
        if registrations.extension_count == 0 {
            self.loads = false;
            self.problems.insert("Pi finds no extension in it".into());
        }
        for hook in registrations.hooks.difference(known_hooks) {
            self.problems.insert(format!("it handles `{hook}`, a hook that this release does not have"));
        }
        self.tools = registrations.tools;
        self.commands = registrations.commands;
    }
}

/// Updates `behavior` after each stage, so that it shows how far a failed session got.
async fn run_session(session: &RpcSession, behavior: &mut ExtensionBehavior) -> Result<(), SessionError> {
    session.wait_until_ready().await?;
    behavior.loads = true;

    let turn_problem = run_turn(session).await?;
    behavior.turn_completes = turn_problem.is_none();
    behavior.problems.extend(turn_problem);
    if let Some(request) = session.requests().first() {
        behavior.offered_tools = request.tool_names().into_iter().map(String::from).collect();
    }
    session.call_command(build_prompt(INSPECT_COMMAND)).await?;

    let exit = session.close_and_wait().await?.pop().unwrap_or_default();
    behavior.shuts_down = exit["code"] == 0;
    if !behavior.shuts_down {
        let field = if exit["code"].is_null() { "signal" } else { "code" };
        behavior.problems.insert(format!("Pi exits with {field} {} at shutdown", exit[field]));
    }
    Ok(())
}

/// Cancels each dialog, as a user could. Returns the problem if the turn ends in an error.
async fn run_turn(session: &RpcSession) -> Result<Option<String>, SessionError> {
    let prompt = session.send_command(build_prompt("Say hello."));
    let is_rejection = |entry: &Value| entry["id"] == prompt["id"] && entry["success"] == false;
    let is_relevant = |entry: &Value| is_dialog(entry) || is_rejection(entry) || entry["type"] == "agent_settled";
    loop {
        let entry = session.wait_for_entry("agent_settled", WaitScope::Process, &is_relevant).await?;
        if is_dialog(&entry) {
            session.respond_to_dialog(&entry, json!({"cancelled": true}));
        } else if is_rejection(&entry) {
            return Ok(Some(format!("Pi rejects the prompt: {}", entry.read_str("error"))));
        } else {
            return Ok(find_reply_problem(&session.transcript()));
        }
    }
}

fn find_reply_problem(transcript: &[Value]) -> Option<String> {
    let is_reply = |entry: &&Value| entry["type"] == "message_end" && entry.read_str("message.role") == "assistant";
    let Some(reply) = transcript.iter().rfind(is_reply) else { return Some("the turn ends without a reply".into()) };
    match reply.read_str("message.stopReason") {
        "stop" => None,
        reason => {
            Some(format!("the turn ends with the stop reason `{reason}` {}", reply.read_str("message.errorMessage")))
        }
    }
}

fn is_dialog(entry: &Value) -> bool {
    entry["type"] == "extension_ui_request"
        && matches!(entry.read_str("method"), "select" | "confirm" | "input" | "editor")
}

/// Returns `error` itself if it is a fault of the suite or of the machine.
fn describe_failure(
    error: SessionError,
    session: &RpcSession,
    behavior: &ExtensionBehavior,
) -> Result<String, SessionError> {
    match error {
        SessionError::NotReady(failure) => Ok(describe_startup_failure(&failure, session)),
        SessionError::MissingEvent { wait_label, failure: WaitFailure::Hung(_) } => {
            Ok(format!("Pi hangs until the timeout, while waiting for {wait_label}"))
        }
        SessionError::MissingEvent { .. } | SessionError::CommandFailed { .. } if behavior.loads => {
            Ok(error.to_string())
        }
        _ => Err(error),
    }
}

fn describe_startup_failure(failure: &WaitFailure, session: &RpcSession) -> String {
    let stderr = session.stderr();
    let transcript = session.transcript();
    // With nothing left in its event loop, Node exits with 0 and prints nothing.
    let is_silent = matches!(failure, WaitFailure::Hung(_)) || transcript.last().is_some_and(|exit| exit["code"] == 0);
    if let Some(line) = stderr.lines().find(|line| line.contains("Failed to load extension")) {
        line.rsplit("Failed to load extension: ").next().unwrap_or(line).into()
    } else if transcript.iter().any(is_dialog) {
        "it opens a dialog in session_start, before a client can respond, so Pi never becomes ready".into()
    } else if is_silent {
        "Pi never becomes ready and prints no error: its factory, or a session_start handler, never resolves".into()
    } else {
        format!("at startup, {failure}")
    }
}

/// A failure to open a file that the suite did not copy is no fault of the extension.
fn check_for_omitted_files(behavior: &ExtensionBehavior, source: &ExtensionSource) -> Result<()> {
    let Some(staging) = source.staging_directory() else { return Ok(()) };
    for captures in behavior.problems.iter().filter_map(|problem| MISSING_FILE_PATTERN.captures(problem)) {
        if let Some(path) = staging.find_omitted_file(Path::new(&captures[1])) {
            bail!(
                "the extension reads {}, which was not copied. Name the package's directory as the source, and list \
                 the file in `files` of its package.json",
                path.display()
            );
        }
    }
    Ok(())
}

/// Removes the paths that differ between releases and runs, so that equal failures compare equal.
fn shorten_problem(problem: &str, target: &TestTarget, source: &ExtensionSource) -> String {
    let mut text = problem.replace(&*source.package_directory.join("").to_string_lossy(), "");
    if let Some(staging) = source.staging_directory() {
        text = text.replace(&*staging.path().to_string_lossy(), "");
    }
    if let Some(pi_directory) = target.target.package_directory() {
        text = text.replace(&*pi_directory.to_string_lossy(), "<pi>");
    }
    truncate_text(&text.split_whitespace().collect::<Vec<_>>().join(" "), MAX_PROBLEM_LENGTH)
}
