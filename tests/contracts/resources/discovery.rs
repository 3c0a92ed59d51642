use pi_conformance_harness::prelude::*;

use crate::extensions::support::*;

const SKILL: &str = "---\nname: knots\ndescription: Ties knots.\n---\nStart with a bowline.\n";
const TEMPLATE: &str = "Greet $1 from $2.";
const SWITCHES: [&str; 4] = ["--no-extensions", "--no-skills", "--no-prompt-templates", "--no-context-files"];

/// Puts one resource of each kind where Pi looks for it, and checks that `switch` hides its own kind and no other.
async fn check_switch(switch: &str) {
    let pi = SWITCHES
        .into_iter()
        .fold(Pi::new(), Pi::without_flag)
        .with_args([switch])
        .with_replies([reply_with_text("ok")]);
    let pi = pi.with_fixture_file("extensions/discovered.ts", "agent/extensions/discovered.ts");
    let pi = pi.with_file("agent/skills/knots/SKILL.md", SKILL).with_file("agent/prompts/greet.md", TEMPLATE);
    let pi = pi.with_file("project/AGENTS.md", "Mind the tide.").start_rpc().await;

    pi.run_turn("/greet Ann Bo").await;

    let request = pi.get_request(0);
    let found = [
        ("the extension", pi.profile().read_text("project/extension-ran").is_some()),
        ("the skill", request.system_prompt().contains("Ties knots.")),
        ("the template", request.conversation() != ["user: /greet Ann Bo"]),
        ("the context file", request.system_prompt().contains("Mind the tide.")),
    ];
    for ((what, found), its_switch) in found.into_iter().zip(SWITCHES) {
        snapshot_value(what, found);
        check_that(&format!("{what} loads unless it is switched off"), found, eq(its_switch != switch));
    }
}

/// `--no-extensions` turns off the discovery of extensions, and of nothing else.
#[contract(source = "docs/cli.md#resources", covers = "flag:--no-extensions")]
async fn no_extensions() {
    check_switch("--no-extensions").await;
}

/// `--no-skills` turns off the discovery of skills, and of nothing else.
#[contract(source = "docs/cli.md#resources", covers = "flag:--no-skills")]
async fn no_skills() {
    check_switch("--no-skills").await;
}

/// `--no-prompt-templates` turns off the discovery of prompt templates, and of nothing else.
#[contract(source = "docs/cli.md#resources", covers = "flag:--no-prompt-templates")]
async fn no_prompt_templates() {
    check_switch("--no-prompt-templates").await;
}

/// `--no-context-files` turns off the discovery of context files, and of nothing else.
#[contract(source = "docs/cli.md#resources", covers = "flag:--no-context-files")]
async fn no_context_files() {
    check_switch("--no-context-files").await;
}

/// `--no-mcp` turns off the built-in MCP extension, and no other.
#[contract(source = "docs/cli.md#resources", covers = "flag:--no-mcp")]
async fn no_mcp() {
    let help = Pi::with_name("help").start_cli(["--help"]).await;
    help.wait_for_exit().await;
    require_feature("flag:--no-mcp", help.stdout(), contains("--no-mcp"));
    let commands = async |pi: Pi| {
        let pi = pi.without_flag("--no-extensions").start_rpc().await;
        pi.call_command(build_command("get_commands")).await.collect_field("commands", "name")
    };
    let mut others = commands(Pi::with_name("with")).await;
    assert_precondition("MCP is on by default", &others, includes_item("mcp"));
    others.retain(|name| name != "mcp");

    check_that(
        "only its command is gone",
        commands(Pi::with_name("without").with_args(["--no-mcp"])).await,
        eq(others),
    );
}

/// A skill is advertised in the system prompt by its description, and `/skill:name` sends its instructions.
#[contract(source = "docs/skills.md#understand-how-skills-load", covers = "flag:--skill")]
async fn a_skill_is_advertised_and_expands() {
    let pi = Pi::new()
        .with_file("project/knots/SKILL.md", SKILL)
        .with_args(["--skill", "knots"])
        .with_replies([reply_with_text("ok")]);
    let pi = pi.start_rpc().await;

    pi.run_turn("/skill:knots for a dinghy").await;

    let request = pi.get_request(0);
    check_that("the system prompt has the description", request.system_prompt(), contains("Ties knots."));
    check_that("the system prompt lacks the instructions", request.system_prompt(), does_not_contain("bowline"));
    let message = matches("(?s)^user: .*Start with a bowline.*for a dinghy$");
    check_that("the message has the instructions, then the request", request.conversation().first(), message);
}

