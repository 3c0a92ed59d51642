//! The harness's own outcomes, on a real Pi. It needs a `main` of its own to serve as supervisor.

use std::cell::RefCell;
use std::time::Duration;

use libtest_mimic::{Arguments, Trial};
use pi_conformance_harness::install::{Cache, Target};
use pi_conformance_harness::prelude::*;
use pi_conformance_harness::{ContractResult, Outcome, TestTarget, process, run_scenario};

macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        vec![$(Trial::test(stringify!($test), || {
            $test();
            Ok(())
        })),*]
    };
}

fn main() {
    process::run_helper_if_requested();
    let mut trials = trials![
        a_syntax_error_in_a_fixture_is_inconclusive,
        a_typo_in_a_handler_is_inconclusive,
        a_typo_in_a_tool_is_inconclusive,
        a_mistyped_hook_is_inconclusive,
        a_failed_precondition_overrides_a_failed_check,
        a_claim_that_is_not_shown_is_inconclusive,
        checking_nothing_is_inconclusive,
        a_busy_pi_is_inconclusive,
        a_missing_command_that_is_covered_is_absent,
        a_request_beyond_the_script_does_not_hold,
        a_wait_ends_when_pi_settles_and_the_projection_is_kept,
        a_panic_leaves_no_process_and_no_directory,
        pi_gets_none_of_our_environment,
        every_protocol_carries_thinking_text_calls_and_usage,
        a_type_error_of_the_fixture_is_inconclusive,
        a_member_missing_from_what_ctx_returns_is_absent,
        a_missing_feature_does_not_hide_a_harness_error,
        a_mistyped_selector_or_path_is_inconclusive,
        a_path_that_never_has_a_value_does_not_hold,
        a_failed_check_has_its_values_in_the_snapshot,
        a_slow_timer_is_not_a_hang,
        a_typo_in_an_sdk_script_is_inconclusive,
        a_session_works_outside_a_contract,
        every_known_name_occurs_in_pi_or_a_fixture,
    ];
    let sandbox_trials = trials![
        a_sandbox_lets_a_package_reach_its_provider_and_gates,
        a_sandbox_hides_all_else,
        a_sandbox_that_does_not_start_is_inconclusive,
    ];
    let lacks_sandbox = pi_conformance_harness::check_sandbox().is_err();
    trials.extend(sandbox_trials.into_iter().map(|trial| trial.with_ignored_flag(lacks_sandbox)));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn prepare_target() -> TestTarget {
    static FIXTURES: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/../fixtures");
    let cache = Cache::from_env().unwrap();
    let target = Target::resolve(&"1.11.0".parse().unwrap(), &cache).unwrap();
    TestTarget::new(target, &cache, &FIXTURES).unwrap()
}

fn run_body(body: impl AsyncFn()) -> ContractResult {
    run_scenario(&prepare_target(), &[], &|| Box::pin(body()))
}

#[track_caller]
fn assert_result(result: ContractResult, outcome: Outcome, detail: &str) {
    assert_eq!(result.outcome, outcome, "{:?}", result.details);
    assert!(result.details.concat().contains(detail), "{:?}", result.details);
    assert_eq!(result.snapshot.is_none(), outcome == Outcome::Inconclusive);
}

/// A turn with a call of `probe`, under a fixture with this body.
fn run_with_fixture(body: &str) -> ContractResult {
    run_body(async || {
        let source = format!(
            "import {{ defineFixture }} from {:?}; import {{ createProbeTool }} from {:?}; export default defineFixture((pi) => {{ {body} }});",
            get_fixture_path("extensions/support.ts"),
            get_fixture_path("extensions/tools.ts"),
        );
        let pi = Pi::new().with_file("project/x.ts", source).with_args(["-e", "x.ts"]);
        let turn = pi
            .with_replies([reply_with_tool_call("probe", json!({})), reply_with_text("done")])
            .start_rpc()
            .await
            .run_turn("go")
            .await;
        check_that("the tool succeeds", turn.find_last("tool_execution_end").get_path("isError"), eq(false));
    })
}

fn a_syntax_error_in_a_fixture_is_inconclusive() {
    assert_result(run_with_fixture("pi.on(("), Outcome::Inconclusive, "x.ts");
}

fn a_typo_in_a_handler_is_inconclusive() {
    assert_result(
        run_with_fixture("pi.on('before_agent_start', () => oops)"),
        Outcome::Inconclusive,
        "oops is not defined",
    );
}

fn a_typo_in_a_tool_is_inconclusive() {
    let body = "pi.registerTool({ ...createProbeTool({}), execute: async () => oops })";
    assert_result(run_with_fixture(body), Outcome::Inconclusive, "oops is not defined");
}

fn a_mistyped_hook_is_inconclusive() {
    assert_result(
        run_with_fixture("pi.on('tool_reslt', () => {})"),
        Outcome::Inconclusive,
        "`tool_reslt` is not a known",
    );
}

fn a_failed_precondition_overrides_a_failed_check() {
    let result = run_body(async || {
        check_that("a check", 1, eq(2));
        assert_precondition("a precondition", 1, eq(2));
    });
    assert_result(result, Outcome::Inconclusive, "precondition failed: a precondition");
}

fn a_claim_that_is_not_shown_is_inconclusive() {
    let result =
        run_scenario(&prepare_target(), &["command:abort".into()], &|| Box::pin(async { check_that("one", 1, eq(1)) }));
    assert_result(result, Outcome::Inconclusive, "claims to cover command:abort");
}

fn checking_nothing_is_inconclusive() {
    assert_result(run_body(async || {}), Outcome::Inconclusive, "checks nothing");
}

fn a_busy_pi_is_inconclusive() {
    let mut target = prepare_target();
    target.wait_timeout = Duration::from_secs(6);
    let body = async || drop(Pi::new().start_rpc().await.call_command(build_bash("while :; do :; done")).await);
    assert_result(run_scenario(&target, &[], &|| Box::pin(body())), Outcome::Inconclusive, "still waiting");
}

fn a_missing_command_that_is_covered_is_absent() {
    let body = async || drop(Pi::new().start_rpc().await.call_command(json!({"type": "teleport"})).await);
    let result = run_scenario(&prepare_target(), &["command:teleport".into()], &|| Box::pin(body()));
    assert_eq!(result.snapshot.unwrap().to_string(), "absent\n  lacks: command:teleport\n");
}

fn a_request_beyond_the_script_does_not_hold() {
    let result = run_body(async || drop(Pi::new().start_rpc().await.run_turn("go").await));
    assert_result(result, Outcome::DoesNotHold, "provider requests");
}

fn a_wait_ends_when_pi_settles_and_the_projection_is_kept() {
    let result = run_body(async || {
        let pi = Pi::new()
            .with_replies([reply_with_text("ok")])
            .snapshot_events(["message_end:assistant"])
            .start_rpc()
            .await;
        pi.call_command(build_prompt("go")).await;
        pi.wait_for_event("tool_execution_end").await;
    });
    let snapshot = "does not hold\n  never: tool_execution_end\n\npi\n  message_end assistant stop \"ok\"\n";
    assert_eq!(result.snapshot.unwrap().to_string(), snapshot);
}

fn a_panic_leaves_no_process_and_no_directory() {
    let remains = RefCell::new((String::new(), std::path::PathBuf::new()));
    let result = run_body(async || {
        let pi = Pi::new().start_rpc().await;
        let started = pi.call_command(build_bash("set -m; sleep 600 >/dev/null 2>&1 & echo $!")).await;
        pi.close_and_wait().await;
        if cfg!(target_os = "linux") {
            pi.wait_until("the orphan is seen", || pi.list_descendants() == ["sleep"]).await;
        }
        remains.replace((started.get_str("output").trim().into(), get_temp_directory()));
        panic!("on purpose");
    });
    assert_result(result, Outcome::Inconclusive, "on purpose");
    let (pid, directory) = remains.take();
    assert!(!directory.exists());
    assert!(sysinfo::System::new_all().unwrap().process(pid.parse().unwrap()).is_none());
}

fn pi_gets_none_of_our_environment() {
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
    let result = run_body(async || {
        let pi = Pi::new().start_rpc().await;
        let environment = pi.call_command(build_bash("env")).await;
        check_that("nothing is inherited", &environment, does_not_contain("CARGO_MANIFEST_DIR"));
        check_that(
            "HOME is ours",
            &environment,
            contains(&format!("HOME={}", pi.profile().resolve_path("home").display())),
        );
    });
    assert_result(result, Outcome::Holds, "");
}

fn every_protocol_carries_thinking_text_calls_and_usage() {
    for api in [Completions, Responses, Anthropic] {
        let result = run_body(async || {
            let first = reply_with_thinking("hm")
                .append_content(reply_with_text_deltas(["é", "b"]))
                .append_content(reply_with_tool_call("bash", json!({"command": "echo x"})));
            let pi = Pi::new()
                .with_api(api)
                .with_replies([first.with_usage(70, 7).with_chunk_size(1), reply_with_text("done")])
                .start_rpc()
                .await;
            let turn = pi.run_turn("go").await;
            let content = json!([{"thinking": "hm"}, {"text": "éb"}, {"arguments": {"command": "echo x"}}]);
            let message = json!({"content": content, "usage": {"input": 70, "output": 7}, "stopReason": "toolUse"});
            check_that(
                "the message",
                turn.find_first("message_end:assistant").get_path("message"),
                has_fields(message),
            );
            check_that(
                "the history",
                pi.get_request(1).conversation(),
                eq(["user: go", "assistant: éb", "call: bash", "result: x\n"]),
            );
        });
        assert_result(result, Outcome::Holds, "");
    }
}

fn a_sandbox_lets_a_package_reach_its_provider_and_gates() {
    let result = run_body(async || {
        let gate = Gate::new();
        let replies =
            [reply_with_tool_call("bash", json!({"command": build_gate_command("shell")})), reply_with_text("done")];
        let pi = Pi::new().with_sandbox([]).with_gate("shell", &gate).with_replies(replies).start_rpc().await;
        pi.call_command(build_prompt("go")).await;
        pi.wait_for_gate("the shell starts", &gate).await;
        check_that("only what Pi started counts", pi.list_descendants(), eq(["bash"]));
        gate.open();
        check_that("the turn ends", pi.wait_until_settled().await.reply_text(), eq("done"));
        pi.send_signal(Signal::Kill);
        check_that("a signal reaches Pi", pi.wait_for_exit().await.find_last("exit").get_path("code"), eq(137));
    });
    assert_result(result, Outcome::Holds, "");
}

fn a_sandbox_hides_all_else() {
    let (server, file) = (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), tempfile::NamedTempFile::new().unwrap());
    let script = format!(
        "(: </dev/tcp/127.0.0.1/{}) && echo server; test -e {:?} && echo file; \
         test \"$(readlink /proc/self/ns/pid)\" = {:?} && echo processes; test -w {:?} && echo install; echo end",
        server.local_addr().unwrap().port(),
        file.path(),
        std::fs::read_link("/proc/self/ns/pid").unwrap(),
        prepare_target().target.package_directory().unwrap(),
    );
    let result = run_body(async || {
        let outside = Pi::with_name("outside").start_program(["bash", "-c", &script]).await;
        let inside = Pi::with_name("inside").with_sandbox([]).start_program(["bash", "-c", &script]).await;
        join!(outside.wait_for_exit(), inside.wait_for_exit());
        assert_precondition("all is there outside", outside.stdout(), eq("server\nfile\nprocesses\ninstall\nend\n"));
        check_that("nothing is there inside", inside.stdout(), eq("end\n"));
    });
    assert_result(result, Outcome::Holds, "");
}

