use pi_conformance_harness::install::{PACKAGE, Range};
use pi_conformance_harness::prelude::*;

/// The package has Pi's name and is an ES module.
#[contract(
    source = "package.json",
    needs = "package",
    gate = "QG-001",
    is_packaging = true,
    admission_step = "package"
)]
async fn has_pis_name() {
    check_that("the name is Pi's", read_manifest().get_path("name"), eq(PACKAGE));
    check_that("it is an ES module", read_manifest().get_path("type"), eq("module"));
}

/// `--version` prints the manifest's version and nothing else.
#[contract(source = "docs/cli.md", covers = "flag:--version", needs = "package", gate = "QG-001", is_packaging = true)]
async fn the_cli_has_the_manifests_version() {
    let pi = Pi::new().start_cli(["--version"]).await;

    check_that("it succeeds", pi.wait_for_exit().await.find_last("exit").get_path("code"), eq(0));
    check_that("the versions agree", pi.stdout().trim_end(), eq(read_manifest().get_path("version")));
}

/// The manifest says which versions of Node can run Pi.
#[contract(source = "docs/quickstart.md", needs = "package", gate = "QG-001", is_packaging = true)]
async fn declares_its_engine() {
    let engine = read_manifest().get_path("engines.node").clone();

    let is_a_range = |value: &Value| value.as_str().is_some_and(|range| Range::parse(range).is_ok());
    check_that("engines.node is a range", &engine, satisfies("a range of versions", is_a_range));
    snapshot_value("engines.node", engine);
}
