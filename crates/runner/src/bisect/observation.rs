//! The result of running a contract or a command on one release.

use pi_conformance_ledger::Snapshot;

use crate::output::{format_unified_diff, indent_lines};
use crate::user_command::CommandExit;

#[derive(Clone, Debug)]
pub(super) enum Observation {
    Snapshot(Snapshot),
    Command(CommandResult),
}

#[derive(Clone, Debug)]
pub(super) struct CommandResult {
    pub exit: CommandExit,
    /// The last lines of stdout and stderr, with secrets masked.
    pub output_tail: String,
}

impl CommandResult {
    pub fn is_success(&self) -> bool {
        self.exit == CommandExit::Code(0)
    }

    /// How the command ended, followed by its indented output.
    pub fn describe(&self) -> String {
        let exit = match self.exit {
            CommandExit::Code(code) => format!("exit code {code}"),
            CommandExit::TimedOut(timeout) => format!("timed out after {} s", timeout.as_secs()),
        };
        format!("{exit}\n{}", indent_lines(&self.output_tail, 2)).trim_end().to_owned()
    }
}

/// Two runs of a command are equal if both succeed or both fail, whatever their output and exit codes.
impl PartialEq for Observation {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Snapshot(left), Self::Snapshot(right)) => left == right,
            (Self::Command(left), Self::Command(right)) => left.is_success() == right.is_success(),
            _ => false,
        }
    }
}

impl Observation {
    /// A contract's outcome, or whether the command succeeds.
    pub fn summarize(&self) -> String {
        match self {
            Self::Snapshot(snapshot) => snapshot.outcome.to_string(),
            Self::Command(result) => if result.is_success() { "succeeds" } else { "fails" }.to_owned(),
        }
    }

    /// Empty for a contract.
    pub fn format_output(&self, title: &str) -> String {
        match self {
            Self::Snapshot(_) => String::new(),
            Self::Command(result) => format!("{title}: {}", result.describe()),
        }
    }

    /// The diff of two snapshots, or the output of two runs of a command.
    pub fn format_comparison(&self, title: &str, other: &Self, other_title: &str) -> String {
        match (self, other) {
            (Self::Snapshot(before), Self::Snapshot(after)) => {
                format_unified_diff((title, before), (other_title, after))
            }
            _ => format!("{}\n\n{}", self.format_output(title), other.format_output(other_title)),
        }
    }
}
