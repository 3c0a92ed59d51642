use pi_conformance_harness::prelude::*;

use super::{check_no_descendants, configure_sandboxed_standalone};

const IMPORT: &str = r#"const sdk = await import("@earendil-works/pi-coding-agent").catch(() => undefined);
(await import("node:fs")).writeSync(1, typeof sdk?.createAgentSession);
process.exit(0);"#;

/// A first Pi whose second one has come to `gate`.
async fn start_second_pi(pi: Pi, gate: &Gate) -> RpcProcess {
    let pi = pi.with_extension("second-pi").start_rpc().await;
    let arguments =
        json!(["--offline", "--no-extensions", "-e", get_fixture_path("extensions/bootstrap.ts"), "--mode", "rpc"]);
    pi.call_command(build_prompt(&format!("/spawn {arguments}"))).await;
    pi.wait_until("the second Pi asks the model", || gate.arrival_count() > 0).await;
    assert_precondition("the second Pi can be seen", pi.list_descendants(), has_length(1));
    pi
}

/// An extension of a standalone imports the SDK where there is none on disk for Bun itself to import.
#[contract(source = "docs/extensions.md#available-imports", needs = "linux sandbox standalone")]
async fn an_extension_imports_the_sdk() {
    // With this variable, a compiled executable is the Bun inside it.
    let bun = configure_sandboxed_standalone("bun").with_env("BUN_BE_BUN", "1").with_file("project/import.ts", IMPORT);
    let executable = bun.build_command_line([""; 0]).remove(0);
    let bun = bun.start_program([executable, "--no-install".into(), "import.ts".into()]).await;
    bun.wait_for_exit().await;
    assert_precondition("bare Bun runs the script and finds no SDK", bun.stdout(), eq("undefined"));

    let extension = format!("export default async () => {{ {IMPORT} }};");
    let pi = configure_sandboxed_standalone("pi")
        .with_file("project/import.ts", extension)
        .start_cli(["-e", "import.ts", "--mode", "rpc"])
        .await;
    pi.wait_for_exit().await;

    check_that("the extension finds it", pi.stdout(), eq("function"));
}

/// A second Pi that a bootstrap extension takes over finishes its task and exits, and its result starts a turn in the
/// first.
#[contract(
    source = "docs/extensions.md#async-factory-functions",
    covers = "api:exec api:sendMessage",
    needs = "linux sandbox standalone"
)]
async fn a_second_pi_finishes_and_notifies_the_first() {
    let gate = Gate::new();
    let pi = configure_sandboxed_standalone("pi")
        .with_replies([reply_with_text("the result").pause_at_gate(&gate), reply_with_text("noted")]);
    let pi = start_second_pi(
        pi.snapshot_events(TURN_EVENTS).snapshot_events(["observed data.code data.killed", "request"]),
        &gate,
    )
    .await;

    gate.open();

    check_that(
        "it exits with 0",
        pi.wait_for_event("observed:second_pi").await.get_path("data"),
        has_fields(json!({"code": 0, "killed": false})),
    );
    check_no_descendants(&pi).await;
    check_that("the first Pi takes a turn", pi.wait_until_settled().await.reply_text(), eq("noted"));
    check_that("its model gets the result", pi.get_request(1).conversation(), eq(["user: the result"]));
}

/// Aborting the signal of `pi.exec`, as at a deadline, ends a second Pi whose provider never answers.
#[contract(
    source = "docs/extensions.md#piexeccommand-args-options",
    covers = "api:exec",
    needs = "linux sandbox standalone"
)]
async fn a_second_pi_is_ended_at_a_deadline() {
    let never = Gate::new();
    let pi = start_second_pi(
        configure_sandboxed_standalone("pi").with_replies([reply_with_text("late").pause_before_headers(&never)]),
        &never,
    )
    .await;

    pi.call_command(build_prompt("/give-up")).await;

    check_that(
        "it was killed",
        pi.wait_for_event("observed:second_pi").await.get_path("data"),
        has_fields(json!({"killed": true, "stdout": ""})),
    );
    check_no_descendants(&pi).await;
}

/// A Pi whose bootstrap extension is missing or throws names it and exits with 1, instead of running as a plain agent.
#[contract(source = "docs/extensions.md#async-factory-functions", needs = "linux sandbox standalone")]
#[case::missing("missing.ts")]
#[case::throwing("throwing.ts")]
async fn a_broken_bootstrap_ends_pi(#[case] bootstrap: &str) {
    let pi = configure_sandboxed_standalone("pi")
        .with_file("project/throwing.ts", r#"export default async () => { throw new Error("no"); };"#);
    let pi = pi.snapshot_events(["exit"]).start_cli(["-e", bootstrap, "-p", "the task"]).await;

    check_that("it exits with 1", pi.wait_for_exit().await.find_last("exit").get_path("code"), eq(1));
    check_that("it names the extension", pi.stderr(), contains(bootstrap));
    check_that("the model is not asked", pi.requests(), has_length(0));
    check_no_descendants(&pi).await;
}
