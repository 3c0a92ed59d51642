//! The admission probe behind `admit`, and the gates QG-001 to QG-007 behind `qualify`.

pub mod admission;
mod checks;
mod context;
mod gate;
mod gate_check;
pub mod gate_tests;
mod input_file;
mod qualify;
mod report;
mod waivers;

pub use checks::performance::PerformanceOptions;
pub use checks::provider_fixture::ImageSource;
pub use gate::GateStatus;
pub use qualify::{QualificationOptions, run_qualification};
pub use report::check_result::CheckResult;
pub use report::destination::ReportDestination;
pub use report::document::QualificationReport;
pub use report::gate_result::GateResult;