fn a_sandbox_that_does_not_start_is_inconclusive() {
    let result = run_body(async || {
        let program = Pi::new().with_sandbox([]).start_program(["no-such-program"]).await;
        check_that("it fails", program.wait_for_exit().await.find_last("exit").get_path("code"), ne(0));
    });
    assert_result(result, Outcome::Inconclusive, "sandbox");
}

fn a_type_error_of_the_fixture_is_inconclusive() {
    let body = "pi.on('before_agent_start', (_, ctx) => { ctx.isIdle(); const own = {}; own.missing(); })";
    assert_result(run_with_fixture(body), Outcome::Inconclusive, "a fixture is broken");
}

fn a_member_missing_from_what_ctx_returns_is_absent() {
    for (expression, member) in [
        ("ctx.teleport()", "ctx.teleport"),
        ("ctx.ui.teleport()", "ctx.ui.teleport"),
        ("ctx.sessionManager.getHeader().teleport.length", "ctx.sessionManager.getHeader().teleport"),
        ("pi.teleport()", "api:teleport"),
    ] {
        let result = run_with_fixture(&format!("pi.on('before_agent_start', (_, ctx) => {expression})"));
        assert_result(result, Outcome::Absent, &format!("lacks: {member}"));
    }
}

fn a_missing_feature_does_not_hide_a_harness_error() {
    let body = async || {
        Pi::new().start_cli(["--teleport"]).await.wait_for_exit().await;
        get_fixture_path("no/such/fixture");
    };
    let result = run_scenario(&prepare_target(), &["flag:--teleport".into()], &|| Box::pin(body()));
    assert_result(result, Outcome::Inconclusive, "no/such/fixture");
}

