//! The interactive mode, as a contract uses it.

use std::ops::Deref;

use serde_json::Value;

use super::context::unwrap_or_stop;
use super::process::PiProcess;
use crate::session::terminal::TerminalSession;

pub struct Terminal {
    session: TerminalSession,
    process: PiProcess,
}

impl Deref for Terminal {
    type Target = PiProcess;

    fn deref(&self) -> &PiProcess {
        &self.process
    }
}

impl Terminal {
    pub const ESCAPE: &str = "\x1b";
    pub const CTRL_D: &str = "\x04";

    pub(super) fn new(session: TerminalSession) -> Self {
        Self { process: PiProcess::new(session.process.clone()), session }
    }

    /// The visible text, one line for each row.
    pub fn screen(&self) -> String {
        self.session.screen()
    }

    /// The modes that a program must reset before it exits. In a new terminal all are false.
    pub fn modes(&self) -> Value {
        self.session.modes()
    }

    pub async fn wait_for_text(&self, text: &str) {
        unwrap_or_stop(self.session.wait_for_text(text).await);
    }

    pub async fn wait_for_settled_runs(&self, run_count: usize) {
        unwrap_or_stop(self.session.wait_for_settled_runs(run_count).await);
    }

    /// Types `text` and presses Enter.
    pub async fn submit_input(&self, text: &str) {
        unwrap_or_stop(self.session.submit_input(text).await);
    }
}
