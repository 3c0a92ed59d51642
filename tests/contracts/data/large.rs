use pi_conformance_harness::prelude::*;
use sha2::{Digest, Sha256};

fn compute_sha256(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

/// A prompt of 16 MiB reaches the provider whole.
#[contract(source = "docs/rpc.md#framing", covers = "command:prompt")]
async fn prompt_of_16_mib_arrives_whole() {
    // 16,384 numbered lines of 1 KiB, nearly all in characters that a read from the pipe can cut in two.
    let line = |number| format!("{number:06}{}.\n", "🍵".repeat(254));
    let message = String::from_iter((0..16 * 1024).map(line));
    let pi = Pi::new()
        .with_model_config(json!({"contextWindow": 100_000_000}))
        .with_replies([reply_with_text("ok")])
        .start_rpc()
        .await;

    let turn = pi.run_turn(&message).await;

    let received = pi.get_request(0).conversation().concat();
    let received = received.trim_start_matches("user: ");
    check_that("the hashes are equal", compute_sha256(received), eq(compute_sha256(&message)));
    check_that("the turn finishes", turn.stop_reason(), eq("stop"));
    snapshot_value("bytes received", received.len());
}
