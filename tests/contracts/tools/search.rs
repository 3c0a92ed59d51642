use pi_conformance_harness::prelude::*;

use super::{run_tool, run_tools};

/// The sorted lines that `tool`, which is off by default, returns in a small project.
async fn run_search(tool: &str, arguments: Value) -> Vec<String> {
    let pi = Pi::new().with_args(["--tools", tool]).with_file("project/.gitignore", "ignored.txt\n");
    let files =
        [("top.txt", "milk\ntea\n"), ("src/deep.txt", "tea\n"), ("src/other.md", "milk\n"), ("ignored.txt", "tea\n")];
    let pi = files.into_iter().fold(pi, |pi, (path, content)| pi.with_file(&format!("project/{path}"), content));
    let lines = sort_lines(&run_tool(pi, reply_with_tool_call(tool, arguments)).await.result);
    snapshot_value("lines", &lines);
    lines
}

fn sort_lines(result: &str) -> Vec<String> {
    let mut lines = Vec::from_iter(result.lines().map(String::from));
    lines.sort();
    lines
}

/// A project with the word "tea" in `src/a.ts` and in `pkg/src/b.ts`.
fn configure_nested_project() -> Pi {
    Pi::new()
        .with_args(["--tools", "find,grep,ls"])
        .with_file("project/src/a.ts", "tea\n")
        .with_file("project/pkg/src/b.ts", "tea\n")
}

/// `ls` lists one directory, dotfiles included, and marks directories with a slash.
#[contract(source = "docs/cli.md#tools", covers = "tool:ls flag:--tools")]
async fn ls_lists_one_folder() {
    let entries = [".git/", ".gitignore", "ignored.txt", "src/", "top.txt"];

    check_that("every entry is listed", run_search("ls", json!({})).await, eq(entries));
}

/// `grep` returns each matching line with its path and number, except in files that git ignores.
#[contract(source = "docs/cli.md#tools", covers = "tool:grep", needs = "rg")]
async fn grep_returns_matching_lines() {
    let found = run_search("grep", json!({"pattern": "^t.a"})).await;

    check_that("exactly the matches are returned", found, eq(["src/deep.txt:1: tea", "top.txt:2: tea"]));
}

/// `find` returns the paths that match a glob at any depth, except files that git ignores.
#[contract(source = "docs/cli.md#tools", covers = "tool:find", needs = "fd")]
async fn find_returns_matching_paths() {
    let found = run_search("find", json!({"pattern": "*.txt"})).await;

    check_that("exactly the matches are returned", found, eq(["src/deep.txt", "top.txt"]));
}

/// A `find` pattern with a slash is relative to the directory that is searched.
#[contract(source = "CHANGELOG.md#1.6.0", covers = "tool:find", needs = "fd")]
async fn find_patterns_start_at_the_folder() {
    let calls =
        ["src/*.ts", "./src/*.ts", "project/**/*.ts"].map(|it| reply_with_tool_call("find", json!({"pattern": it})));

    let (_, [plain, dotted, above]) = run_tools(configure_nested_project(), calls).await;

    check_that("it does not match further down", sort_lines(&plain), eq(["src/a.ts"]));
    check_that("it may start with ./", sort_lines(&dotted), eq(["src/a.ts"]));
    check_that("it does not match the directories above", above, does_not_contain(".ts"));
}

/// The `glob` of `grep` is relative to its `path`.
#[contract(source = "CHANGELOG.md#1.5.1", covers = "tool:grep", needs = "rg")]
async fn grep_globs_start_at_the_path() {
    let result = run_tool(
        configure_nested_project(),
        reply_with_tool_call("grep", json!({"pattern": "tea", "path": "pkg", "glob": "src/*.ts"})),
    )
    .await;

    check_that("the file below the path is found", result.result, eq("src/b.ts:1: tea"));
}

/// `find`, `grep` and `ls` say that their limit was reached only when there was more.
#[contract(source = "CHANGELOG.md#1.5.1", covers = "tool:find tool:grep tool:ls", needs = "fd rg")]
async fn a_limit_is_named_only_when_it_cuts() {
    let tools = [("find", "*.ts"), ("grep", "tea"), ("ls", "")];
    let limited = |index: usize| {
        let ((tool, pattern), cuts) = (tools[index / 2], index % 2);
        reply_with_tool_call(tool, json!({"pattern": pattern, "limit": if tool == "ls" { 3 } else { 2 } - cuts}))
    };

    let (_, results) = run_tools::<6>(configure_nested_project(), std::array::from_fn(limited)).await;

    for ((tool, _), results) in tools.into_iter().zip(results.chunks(2)) {
        check_that(&format!("{tool} is silent when all fit"), &results[0], does_not_contain("limit"));
        check_that(&format!("{tool} says when it cuts"), &results[1], contains("limit"));
    }
}

/// `grep` searches for a regular expression, whatever the user's configuration of ripgrep says.
#[contract(source = "CHANGELOG.md#1.4.0", covers = "tool:grep", needs = "rg")]
async fn grep_ignores_the_users_ripgrep_options() {
    let pi = configure_nested_project()
        .with_file("project/rgrc", "--fixed-strings\n")
        .with_env("RIPGREP_CONFIG_PATH", "rgrc");

    let result = run_tool(pi, reply_with_tool_call("grep", json!({"pattern": "^t.a", "path": "src"}))).await;

    check_that("the expression matches", result.result, eq("a.ts:1: tea"));
}

/// The context that `grep` shows is that of the match, also after a lone carriage return.
#[contract(source = "CHANGELOG.md#1.5.0", covers = "tool:grep", needs = "rg")]
async fn grep_context_surrounds_the_match() {
    let pi = configure_nested_project().with_file("project/log.txt", "one\rtwo\nbefore\nmilk\nafter\n");

    let result = run_tool(pi, reply_with_tool_call("grep", json!({"pattern": "milk", "context": 1}))).await;

    check_that(
        "the lines are its neighbours",
        &result.result,
        eq("log.txt-2- before\nlog.txt:3: milk\nlog.txt-4- after"),
    );
}
