//! Pi's interactive mode, on a pseudo-terminal with a model of its screen.

use std::ops::Deref;
use std::rc::Rc;

use portable_pty::MasterPty;
use serde_json::{Value, json};

use super::error::SessionResult;
use super::monitor::PollResult;
use super::process::ProcessSession;
use crate::process::platform;

pub struct TerminalSession {
    pub(crate) process: Rc<ProcessSession>,
    pub(super) pty: Box<dyn MasterPty + Send>,
}

impl Deref for TerminalSession {
    type Target = ProcessSession;

    fn deref(&self) -> &ProcessSession {
        &self.process
    }
}

impl TerminalSession {
    /// The visible text, one line for each row.
    pub fn screen(&self) -> String {
        self.read_screen(vt100::Screen::contents)
    }

    /// The modes that a program must reset before it exits. In a new terminal all are false.
    pub fn modes(&self) -> Value {
        self.read_screen(|screen| {
            json!({
                "raw_input": platform::is_raw_mode(&*self.pty),
                "alternate_screen": screen.alternate_screen(),
                "hidden_cursor": screen.hide_cursor(),
                "bracketed_paste": screen.bracketed_paste(),
                "mouse_reports": screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None,
            })
        })
    }

    pub async fn wait_for_text(&self, text: &str) -> SessionResult<()> {
        let poll = || match self.screen() {
            screen if screen.contains(text) => PollResult::Ready(()),
            screen if self.has_exited() => PollResult::Failed(self.describe_exit(&screen)),
            _ => PollResult::Pending,
        };
        self.monitor.wait_until(&format!("{text:?} on the screen"), poll).await
    }

    /// A fixture shows the count of settled runs in the footer.
    pub async fn wait_for_settled_runs(&self, run_count: usize) -> SessionResult<()> {
        self.wait_for_text(&format!("[settled runs: {run_count}]")).await
    }

    /// Types `text`, waits until it is visible, and presses Enter. Pi would treat a single write as a paste.
    pub async fn submit_input(&self, text: &str) -> SessionResult<()> {
        self.write_stdin(text);
        self.wait_for_text(text).await?;
        self.write_stdin("\r");
        Ok(())
    }

    fn read_screen<T>(&self, read: impl FnOnce(&vt100::Screen) -> T) -> T {
        read(self.process.screen.as_ref().expect("a terminal has a screen").borrow().screen())
    }
}