/// A prompt template is a command, which sends its text with the arguments filled in.
#[contract(source = "docs/prompt-templates.md#use-a-template", covers = "flag:--prompt-template")]
async fn a_template_expands() {
    let pi = Pi::new().with_file("project/greet.md", TEMPLATE).with_args(["--prompt-template", "greet.md"]);
    let pi = pi.with_replies([reply_with_text("ok")]).snapshot_events(["request"]).start_rpc().await;

    pi.run_turn(r#"/greet "Ann Lee" Bo"#).await;

    check_that(
        "the model gets the filled text",
        pi.get_request(0).conversation(),
        eq(["user: Greet Ann Lee from Bo."]),
    );
}

/// The skills and templates that a `resources_discover` handler names become commands, which `getCommands` lists after
/// the extensions' own.
#[contract(
    source = "docs/extensions.md#resources_discover docs/extensions.md#pigetcommands",
    covers = "hook:resources_discover api:getCommands api:registerCommand"
)]
async fn a_hook_adds_resources() {
    let pi = configure_caller().with_file("project/knots/SKILL.md", SKILL).with_file("project/greet.md", TEMPLATE);
    let paths = json!({"skillPaths": ["knots"], "promptPaths": ["greet.md"]});
    let pi = with_hook_results(pi, json!({"resources_discover": paths})).start_rpc().await;

    let commands = call_member(&pi, json!(["pi.getCommands"])).await;

    let ours = ["call", "greet", "skill:knots"];
    let listed = commands.get_array("").iter().filter(|command| ours.contains(&command.get_str("name")));
    let listed = Vec::from_iter(listed.map(|command| [command.get_str("source"), command.get_str("name")]));
    check_that("they are listed", listed, eq([["extension", "call"], ["prompt", "greet"], ["skill", "skill:knots"]]));
}

/// In a template's arguments an apostrophe inside a word is text, and empty quotes are an argument.
#[contract(source = "docs/prompt-templates.md#use-a-template CHANGELOG.md#1.3.0 CHANGELOG.md#1.5.1")]
async fn template_arguments_are_split_as_typed() {
    let pi = Pi::new().with_file("project/greet.md", TEMPLATE).with_args(["--prompt-template", "greet.md"]);
    let pi = pi.with_reply_rule(|_| true, reply_with_text("ok")).start_rpc().await;

    for (index, (what, typed, sent)) in
        [("an apostrophe", "O'Hara Bo", "Greet O'Hara from Bo."), ("empty quotes", r#""" Bo"#, "Greet  from Bo.")]
            .into_iter()
            .enumerate()
    {
        pi.run_turn(&format!("/greet {typed}")).await;

        check_that(what, pi.get_request(index).conversation().last(), eq(format!("user: {sent}")));
    }
}

/// Settings, skills and templates that start with a byte order mark are read like any other.
#[contract(source = "CHANGELOG.md#0.84.3")]
async fn a_byte_order_mark_is_skipped() {
    let marked = |text: &str| format!("\u{feff}{text}");
    let pi = Pi::new()
        .without_flag("--no-skills")
        .without_flag("--no-prompt-templates")
        .with_replies([reply_with_text("ok")]);
    let pi = pi.with_file("agent/settings.json", marked(r#"{"steeringMode": "all"}"#));
    let pi = pi.with_file("agent/prompts/greet.md", marked("---\ndescription: Greets.\n---\nHello."));
    let pi = pi.with_file("agent/skills/knots/SKILL.md", marked(SKILL)).start_rpc().await;

    pi.run_turn("/greet").await;

    check_that("the settings are used", pi.initial_state().get_path("steeringMode"), eq("all"));
    check_that("the skill is advertised", pi.get_request(0).system_prompt(), contains("Ties knots."));
    check_that("the template loses its front matter", pi.get_request(0).conversation(), eq(["user: Hello."]));
}

/// Skills are advertised also when `bash` is the only tool that could read them.
#[contract(source = "CHANGELOG.md#0.85.0")]
async fn skills_need_no_read_tool() {
    let pi = Pi::new().with_file("project/knots/SKILL.md", SKILL).with_args(["--skill", "knots", "--tools", "bash"]);
    let pi = pi.with_replies([reply_with_text("ok")]).start_rpc().await;

    pi.run_turn("go").await;

    check_that("the system prompt has the description", pi.get_request(0).system_prompt(), contains("Ties knots."));
}
