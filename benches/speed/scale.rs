//! How our own time and memory grow with a contract's events and bytes. Each size runs in a process of its own.

use std::process::Command;
use std::{env, fs};

use pi_conformance_harness::prelude::*;
use pi_conformance_harness::{Outcome, TestTarget, run_scenario};

use crate::measure::Measurement;

const FLAG: &str = "--one-size";

pub fn report_scaling() {
    for (what, sizes) in [("events", [(2_000, 10), (20_000, 10)]), ("bytes", [(1, 1 << 20), (1, 10 << 20)])] {
        let [small, large] = sizes.map(|(events, bytes): (usize, usize)| {
            let mut command = Command::new(env::current_exe().unwrap());
            let run = Measurement::from_command(command.args([FLAG, &events.to_string(), &bytes.to_string()]), &[0]);
            let (pi_cpu, peak_kib): (f64, f64) = serde_json::from_slice(&run.stdout).unwrap();
            (run.cpu_seconds - pi_cpu, peak_kib / 1024.0)
        });
        let (time, memory) = (large.0 / small.0, large.1 / small.1);
        println!(
            "  ten times the {what}: {time:.1} times our CPU ({:.2} s), {memory:.1} times our memory ({:.0} MiB)",
            large.0, large.1
        );
    }
}

/// Streams a reply of the size on the command line, and prints Pi's CPU time and our peak memory, as Linux reports it.
pub fn measure_size_if_requested(test_target: &TestTarget) -> bool {
    let words = Vec::from_iter(env::args().skip_while(|word| word != FLAG).skip(1).map(|it| it.parse().unwrap()));
    let [events, bytes]: [usize; 2] = match words.try_into() {
        Ok(size) => size,
        Err(_) => return false,
    };
    let body = async || {
        let pi = Pi::new().with_settings(json!({"compaction": {"enabled": false}}));
        let pi = pi
            .with_replies([reply_with_text_deltas(vec!["x".repeat(bytes); events])])
            .snapshot_events(TURN_EVENTS)
            .start_rpc()
            .await;
        check_that("the reply is whole", pi.run_turn("go").await.reply_text().len(), eq(events * bytes));
    };
    let result = run_scenario(test_target, &[], &|| Box::pin(body()));
    assert_eq!(result.outcome, Outcome::Holds, "{:?}", result.details);
    let peak = find_captures(r"VmHWM:\s*(\d+)", &fs::read_to_string("/proc/self/status").unwrap());
    println!("[{}, {}]", result.pi_cpu_time.as_secs_f64(), peak[0]);
    true
}
