use pi_conformance_harness::prelude::*;

use super::run_tools;

/// `write`, `edit`, `read` and `ls` take a path as it is given, whatever characters it has.
#[contract(source = "CHANGELOG.md#1.11.0", covers = "tool:write tool:edit tool:read tool:ls")]
#[case::leading_at("@types")]
#[case::unicode_space("会議\u{3000}メモ")]
#[case::shell_characters("it's $HOME & [more]")]
async fn are_taken_as_given(#[case] directory: &str) {
    let (old, new) = (format!("{directory}/old.txt"), format!("{directory}/new.txt"));
    let pi = Pi::new().with_args(["--tools", "ls,read,edit,write"]).with_file(&format!("project/{old}"), "milk");
    let calls = [
        reply_with_tool_call("ls", json!({"path": directory})),
        reply_with_tool_call("read", json!({"path": old})),
        reply_with_tool_call("edit", json!({"path": old, "edits": [{"oldText": "milk", "newText": "tea"}]})),
        reply_with_tool_call("write", json!({"path": new, "content": "sugar"})),
    ];

    let (pi, [listed, read, ..]) = run_tools(pi, calls).await;

    check_that("ls lists the directory", listed, eq("old.txt"));
    check_that("read reads the file", read, eq("milk"));
    check_that("edit changes the file", pi.profile().read_text(format!("project/{old}")), eq("tea"));
    check_that("write creates the file", pi.profile().read_text(format!("project/{new}")), eq("sugar"));
}
