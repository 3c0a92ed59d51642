fn main() -> std::process::ExitCode {
    pi_conformance_cli::main(&pi_conformance::SUITE)
}
