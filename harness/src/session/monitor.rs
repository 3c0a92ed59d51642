//! Labelled waits, and the distinction between a Pi that hangs and one that is slow.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::error::{SessionError, SessionResult, WaitFailure};
use crate::process::tree;

/// For conditions that send no notification, such as the exit of a descendant.
const POLL_INTERVAL: Duration = Duration::from_millis(25);
const SAMPLE_INTERVAL: Duration = Duration::from_millis(500);
/// An idle Node still runs its timers.
const IDLE_CPU_MS: u64 = 20;
/// An expected hang is reported after this many consecutive idle samples.
const EXPECTED_HANG_SAMPLES: u32 = 12;
/// Any other hang needs the full timeout, and this many consecutive idle samples at its end.
const TIMEOUT_HANG_SAMPLES: u32 = 3;
/// An idle V8 collects garbage now and then. A wait may exceed its timeout by this much to outlast that.
const GARBAGE_COLLECTION_ALLOWANCE: Duration = Duration::from_secs(4);
const SAMPLING_WINDOW: Duration = Duration::from_secs(10);

pub(crate) enum PollResult<T> {
    Ready(T),
    Pending,
    Failed(WaitFailure),
}

/// The state that the waits of one environment share.
#[derive(Default)]
pub(crate) struct Monitor {
    /// Notified when a process writes, a request arrives or a gate is reached.
    pub activity: Rc<Notify>,
    pub timeout: Duration,
    /// The labels of waits that are known to hang.
    pub expected_hangs: RefCell<BTreeSet<String>>,
    pub completed_waits: RefCell<BTreeSet<String>>,
    /// The wait that ended with a hang or a timeout.
    pub stalled_wait: RefCell<Option<String>>,
    pub supervisor_pids: RefCell<Vec<u32>>,
    /// The number of live processes for which idleness is no hang.
    pub idle_allowed_count: Cell<usize>,
    /// Errors that occurred outside a wait. They fail every later wait.
    pub background_errors: RefCell<Vec<SessionError>>,
}

impl Monitor {
    pub fn report_error(&self, error: SessionError) {
        self.background_errors.borrow_mut().push(error);
        self.activity.notify_waiters();
    }

    pub async fn wait_until<T>(&self, label: &str, mut poll: impl FnMut() -> PollResult<T>) -> SessionResult<T> {
        let is_hang_expected = self.expected_hangs.borrow().contains(label);
        let (start_time, mut idle_detector) = (Instant::now(), IdleDetector::new());
        let failure = loop {
            if let Some(error) = self.background_errors.borrow().first() {
                return Err(error.clone());
            }
            match poll() {
                PollResult::Ready(value) => {
                    self.completed_waits.borrow_mut().insert(label.into());
                    return Ok(value);
                }
                PollResult::Failed(failure) => break failure,
                PollResult::Pending => {}
            }
            let elapsed = start_time.elapsed();
            if (is_hang_expected || elapsed + SAMPLING_WINDOW > self.timeout) && self.idle_allowed_count.get() == 0 {
                idle_detector.sample_if_due(&self.supervisor_pids.borrow());
            }
            let is_hung = (elapsed > self.timeout && idle_detector.idle_count >= TIMEOUT_HANG_SAMPLES)
                || (is_hang_expected && idle_detector.idle_count >= EXPECTED_HANG_SAMPLES);
            if is_hung {
                self.stalled_wait.replace(Some(label.into()));
                break WaitFailure::Hung(elapsed);
            }
            let allowance = if idle_detector.has_been_idle { GARBAGE_COLLECTION_ALLOWANCE } else { Duration::ZERO };
            if elapsed > self.timeout + allowance {
                self.stalled_wait.replace(Some(label.into()));
                return Err(SessionError::Timeout { wait_label: label.into(), timeout: self.timeout });
            }
            if tokio::time::timeout(POLL_INTERVAL, self.activity.notified()).await.is_ok() {
                idle_detector = IdleDetector::new();
            }
        };
        Err(SessionError::MissingEvent { wait_label: label.into(), failure })
    }
}

/// Counts samples rather than time, so that a stalled machine does not look like an idle Pi.
struct IdleDetector {
    next_sample_time: Instant,
    previous_cpu_ms: Option<u64>,
    /// Consecutive idle samples.
    idle_count: u32,
    has_been_idle: bool,
}

impl IdleDetector {
    fn new() -> Self {
        Self {
            next_sample_time: Instant::now() + SAMPLE_INTERVAL,
            previous_cpu_ms: None,
            idle_count: 0,
            has_been_idle: false,
        }
    }

    fn sample_if_due(&mut self, supervisor_pids: &[u32]) {
        if Instant::now() < self.next_sample_time {
            return;
        }
        let sample = tree::sample_activity(supervisor_pids);
        let previous_cpu_ms = self.previous_cpu_ms.replace(sample.cpu_ms);
        let used_no_cpu = previous_cpu_ms.is_some_and(|previous| sample.cpu_ms.abs_diff(previous) <= IDLE_CPU_MS);
        self.idle_count = if used_no_cpu && !sample.is_runnable { self.idle_count + 1 } else { 0 };
        self.has_been_idle |= self.idle_count > 0;
        self.next_sample_time = Instant::now() + SAMPLE_INTERVAL;
    }
}
