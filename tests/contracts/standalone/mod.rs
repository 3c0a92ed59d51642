//! What a background-agent extension needs of a Bun-compiled Pi, in a sandbox that holds no SDK.

mod bootstrap;
mod children;

use pi_conformance_harness::prelude::*;

/// The default model is for sessions that the SDK creates, which see no command line.
fn configure_sandboxed_standalone(name: &str) -> Pi {
    Pi::with_name(name)
        .with_standalone_build()
        .with_sandbox([])
        .with_settings(json!({"defaultProvider": "lab", "defaultModel": "m"}))
}

async fn check_no_descendants(pi: &PiProcess) {
    pi.wait_until("every process that Pi started is dead", || pi.list_descendants().is_empty()).await;
}
