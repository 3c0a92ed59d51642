use pi_conformance_harness::prelude::*;

/// An `mcp.json` whose server `pot` is `script`, in which `$0` is the fixture's server.
fn build_mcp_config(script: &str) -> String {
    let server =
        json!({"command": "bash", "args": ["-c", script, get_fixture_path("mcp/server.sh")], "exposure": "direct"});
    json!({"mcpServers": {"pot": server}}).to_string()
}

const SERVE: &str = r#"exec bash "$0""#;

/// Starts `pi` with this `mcp.json`, and runs its first turn, before which Pi waits for its servers.
async fn run_first_turn(pi: Pi, configuration: String) -> RpcProcess {
    let pi = pi
        .without_flag("--no-extensions")
        .with_file("agent/mcp.json", configuration)
        .with_replies([reply_with_text("ok")])
        .start_rpc()
        .await;
    require_feature(
        "MCP",
        pi.call_command(build_command("get_commands")).await.collect_field("commands", "name"),
        includes_item("mcp"),
    );
    pi.run_turn("go").await;
    pi
}

/// A server's tool is offered as `mcp__<server>__<tool>`, and its result or its failure goes back to the model.
#[contract(source = "docs/mcp.md#control-tool-exposure", needs = "unix")]
async fn a_tool_is_offered_and_called() {
    let calls = ["tea", "coffee"].map(|drink| reply_with_tool_call("mcp__pot__brew", json!({"drink": drink})));

    let pi = run_first_turn(Pi::new().with_replies(calls).snapshot_events(TURN_EVENTS), build_mcp_config(SERVE)).await;

    check_that("it is offered", pi.get_request(0).tool_names(), includes_item("mcp__pot__brew"));
    check_that("the model gets the result", pi.get_request(1).conversation().last(), eq("result: one pot of tea"));
    check_that(
        "a failure is an error",
        pi.transcript().collect_field("tool_execution_end", "isError"),
        eq([false, true]),
    );
}

/// An `mcp.json` that starts with a byte order mark is read.
#[contract(source = "CHANGELOG.md#1.4.0", needs = "unix")]
async fn a_byte_order_mark_is_skipped() {
    let pi = run_first_turn(Pi::new(), format!("\u{feff}{}", build_mcp_config(SERVE))).await;

    check_that("its server's tool is offered", pi.get_request(0).tool_names(), includes_item("mcp__pot__brew"));
}

/// When Pi exits, a server ends, and so does a helper that it started.
#[contract(source = "CHANGELOG.md#1.5.1", needs = "unix")]
async fn a_server_ends_with_pi() {
    let never = Gate::new();
    let with_helper = format!("{} >&- 2>&- & {SERVE}", build_gate_command("helper"));
    let pi = run_first_turn(Pi::new().with_gate("helper", &never), build_mcp_config(&with_helper)).await;
    assert_precondition("the server and its helper are alive", pi.list_descendants().len(), is_at_least(2));

    pi.close_and_wait().await;

    pi.wait_until("no process is left", || pi.list_descendants().is_empty()).await;
}

/// `pi mcp list --json` connects to each server, and says that it has resources without counting them.
#[contract(source = "docs/cli.md#mcp-commands CHANGELOG.md#1.2.0", needs = "unix")]
async fn the_list_has_tools_and_resources() {
    let help = Pi::with_name("help").start_cli(["--help"]).await;
    help.wait_for_exit().await;
    require_feature("MCP", help.stdout(), contains(" mcp "));

    let list = get_target().command().into_iter().chain(["mcp", "list", "--json"].map(Into::into));
    let pi = Pi::new()
        .with_env("PI_OFFLINE", "1")
        .with_file("agent/mcp.json", build_mcp_config(SERVE))
        .start_program(list)
        .await;

    check_that("it succeeds", pi.close_and_wait().await.find_last("exit").get_path("code"), eq(0));
    check_that("it has the tool", pi.stdout(), contains("brew"));
    check_that("it says that there are resources", pi.stdout(), matches(r#""resources": ?true"#));
}
