//! Queries and signals on the descendants of a process.

use std::collections::HashMap;

pub use sysinfo::Signal;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, ThreadKind};

/// One sample of a set of process trees.
pub(crate) struct ProcessActivity {
    pub cpu_ms: u64,
    /// Some thread runs, waits for a core or waits for the disk. Only Linux reports this.
    pub is_runnable: bool,
}

fn is_runnable(process: &Process) -> bool {
    cfg!(target_os = "linux")
        && matches!(process.status(), ProcessStatus::Run | ProcessStatus::UninterruptibleDiskSleep)
}

pub(crate) fn sample_activity(roots: &[u32]) -> ProcessActivity {
    let system = load_processes(ProcessesToUpdate::All, ProcessRefreshKind::nothing().with_cpu().with_tasks());
    let tree = find_descendants(&system, roots);
    let processes = tree.iter().filter(|process| process.thread_kind() != Some(ThreadKind::Userland));
    ProcessActivity {
        cpu_ms: processes.map(|process| process.accumulated_cpu_time()).sum(),
        is_runnable: tree.iter().copied().any(is_runnable),
    }
}

/// The pid and name of each live descendant.
pub fn list_descendants(root: u32) -> Vec<(u32, String)> {
    let system = load_processes(ProcessesToUpdate::All, build_minimal_refresh());
    let alive =
        find_descendants(&system, &[root]).into_iter().filter(|process| process.status() != ProcessStatus::Zombie);
    alive.map(|process| (process.pid().as_u32(), process.name().to_string_lossy().into_owned())).collect()
}

/// None when there is no such process.
pub fn get_resident_bytes(pid: u32) -> Option<u64> {
    let pid = Pid::from_u32(pid);
    load_processes(ProcessesToUpdate::Some(&[pid]), build_minimal_refresh().with_memory())
        .process(pid)
        .map(Process::memory)
}

pub fn kill_descendants(root: u32) {
    for process in find_descendants(&load_processes(ProcessesToUpdate::All, build_minimal_refresh()), &[root]) {
        process.kill();
    }
}

/// Whether the signal was delivered.
pub fn send_signal(pid: u32, signal: Signal) -> bool {
    let pid = Pid::from_u32(pid);
    load_processes(ProcessesToUpdate::Some(&[pid]), build_minimal_refresh())
        .process(pid)
        .and_then(|process| process.kill_with(signal))
        == Some(true)
}

fn build_minimal_refresh() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}

fn load_processes(selection: ProcessesToUpdate, details: ProcessRefreshKind) -> System {
    let mut system = System::new().expect("this system lists its processes");
    system.refresh_processes_specifics(selection, true, details);
    system
}

fn find_descendants<'a>(system: &'a System, roots: &[u32]) -> Vec<&'a Process> {
    let mut children: HashMap<Option<Pid>, Vec<&Process>> = HashMap::new();
    for process in system.processes().values() {
        children.entry(process.parent()).or_default().push(process);
    }
    let (mut descendants, mut parents) = (Vec::new(), Vec::from_iter(roots.iter().copied().map(Pid::from_u32)));
    while let Some(parent) = parents.pop() {
        for child in children.remove(&Some(parent)).unwrap_or_default() {
            parents.push(child.pid());
            descendants.push(child);
        }
    }
    descendants
}
