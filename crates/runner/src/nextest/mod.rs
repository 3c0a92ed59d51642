//! Contracts and gates as tests, for nextest and for plain `cargo test`.

mod contracts;
mod run_state;
mod test_process;

pub use contracts::{build_contract_test, main};
pub use test_process::{TestCase, TestCaseResult, TestProcess, prepare_test_process};
