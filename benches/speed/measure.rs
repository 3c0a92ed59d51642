//! Wall and CPU time of whole process trees.

use std::process::Command;
use std::time::Instant;

use pi_conformance_harness::prelude::Value;
use pi_conformance_harness::process::platform::get_children_cpu_time;

pub struct Measurement {
    pub wall_seconds: f64,
    pub cpu_seconds: f64,
    pub stdout: Vec<u8>,
}

impl Measurement {
    /// A run that ends with another code has not done the job, and is no measurement.
    pub fn from_command(command: &mut Command, codes: &[i32]) -> Self {
        let (started, before) = (Instant::now(), get_children_cpu_time());
        let output = command.output().unwrap();
        let (wall_seconds, cpu_seconds) =
            (started.elapsed().as_secs_f64(), (get_children_cpu_time() - before).as_secs_f64());
        let all_output = [output.stdout.as_slice(), &output.stderr].concat();
        assert!(output.status.code().is_some_and(|it| codes.contains(&it)), "{}", String::from_utf8_lossy(&all_output));
        Self { wall_seconds, cpu_seconds, stdout: output.stdout }
    }

    /// The sum of one field over the contracts of `run --json`.
    pub fn sum_seconds(&self, milliseconds_field: &str) -> f64 {
        let report: Value = serde_json::from_slice(&self.stdout).unwrap();
        report["contracts"].as_array().unwrap().iter().map(|it| it[milliseconds_field].as_f64().unwrap()).sum::<f64>()
            / 1e3
    }

    pub fn pi_cpu_seconds(&self) -> f64 {
        self.sum_seconds("pi_cpu_ms")
    }
}

pub fn measure_interleaved<const N: usize>(rounds: usize, mut commands: [Command; N]) -> [Measurement; N] {
    measure_with_exit_codes(&[0], rounds, commands.each_mut())
}

/// Alternates the commands, so that all run under the same load. After one round to warm up, gives each command's median run.
pub fn measure_with_exit_codes<const N: usize>(
    codes: &[i32],
    rounds: usize,
    mut commands: [&mut Command; N],
) -> [Measurement; N] {
    let mut runs: [Vec<Measurement>; N] = std::array::from_fn(|_| Vec::new());
    for _ in 0..=rounds {
        commands
            .iter_mut()
            .zip(&mut runs)
            .for_each(|(command, runs)| runs.push(Measurement::from_command(command, codes)));
    }
    runs.map(|mut runs| {
        runs[1..].sort_by(|a, b| a.wall_seconds.total_cmp(&b.wall_seconds));
        runs.swap_remove(1 + rounds / 2)
    })
}

/// Without the variables that cargo sets for a benchmark, which would make an inner cargo rebuild.
pub fn build_cargo_command() -> Command {
    let removed_prefixes =
        ["CARGO_PKG", "CARGO_MANIFEST", "CARGO_TARGET", "OUT_DIR", "PI_UNDER_TEST", "PI_CONFORMANCE_EXPECT"];
    let mut command = Command::new(env!("CARGO"));
    let variables =
        std::env::vars().filter(|(name, _)| !removed_prefixes.iter().any(|prefix| name.starts_with(prefix)));
    command.env_clear().envs(variables);
    command
}
