//! Separates the time that Pi needs from the time that it spends waiting for a CPU.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use pi_conformance_harness::process::tree::list_descendants;

#[derive(Clone, Copy)]
pub(super) struct Timing {
    pub elapsed: Duration,
    /// A lower bound for `elapsed` on an idle machine.
    pub uncontended: Duration,
}

/// Times an interval in a Pi process and its descendants.
pub(super) struct Stopwatch {
    started: Instant,
    initial_times: SchedulerTimes,
}

impl Stopwatch {
    /// `pid` is none when the process is spawned within the interval.
    pub fn start(pid: Option<u32>) -> Self {
        Self { initial_times: SchedulerTimes::read(pid).unwrap_or_default(), started: Instant::now() }
    }

    pub fn stop(self, pid: u32) -> Timing {
        let elapsed = self.started.elapsed();
        let uncontended = match SchedulerTimes::read(Some(pid)) {
            Some(times) => {
                let waiting = times.waiting.saturating_sub(self.initial_times.waiting);
                let running = times.main_thread_running.saturating_sub(self.initial_times.main_thread_running);
                // Threads wait concurrently, so their sum can exceed the real delay. CPU time is needed in any case.
                elapsed.saturating_sub(waiting).max(running).min(elapsed)
            }
            None => elapsed.div_f64(get_load_per_core().max(1.0)),
        };
        Timing { elapsed, uncontended }
    }
}

/// Cumulative times from Linux's `schedstat` files.
#[derive(Default)]
struct SchedulerTimes {
    main_thread_running: Duration,
    /// Time on a run queue, summed over this thread and every thread of the process tree.
    waiting: Duration,
}

impl SchedulerTimes {
    fn read(pid: Option<u32>) -> Option<Self> {
        let mut waiting = Self::read_thread(Path::new("/proc/thread-self"))?.waiting;
        let Some(pid) = pid else { return Some(Self { main_thread_running: Duration::ZERO, waiting }) };
        let main_thread_running = Self::read_thread(Path::new(&format!("/proc/{pid}")))?.main_thread_running;
        let descendants = list_descendants(pid).into_iter().map(|(pid, _name)| pid);
        for pid in descendants.chain([pid]) {
            // A process or a thread can end while it is read.
            let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
            waiting += threads.filter_map(|thread| Self::read_thread(&thread.path())).map(|times| times.waiting).sum();
        }
        Some(Self { main_thread_running, waiting })
    }

    fn read_thread(proc_directory: &Path) -> Option<Self> {
        let text = fs::read_to_string(proc_directory.join("schedstat")).ok()?;
        let mut durations = text.split_whitespace().map(|field| field.parse().ok().map(Duration::from_nanos));
        Some(Self { main_thread_running: durations.next()??, waiting: durations.next()?? })
    }
}

/// The estimate for systems without `schedstat`.
fn get_load_per_core() -> f64 {
    let core_count = std::thread::available_parallelism().map_or(1, usize::from);
    sysinfo::System::load_average().map_or(0.0, |load| load.one) / core_count as f64
}