fn a_mistyped_selector_or_path_is_inconclusive() {
    let wait = run_body(async || drop(Pi::new().start_rpc().await.wait_for_event("tool_execution_ended").await));
    assert_result(wait, Outcome::Inconclusive, "`tool_execution_ended` is not a known entry type");
    let query = run_body(async || check_that("entries", Events::default().find_all("typo"), has_length(0)));
    assert_result(query, Outcome::Inconclusive, "`typo` is not a known entry type");
    let path = run_body(async || check_that("text", json!({}).get_str("mesage"), does_not_contain("x")));
    assert_result(path, Outcome::Inconclusive, "`mesage` is not a known field");
    let projection = run_body(async || drop(Pi::new().snapshot_events(["exit cod"]).start_rpc().await));
    assert_result(projection, Outcome::Inconclusive, "`cod` is not a known field");
}

fn a_path_that_never_has_a_value_does_not_hold() {
    let event = json!({"message": {"content": "x"}});
    let result = run_body(async || check_that("text", event.get_text("content"), does_not_contain("x")));
    assert_result(result, Outcome::DoesNotHold, "the field `content`");
}

fn a_failed_check_has_its_values_in_the_snapshot() {
    let result = run_body(async || {
        check_that("stop reason", "error", eq("aborted"));
        check_that("stderr", "an error of Node", contains("usage"));
    });
    let expected = r#"does not hold
  stop reason: expected "aborted", got "error"
  stderr: expected text with "usage"
"#;
    assert_eq!(result.snapshot.unwrap().to_string(), expected);
}

