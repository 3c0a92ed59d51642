fn main() -> std::process::ExitCode {
    pi_conformance_qualification::gate_tests::main(&pi_conformance::SUITE)
}
