//! Spawns a process under a supervisor, on pipes or on a pseudo-terminal.

use std::cell::{Cell, RefCell};
use std::io::{self, Read, Write};
use std::num::NonZeroU16;
use std::process::Stdio;
use std::rc::Rc;
use std::thread;

use futures_util::future::LocalBoxFuture;
use portable_pty::{CommandBuilder, MasterPty, PtySize, native_pty_system};
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::process::Command;
use tokio::runtime::Handle;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::{spawn_blocking, spawn_local};

use super::environment::TestEnvironment;
use super::error::{ActionContext, SessionResult};
use super::launch::Launch;
use super::process::{ProcessInfo, ProcessSession, TranscriptCursor};
use crate::process::supervisor_client::PendingSupervisor;

const TERMINAL_ROWS: NonZeroU16 = NonZeroU16::new(40).unwrap();
const TERMINAL_COLUMNS: NonZeroU16 = NonZeroU16::new(100).unwrap();

/// A supervisor that has been spawned and has not connected yet.
struct SpawnedSupervisor {
    pending: PendingSupervisor,
    pid: u32,
    exit: LocalBoxFuture<'static, ()>,
    stdin: UnboundedSender<Vec<u8>>,
    stdout: Box<dyn AsyncRead + Unpin>,
    stderr: Box<dyn AsyncRead + Unpin>,
    screen: Option<vt100::Parser>,
}

impl TestEnvironment {
    pub(super) async fn spawn_on_pipes(&self, launch: Launch) -> SessionResult<Rc<ProcessSession>> {
        let supervisor = spawn_piped_supervisor(self.prepare_supervisor(&launch)?, &launch);
        self.attach_process(launch.info, supervisor.with_action("start a supervisor")?).await
    }

    pub(super) async fn spawn_on_terminal(
        &self,
        launch: Launch,
    ) -> SessionResult<(Rc<ProcessSession>, Box<dyn MasterPty + Send>)> {
        let spawned = spawn_terminal_supervisor(self.prepare_supervisor(&launch)?, &launch);
        let (supervisor, pty) = spawned.with_action("open a terminal")?;
        Ok((self.attach_process(launch.info, supervisor).await?, pty))
    }

    fn prepare_supervisor(&self, launch: &Launch) -> SessionResult<PendingSupervisor> {
        PendingSupervisor::new(self.get_temp_directory()?, &launch.outer_command).with_action("prepare a supervisor")
    }

    /// Registers the supervisor's child, and reads its output until the shutdown.
    async fn attach_process(
        &self,
        info: ProcessInfo,
        supervisor: SpawnedSupervisor,
    ) -> SessionResult<Rc<ProcessSession>> {
        let SpawnedSupervisor { pending, pid, mut exit, stdin, stdout, stderr, screen } = supervisor;
        let connection = tokio::select! {
            biased;
            connection = pending.accept_connection() => connection,
            () = &mut exit => Err(io::Error::other("the supervisor exited before it connected")),
        };
        let connection = connection.with_action(format_args!("start {}", info.command[0].display()))?;

        self.monitor.supervisor_pids.borrow_mut().push(pid);
        self.monitor.idle_allowed_count.update(|count| count + usize::from(info.allows_idle));
        let process = Rc::new(ProcessSession {
            info,
            monitor: self.monitor.clone(),
            child_pid: connection.child_pid,
            supervisor_pid: pid,
            stdin: RefCell::new(Some(stdin)),
            stdout_bytes: RefCell::default(),
            stderr_bytes: RefCell::default(),
            screen: screen.map(RefCell::new),
            entries: RefCell::default(),
            cursor: TranscriptCursor::default(),
            shutdown: RefCell::default(),
            cpu_time: Cell::default(),
        });
        let reader = process.clone();
        let reader_task = spawn_local(async move { reader.read_output(connection.messages, stdout, stderr).await });
        process.shutdown.replace(Some(Box::pin(async move {
            connection.shutdown.request_shutdown().await;
            let _ = tokio::join!(exit, reader_task);
        })));
        self.processes.borrow_mut().push(process.clone());
        Ok(process)
    }
}

fn spawn_piped_supervisor(pending: PendingSupervisor, launch: &Launch) -> io::Result<SpawnedSupervisor> {
    let mut command = Command::new(&pending.command[0]);
    command.args(&pending.command[1..]).env_clear().envs(&launch.variables);
    command.current_dir(launch.info.profile.resolve_path("project"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (Some(mut stdin_pipe), Some(stdout), Some(stderr)) = pipes else { unreachable!("all three are piped") };

    let (stdin, mut queue) = unbounded_channel::<Vec<u8>>();
    spawn_local(async move {
        // A failed write means that the process has exited, which the waits report.
        while let Some(bytes) = queue.recv().await
            && stdin_pipe.write_all(&bytes).await.is_ok()
        {}
    });
    let pid = child.id().unwrap_or_default();
    let exit = Box::pin(async move { drop(child.wait().await) });
    Ok(SpawnedSupervisor {
        pending,
        pid,
        exit,
        stdin,
        stdout: Box::new(stdout),
        stderr: Box::new(stderr),
        screen: None,
    })
}

fn spawn_terminal_supervisor(
    pending: PendingSupervisor,
    launch: &Launch,
) -> anyhow::Result<(SpawnedSupervisor, Box<dyn MasterPty + Send>)> {
    let size = PtySize { rows: TERMINAL_ROWS.get(), cols: TERMINAL_COLUMNS.get(), ..PtySize::default() };
    let pty = native_pty_system().openpty(size)?;
    let stdout = Box::new(spawn_reader_thread(pty.master.try_clone_reader()?)?);
    let (stdin, mut queue) = unbounded_channel::<Vec<u8>>();
    let mut writer = pty.master.take_writer()?;
    thread::Builder::new().spawn(move || {
        while let Some(keys) = queue.blocking_recv()
            && writer.write_all(&keys).is_ok()
        {}
    })?;

    let mut command = CommandBuilder::from_argv(pending.command.clone());
    command.env_clear();
    launch.variables.iter().for_each(|(name, value)| command.env(name, value));
    command.cwd(launch.info.profile.resolve_path("project"));
    let mut child = pty.slave.spawn_command(command)?;
    let pid = child.process_id().unwrap_or_default();
    let exit = Box::pin(async move { drop(spawn_blocking(move || child.wait()).await) });
    let screen = Some(vt100::Parser::new(TERMINAL_ROWS, TERMINAL_COLUMNS, 0));
    let stderr = Box::new(tokio::io::empty());
    Ok((SpawnedSupervisor { pending, pid, exit, stdin, stdout, stderr, screen }, pty.master))
}

/// A pseudo-terminal supports only blocking reads.
fn spawn_reader_thread(mut source: Box<dyn Read + Send>) -> io::Result<tokio::io::DuplexStream> {
    let (runtime, mut buffer) = (Handle::current(), [0; 4096]);
    let (mut writer, reader) = tokio::io::duplex(64 * 1024);
    thread::Builder::new().spawn(move || {
        while let Ok(length @ 1..) = source.read(&mut buffer)
            && runtime.block_on(writer.write_all(&buffer[..length])).is_ok()
        {}
    })?;
    Ok(reader)
}
