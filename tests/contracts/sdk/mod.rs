//! Pi as a library.

mod session;

use std::ffi::OsString;

use pi_conformance_harness::prelude::*;

/// Runs `fixtures/sdk/<script>` on Pi's Node, as a program that depends on Pi's package.
pub(crate) async fn start_sdk_script(
    pi: Pi,
    script: &str,
    args: impl IntoIterator<Item = impl Into<OsString>>,
) -> PiProcess {
    let start = ["--experimental-import-meta-resolve".into(), get_fixture_path(&format!("sdk/{script}")).into()];
    pi.with_env("PI_OFFLINE", "1").start_node(start.into_iter().chain(args.into_iter().map(Into::into))).await
}

/// A [`consumer`] of the package's root on the scripted model, once it has ended.
async fn run_sdk_host(pi: Pi, script: &str, args: impl IntoIterator<Item = impl Into<OsString>>) -> PiProcess {
    let host =
        start_sdk_script(pi.with_settings(json!({"defaultProvider": "lab", "defaultModel": "m"})), script, args).await;
    let imported = host.wait_for_exit().await.find_first("imported").get_path("success").clone();
    assert_precondition("the host starts", &imported, is_present());
    require_feature("a package root that can be imported", imported, eq(true));
    host
}

/// The host that ran this scenario of `inspect.mts`, and what it found.
pub(crate) async fn run_sdk_scenario(pi: Pi, scenario: &str) -> (PiProcess, Value) {
    let host = run_sdk_host(pi, "inspect.mts", [scenario]).await;
    let found = host.transcript().find_first("found").get_path("value").clone();
    assert_precondition("the scenario runs to its end", &found, is_present());
    (host, found)
}
