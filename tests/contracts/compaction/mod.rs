//! Replacing old messages with a summary.

mod causes;
mod hooks;
mod limits;
mod summaries;
mod triggers;

use pi_conformance_harness::prelude::*;

use crate::history::{configure_two_replies, reply_with_overflow};

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Manual,
    Threshold,
    Overflow,
}

impl Cause {
    /// A Pi that answers two turns, and then all up to the summary "the gist".
    fn script(self) -> Pi {
        let third = match self {
            Self::Manual => None,
            Self::Threshold => Some(reply_with_text("tres").with_usage(THRESHOLD, 1)),
            Self::Overflow => Some(reply_with_overflow()),
        };
        configure_two_replies().with_replies(third).with_replies([reply_with_text("the gist")])
    }

    /// Brings the compaction about after two turns, and waits until Pi is idle.
    async fn compact(self, pi: &RpcProcess) {
        match self {
            Self::Manual => drop(pi.call_command(build_command("compact")).await),
            Self::Threshold | Self::Overflow => drop(pi.run_turn("three").await),
        }
    }

    fn reason(self) -> &'static str {
        match self {
            Self::Manual => "manual",
            Self::Threshold => "threshold",
            Self::Overflow => "overflow",
        }
    }
}

/// The model's context window, less the default reserve.
const THRESHOLD: u64 = 128_000 - 16_384;

const EVENTS: [&str; 2] = ["compaction_start reason", "compaction_end reason aborted willRetry"];
