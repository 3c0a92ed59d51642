//! Lets the test processes inside `bisect -- COMMAND` report their verdicts.
//!
//! nextest exits with the same code for a contract that differs and for one that is inconclusive.

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use tempfile::NamedTempFile;

use crate::exit::Verdict;

const LOG_VARIABLE: &str = "PI_CONFORMANCE_VERDICT_LOG";
/// The log has one of these bytes for each failed test.
const DIFFERS: u8 = b'D';
const INCONCLUSIVE: u8 = b'I';

/// Called by a test process for each test, and when it cannot run any. It does nothing outside `bisect`.
pub fn report_verdict_to_bisect(verdict: Verdict) {
    let byte = match verdict {
        Verdict::Differs => DIFFERS,
        // A skipped test runs only if it is forced to, and then fails.
        Verdict::Inconclusive | Verdict::Skipped => INCONCLUSIVE,
        Verdict::AsExpected => return,
    };
    if let Some(path) = env::var_os(LOG_VARIABLE) {
        // The test fails in any case. Without the log, `bisect` has only the exit code.
        fs::File::options().append(true).open(path).and_then(|mut log| log.write_all(&[byte])).ok();
    }
}

pub(super) struct VerdictLog(NamedTempFile);

impl VerdictLog {
    pub fn create_in(directory: &Path) -> io::Result<Self> {
        NamedTempFile::new_in(directory).map(Self)
    }

    pub fn attach_to(&self, command: &mut Command) {
        command.env(LOG_VARIABLE, self.0.path());
    }

    /// Whether a test was inconclusive and none proved a difference.
    pub fn is_inconclusive(&self) -> io::Result<bool> {
        let verdicts = fs::read(&self.0)?;
        Ok(verdicts.contains(&INCONCLUSIVE) && !verdicts.contains(&DIFFERS))
    }
}
