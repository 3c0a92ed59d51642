//! Exit codes, chosen to suit `git bisect run`, and the policy that selects one for every command.

use std::process::ExitCode;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExitStatus {
    AsExpected = 0,
    Differs = 1,
    Inconclusive = 125,
    UsageError = 129,
}

impl From<ExitStatus> for ExitCode {
    fn from(status: ExitStatus) -> Self {
        Self::from(status as u8)
    }
}

/// What one contract, gate, step or release contributes to the exit status of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    AsExpected,
    Differs,
    /// Evidence that the command needs is missing.
    Inconclusive,
    /// It was not run, and the command can succeed without it.
    Skipped,
}

/// A proven difference outranks missing evidence, and success needs at least one result that is as expected.
pub fn decide_exit_status(verdicts: impl IntoIterator<Item = Verdict>) -> ExitStatus {
    let verdicts: Vec<Verdict> = verdicts.into_iter().collect();
    if verdicts.contains(&Verdict::Differs) {
        ExitStatus::Differs
    } else if verdicts.contains(&Verdict::Inconclusive) || !verdicts.contains(&Verdict::AsExpected) {
        ExitStatus::Inconclusive
    } else {
        ExitStatus::AsExpected
    }
}

/// An error in the caller's arguments or environment variables. Every other error is inconclusive.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);

impl ExitStatus {
    pub fn from_error(error: &anyhow::Error) -> Self {
        if error.is::<UsageError>() { Self::UsageError } else { Self::Inconclusive }
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::{AsExpected, Differs, Inconclusive, Skipped};
    use super::*;

    #[rstest::rstest]
    #[case(&[AsExpected, Skipped], ExitStatus::AsExpected)]
    #[case(&[AsExpected, Inconclusive, Differs], ExitStatus::Differs)]
    #[case(&[AsExpected, Inconclusive], ExitStatus::Inconclusive)]
    #[case(&[Skipped], ExitStatus::Inconclusive)]
    #[case(&[], ExitStatus::Inconclusive)]
    fn missing_evidence_is_never_success(#[case] verdicts: &[Verdict], #[case] expected: ExitStatus) {
        assert_eq!(decide_exit_status(verdicts.iter().copied()), expected);
    }
}
