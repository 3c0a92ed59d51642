//! Defers termination signals, so that a command's processes and files are gone before this process exits.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use pi_conformance_harness::process::platform::TERMINATION_SIGNALS;
use signal_hook::{flag, low_level};

pub(crate) struct TerminationSignals {
    terminates_immediately: Arc<AtomicBool>,
    /// The number of the last signal, or 0.
    received: Arc<AtomicUsize>,
}

impl TerminationSignals {
    /// An ignored signal, such as SIGHUP under `nohup`, gets no handler: a child would then not inherit that state.
    pub fn register() -> io::Result<Self> {
        let signals = Self { terminates_immediately: Arc::new(AtomicBool::new(true)), received: Arc::default() };
        for signal in TERMINATION_SIGNALS.iter().copied().filter(|signal| !is_ignored(*signal)) {
            flag::register_conditional_default(signal, signals.terminates_immediately.clone())?;
            flag::register_usize(signal, signals.received.clone(), signal as usize)?;
        }
        Ok(signals)
    }

    /// Calls `operation`. If a signal arrives meanwhile, this process terminates with it afterwards.
    pub fn defer_during<T>(&self, operation: impl FnOnce() -> T) -> io::Result<T> {
        self.terminates_immediately.store(false, SeqCst);
        let result = operation();
        self.terminates_immediately.store(true, SeqCst);
        if let Some(signal) = self.pending_signal() {
            low_level::emulate_default_handler(signal)?;
        }
        Ok(result)
    }

    pub fn pending_signal(&self) -> Option<i32> {
        Some(self.received.load(SeqCst) as i32).filter(|signal| *signal != 0)
    }
}

#[cfg(unix)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with a null new action the call only reads the current one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(not(unix))]
fn is_ignored(_signal: i32) -> bool {
    false
}
