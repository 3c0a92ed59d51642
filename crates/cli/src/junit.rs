//! The results of `run` as JUnit XML.

use std::path::Path;

use anyhow::Result;
use pi_conformance_harness::install::Target;
use pi_conformance_runner::assessment::ContractAssessment;
use pi_conformance_runner::exit::Verdict;
use pi_conformance_runner::output::escape_control_characters;
use pi_conformance_runner::owned_files::{OutputKind, OwnedFile};
use quick_junit::{NonSuccessKind, Property, Report, TestCase, TestCaseStatus, TestSuite};

const JUNIT_REPORT: OutputKind = OutputKind {
    description: "a JUnit report",
    matches_content: |content| content.starts_with("<?xml") && content.contains(r#"<testsuites name="pi-conformance""#),
};

pub struct JunitFile(OwnedFile);

impl JunitFile {
    /// Removes the report of an earlier run, which a run that fails to start would otherwise leave in place.
    pub fn from_output_path(path: &Path) -> Result<Self> {
        let file = OwnedFile::from_output_path(path, &JUNIT_REPORT)?;
        file.remove()?;
        Ok(Self(file))
    }

    pub fn write_results(&self, target: &Target, assessments: &[ContractAssessment]) -> Result<()> {
        let mut suite = TestSuite::new(escape_control_characters(&target.to_string()));
        suite.add_property(Property::new("pi", escape_control_characters(&target.describe_location())));
        suite.add_test_cases(assessments.iter().map(build_test_case));
        let mut report = Report::new("pi-conformance");
        report.add_test_suite(suite);
        self.0.write(report.to_string()?)
    }
}

fn build_test_case(assessment: &ContractAssessment) -> TestCase {
    let mut status = match assessment.verdict {
        Verdict::AsExpected => TestCaseStatus::success(),
        Verdict::Differs => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Inconclusive => TestCaseStatus::non_success(NonSuccessKind::Error),
        Verdict::Skipped => TestCaseStatus::skipped(),
    };
    if let Some(message) = assessment.message.as_deref().map(escape_control_characters) {
        status.set_message(message.lines().next().unwrap_or_default()).set_description(message.as_str());
    }
    let area = assessment.id.split("::").next().unwrap_or_default();
    let mut test_case = TestCase::new(assessment.id.as_str(), status);
    test_case.set_classname(area).set_time(assessment.duration);
    test_case.add_property(Property::new("outcome", assessment.outcome.to_string()));
    if let Some(known_failure) = assessment.known_failure() {
        test_case.set_system_out(format!("[{known_failure}]"));
    }
    test_case
}
