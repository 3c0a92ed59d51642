use pi_conformance_harness::prelude::*;

/// An extension that can import Pi's own package can also locate it with `import.meta.resolve`.
#[contract(
    source = "https://github.com/earendil-works/pi/issues/8620 https://github.com/router-for-me/pi-cliproxyapi-provider/issues/14",
    needs = "package"
)]
async fn import_meta_resolve_finds_pi() {
    let installed =
        get_temp_directory().ancestors().any(|directory| directory.join("node_modules/@earendil-works").exists());
    assert_precondition("no Pi is installed above the extension", installed, eq(false));
    let pi = Pi::new().with_fixture_file("extensions/resolve-host.ts", "project/resolve-host.ts");
    let pi = pi
        .with_fixture_file("extensions/support.ts", "project/support.ts")
        .with_args(["--extension", "./resolve-host.ts"]);

    let transcript = pi.start_rpc().await.close_and_wait().await;

    assert_precondition(
        "the import works",
        transcript.find_first("observed:imported").get_path("data.version"),
        is_present(),
    );
    check_that("the package is found", transcript.find_first("observed:resolved").get_path("data.url"), is_present());
}

/// An extension with no `node_modules` can import each of the modules that Pi provides.
#[contract(source = "docs/extensions.md CHANGELOG.md#1.4.0 CHANGELOG.md#1.5.0")]
async fn pi_provides_its_modules() {
    let expected = [
        ("@earendil-works/pi-coding-agent", "defineTool"),
        ("@earendil-works/pi-agent-core", "Agent"),
        ("@earendil-works/pi-ai", "Type"),
        ("@earendil-works/pi-ai/models", "clampThinkingLevel"),
        ("@earendil-works/pi-tui", "Text"),
        ("typebox", "Type"),
    ];
    let pi = Pi::new()
        .with_fixture_file("extensions/host-modules.ts", "project/own.ts")
        .with_args(["--extension", "own.ts"]);

    let pi = pi.with_env("CONFORMANCE_IMPORTS", json!(expected).to_string()).start_rpc().await;

    let imported = pi.profile().read_text("project/imported").unwrap_or_default();
    for line in expected.map(|(module, name)| format!("{name} from {module}")) {
        check_that(&line, Vec::from_iter(imported.lines()), includes_item(&line));
    }
}

/// An extension that is loaded through a symbolic link finds the dependencies beside its real file.
#[contract(source = "CHANGELOG.md#1.5.1", needs = "unix")]
async fn a_linked_extension_finds_its_dependencies() {
    let files = Pi::with_name("link").with_file("home/real/own.ts", r#"export { default } from "dependency";"#);
    let files = files.with_fixture_file("extensions/discovered.ts", "home/real/node_modules/dependency/index.ts");
    let link = files.start_program(["ln", "-s", "../home/real/own.ts", "link.ts"]).await;
    assert_precondition("the link is made", link.close_and_wait().await.find_last("exit").get_path("code"), eq(0));

    let pi = Pi::new().with_profile_of(&link).with_args(["--extension", "link.ts"]).start_cli(["--mode", "rpc"]).await;
    pi.wait_for_exit().await;

    check_that("the dependency runs", pi.profile().read_text("project/extension-ran"), is_present());
}

/// A `Container` returns the same array of lines while its children are unchanged, so a caller must copy it.
#[contract(source = "CHANGELOG.md#1.6.0")]
async fn a_container_shares_its_lines() {
    let pi = Pi::new().with_extension("library").start_rpc().await;

    pi.call_command(build_prompt("/container")).await;

    let found = pi.transcript().find_first("observed:container").get_path("data").clone();
    assert_precondition("it draws its child", found.get_path("lines"), contains("tea"));
    check_that("it is the same array", found.get_path("isShared"), eq(true));
}

/// A `grep` tool with custom operations takes its context from ripgrep, and not from their `readFile`.
#[contract(source = "CHANGELOG.md#1.5.1", needs = "rg")]
async fn a_custom_grep_reads_no_file() {
    let pi = Pi::new().with_extension("library").with_file("project/a.txt", "before\nmilk\nafter\n").start_rpc().await;

    pi.call_command(build_prompt("/grep milk")).await;

    check_that("the context is the file's", pi.transcript().find_observations("grep"), contains("before"));
}
