//! The benchmark behind `docs/performance.md`.

mod build;
mod measure;
mod scale;

use std::process::Command;
use std::{env, fs, thread};

use measure::{Measurement, measure_interleaved};
use pi_conformance::SUITE;
use pi_conformance_harness::install::{Cache, TargetSpec};
use pi_conformance_harness::{TestTarget, process};

/// Ready, a text turn, a tool turn, an abort, a reopened session and U+2028, as in `baseline.test.ts`.
const SIX_CONTRACTS: [&str; 6] = [
    "rpc::lifecycle::is_ready_on_get_state",
    "rpc::lifecycle::prompt_is_accepted_then_settles",
    "providers::requests::tool_round_trip::completions",
    "rpc::abort::keeps_the_partial_text",
    "sessions::reopen::keeps_the_session_id",
    "rpc::framing::unicode_separators_survive_outbound",
];

fn main() {
    process::run_helper_if_requested();
    let newest = SUITE.load_ledger().unwrap().newest().unwrap().clone();
    let test_target = SUITE.prepare_target(&TargetSpec::Release(newest), &Cache::from_env().unwrap()).unwrap();
    if scale::measure_size_if_requested(&test_target) {
        return;
    }
    let cores = thread::available_parallelism().unwrap().get() as f64;
    println!("{}, Node {}, {cores} cores", test_target.target, test_target.target.node.as_ref().unwrap().version);

    let selected_parts = Vec::from_iter(env::args().skip(1).filter(|word| !word.starts_with('-')));
    let baseline = env::args().find_map(|word| Some(word.strip_prefix("--baseline=")?.to_owned()));
    let parts: [(&str, &dyn Fn()); 6] = [
        ("six", &|| report_six_scenarios(&test_target, cores)),
        ("one", &report_one_contract),
        ("scale", &scale::report_scaling),
        ("commands", &report_commands),
        ("full", &|| report_whole_suite(cores)),
        ("build", &|| build::report_build_times(baseline.as_deref())),
    ];
    for (name, part) in
        parts.iter().filter(|(name, _)| selected_parts.is_empty() || selected_parts.iter().any(|it| it == name))
    {
        println!("\n{name}");
        part();
    }
}

fn build_cli(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pi-conformance"));
    command.args(args).env_remove("PI_UNDER_TEST").env_remove("PI_CONFORMANCE_EXPECT");
    command
}

fn build_run_command(filters: &[&str]) -> Command {
    build_cli(&[&["run", "--json"], filters].concat())
}

fn build_nextest_command(filters: &[&str]) -> Command {
    let mut command = measure::build_cargo_command();
    command.args(["nextest", "run", "--test", "contracts"]).args(filters);
    command
}

fn report_six_scenarios(test_target: &TestTarget, cores: f64) {
    let (node, package) =
        (&test_target.target.node.as_ref().unwrap().path, test_target.target.package_directory().unwrap());
    // Pi keeps its compile cache here, so the baseline is warm too.
    let temp = tempfile::tempdir().unwrap();
    let path = env::split_paths(&env::var_os("PATH").unwrap()).collect::<Vec<_>>();
    let mut baseline = Command::new(node);
    baseline.args(["--test", "benches/speed/baseline.test.ts"]).env_clear().env("TMPDIR", temp.path());
    baseline
        .env("PI_UNDER_TEST", package)
        .env("PATH", env::join_paths([vec![node.with_file_name("")], path].concat()).unwrap());

    let [baseline, command, nextest] =
        measure_interleaved(5, [baseline, build_run_command(&SIX_CONTRACTS), build_nextest_command(&SIX_CONTRACTS)]);
    let floor = Measurement {
        wall_seconds: command.pi_cpu_seconds() / cores,
        cpu_seconds: command.pi_cpu_seconds(),
        stdout: Vec::new(),
    };
    for (name, it) in
        [("RpcClient, node:test", &baseline), ("the command", &command), ("nextest", &nextest), ("floor", &floor)]
    {
        let (wall, cpu) = (baseline.wall_seconds / it.wall_seconds, baseline.cpu_seconds / it.cpu_seconds);
        println!(
            "  {name:22} {:.2} s wall, {:.2} s CPU: {wall:.2} and {cpu:.2} times as fast",
            it.wall_seconds, it.cpu_seconds
        );
    }
}

fn report_one_contract() {
    let [command, nextest] =
        measure_interleaved(5, [build_run_command(&SIX_CONTRACTS[1..2]), build_nextest_command(&SIX_CONTRACTS[1..2])]);
    let pi = command.sum_seconds("ms");
    println!(
        "  its Pi takes {pi:.2} s; the command adds {:.2} s, nextest {:.2} s",
        command.wall_seconds - pi,
        nextest.wall_seconds - pi
    );
}

fn report_commands() {
    let directory = tempfile::tempdir().unwrap();
    let time = |rounds: usize, setting: Option<(&str, &str)>, line: &str| {
        let mut command = build_cli(&Vec::from_iter(line.split(' ')));
        command.current_dir(&directory).envs(setting);
        let [run] = match rounds {
            1 => [Measurement::from_command(&mut command, &[0, 1])],
            _ => measure::measure_with_exit_codes(&[0, 1], rounds, [&mut command]),
        };
        println!(
            "  {:6.2} s  {}{line}",
            run.wall_seconds,
            setting.map_or(String::new(), |(name, to)| format!("{name}={to} "))
        );
    };
    let (one, changing) = (SIX_CONTRACTS[1], "fires_for_an_idle_trigger_turn");
    for line in ["list", "list --coverage", "diff 0.84.0 1.12.0", "report --out site", "exec -- true", "admit"] {
        time(3, None, line);
    }
    for setting in [None, Some(("PI_CONFORMANCE_COLD", "1"))] {
        time(3, setting, &format!("run {one}"));
    }
    time(1, Some(("PI_CONFORMANCE_CACHE", "empty")), &format!("run {one}"));
    for line in ["diff --rerun 1.0.3 1.3.0", "bisect", "bisect --all"] {
        time(1, None, &format!("{line} {changing}"));
    }
    fs::write(directory.path().join("empty.ts"), "export default () => {};").unwrap();
    for line in ["extension empty.ts --releases 1.12.0", "extension empty.ts", "qualify"] {
        time(1, None, line);
    }
}

fn report_whole_suite(cores: f64) {
    let [command, nextest] =
        [build_run_command(&[]), build_nextest_command(&[])].map(|mut it| Measurement::from_command(&mut it, &[0]));
    let pi = command.pi_cpu_seconds();
    println!(
        "  the command: {:.0} s wall, {:.0} s CPU, of which {:.1}% is ours",
        command.wall_seconds,
        command.cpu_seconds,
        100.0 * (1.0 - pi / command.cpu_seconds)
    );
    println!("  its wall time is {:.2} times Pi's CPU time divided by the cores", command.wall_seconds / (pi / cores));
    println!("  nextest takes {:.2} times as long", nextest.wall_seconds / command.wall_seconds);
}
