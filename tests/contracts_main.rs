fn main() -> std::process::ExitCode {
    pi_conformance_runner::nextest::main(&pi_conformance::SUITE)
}