fn a_slow_timer_is_not_a_hang() {
    let result = run_body(async || {
        let pi = Pi::new().start_node(["--eval", "setTimeout(() => {}, 14000)"]).await;
        check_that("exit code", pi.wait_for_exit().await.find_last("exit").get_path("code"), eq(0));
    });
    assert_result(result, Outcome::Holds, "");
}

fn a_session_works_outside_a_contract() {
    use pi_conformance_harness::session::{SessionError, TestEnvironment, WaitFailure, WaitScope};

    let environment = TestEnvironment::new(&prepare_target());
    let result = environment.run(async {
        let pi = environment.start_rpc(Pi::new().with_replies([reply_with_text("hello")])).await?;
        pi.call_command(build_prompt("go")).await?;
        pi.wait_for_event(&"tool_execution_end:own_tool".parse().unwrap(), WaitScope::CurrentRun).await
    });

    assert!(matches!(result, Err(SessionError::MissingEvent { failure: WaitFailure::Settled, .. })), "{result:?}");
    assert_eq!(Events(environment.processes()[0].transcript()).reply_text(), "hello");
}

/// A typo that was added to the list would pass everywhere else.
fn every_known_name_occurs_in_pi_or_a_fixture() {
    use pi_conformance_selector::{NameKind, list_names};

    let (target, checkout) = (prepare_target(), std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    let package = target.target.package_directory().unwrap();
    let roots = ["dist/bundle", "package.json"].map(|path| package.join(path)).into_iter();
    let roots = roots.chain(["fixtures", "harness/src/session", "harness/src/json.rs"].map(|path| checkout.join(path)));
    let files =
        roots.flat_map(walkdir::WalkDir::new).filter_map(|entry| std::fs::read_to_string(entry.ok()?.path()).ok());
    let sources: Vec<String> = files.collect();
    // The contracts choose the names of custom headers.
    let names = [NameKind::EntryType, NameKind::EntryName, NameKind::Field].into_iter().flat_map(list_names);
    let mut unknown_names: std::collections::HashSet<&str> = names.filter(|name| !name.starts_with("x-")).collect();
    for source in &sources {
        unknown_names
            .retain(|name| !source.match_indices(name).any(|(index, _)| is_whole_word(source, index, name.len())));
    }
    assert!(unknown_names.is_empty(), "{unknown_names:?}");
}

fn is_whole_word(text: &str, start: usize, length: usize) -> bool {
    let is_word_character = |character: char| character.is_alphanumeric() || character == '_';
    !text[..start].ends_with(is_word_character) && !text[start + length..].starts_with(is_word_character)
}

fn a_typo_in_an_sdk_script_is_inconclusive() {
    let result = run_body(async || {
        let pi = Pi::new().with_fixture_file("sdk/consumer.mjs", "project/consumer.mjs");
        let host = pi.with_file("project/host.mjs", "import './consumer.mjs'; oops();").start_node(["host.mjs"]).await;
        check_that("exit code", host.wait_for_exit().await.find_last("exit").get_path("code"), eq(0));
    });
    assert_result(result, Outcome::Inconclusive, "oops is not defined");
}
