use pi_conformance_harness::install::{files, resolve_package};
use pi_conformance_harness::prelude::*;

use super::{check_readable, read_closure, read_source};

/// The WebAssembly modules that resize images and run codemode resolve from Pi's package, and are valid.
#[contract(source = "package.json", needs = "package", gate = "QG-003", is_packaging = true)]
#[case::images("@silvia-odwyer/photon-node", "photon_rs_bg.wasm")]
#[case::codemode("quickjs-wasi", "quickjs.wasm")]
async fn the_wasm_is_valid(#[case] package: &str, #[case] file: &str) {
    require_feature(package, &read_manifest()["dependencies"][package], is_present());
    let directory =
        check_readable(package, resolve_package(package, &get_package_directory()).ok_or("it does not resolve"));
    let module = check_readable(file, files::read_file(&directory.join(file)));

    let validate = "WebAssembly.validate(fs.readFileSync('module.wasm'))";
    let node = Pi::new().with_file("project/module.wasm", module).start_node(["--print", validate]).await;

    assert_precondition("Node answers", node.wait_for_exit().await.find_last("exit").get_path("code"), eq(0));
    check_that("Node finds it valid", node.stdout().trim_end(), eq("true"));
}

/// Every native addon that a dependency declares for this platform is a file that the system can load: in a packaged
/// app it lies under `app.asar.unpacked`.
#[contract(source = "package.json", needs = "package", gate = "QG-003", is_packaging = true)]
async fn every_native_addon_can_be_loaded() {
    let addons = read_closure().list_native_addons();

    check_that("none is missing", Vec::from_iter(addons.iter().filter(|addon| !files::is_file(addon))), has_length(0));
    check_that(
        "none is packed in an archive",
        Vec::from_iter(addons.iter().filter(|it| files::is_packed(it))),
        has_length(0),
    );
}

/// The built-in themes and the template of the HTML export, which Pi reads from its package, were shipped.
#[contract(source = "docs/themes.md", needs = "package", gate = "QG-003", is_packaging = true)]
async fn themes_and_templates_are_shipped() {
    let themes = ["dark.json", "light.json"].map(|file| format!("dist/modes/interactive/theme/{file}"));
    let export = ["template.html", "template.css", "template.js", "vendor/marked.min.js", "vendor/highlight.min.js"];

    for file in themes.into_iter().chain(export.map(|file| format!("dist/core/export-html/{file}"))) {
        check_that(
            &format!("{file} has content"),
            read_source(&get_package_directory().join(&file)).map(|it| it.len()),
            is_at_least(1),
        );
    }
}
