use pi_conformance_harness::prelude::*;

use crate::sdk::start_sdk_script;

/// Importing it starts RPC mode.
const RPC_ENTRY: &str = "./rpc-entry";

fn list_subpaths() -> Vec<String> {
    read_manifest()["exports"].as_object().into_iter().flatten().map(|(subpath, _)| subpath.clone()).collect()
}

/// An `export` entry for each subpath, from a program that tries to `resolve` or to `import` it.
async fn try_subpaths(action: &str, subpaths: &[String]) -> Events {
    let lines =
        start_sdk_script(Pi::new(), "exports.mjs", [&[action.into()], subpaths].concat()).await.wait_for_exit().await;
    assert_precondition("each subpath is tried", lines.collect_field("export", "subpath"), eq(subpaths));
    lines
}

fn list_errors(lines: &Events) -> Vec<&str> {
    lines.collect_field("export", "error").into_iter().filter_map(Value::as_str).collect()
}

/// Every subpath in `exports` resolves, with Node's default conditions, to a file that was shipped.
#[contract(source = "https://github.com/earendil-works/pi/issues/9226 CHANGELOG.md#1.2.0", needs = "package")]
async fn every_subpath_resolves() {
    let subpaths = list_subpaths();

    check_that("the root is among them", &subpaths, includes_item("."));
    check_that("none fails to resolve", list_errors(&try_subpaths("resolve", &subpaths).await), has_length(0));
    snapshot_value("exports", subpaths);
}

/// With nothing installed but its declared dependencies, the package root imports and has `createAgentSession`.
#[contract(
    source = "https://github.com/earendil-works/pi/issues/9158 https://github.com/shuuul/obsidian-pivi/pull/114 CHANGELOG.md#0.85.1",
    needs = "package",
    gate = "QG-003",
    is_packaging = true
)]
async fn the_root_imports() {
    let lines = try_subpaths("import", &[".".into()]).await;

    check_that("the import succeeds", list_errors(&lines), has_length(0));
    check_that(
        "it has createAgentSession",
        lines.find_first("export").get_path("functions"),
        includes_item("createAgentSession"),
    );
}

/// Every other library subpath that `exports` offers to `import` can be imported.
#[contract(source = "package.json", needs = "package")]
async fn every_other_library_imports() {
    let (exports, mut subpaths) = (read_manifest()["exports"].take(), list_subpaths());
    subpaths.retain(|subpath| subpath != "." && subpath != RPC_ENTRY && exports[subpath]["import"].is_string());
    require_feature("another library", subpaths.len(), is_at_least(1));

    check_that("no import fails", list_errors(&try_subpaths("import", &subpaths).await), has_length(0));
}

/// The file that `./rpc-entry` exports starts Pi in RPC mode, with no `--mode` flag.
#[contract(source = "package.json", needs = "package")]
async fn the_rpc_entry_serves_rpc() {
    let entry = get_package_directory().join(read_manifest()["exports"][RPC_ENTRY].get_str("import"));
    let mut command_line = Pi::new().build_command_line([""; 0]);
    command_line[1] = entry.into();
    let pi = Pi::new().start_program(command_line).await;

    pi.write_stdin(format!("{}\n", build_command("get_state")));

    check_that(
        "it answers on the chosen model",
        pi.wait_for_event("response:get_state").await.get_path("data.model.id"),
        eq("m"),
    );
}
