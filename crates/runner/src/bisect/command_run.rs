//! Runs the user's command on one release, and interprets its exit code as `git bisect run` does.

use std::io::{self, PipeReader, Read};
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use pi_conformance_harness::install::{Cache, Target, Version};

use crate::bisect::observation::CommandResult;
use crate::bisect::verdict_log::VerdictLog;
use crate::credentials::SecretMask;
use crate::user_command::{CommandExit, UserCommand};

const MAX_TAIL_BYTES: usize = 16 * 1024;
const MAX_TAIL_LINES: usize = 20;
/// The pipe stays open after the command has ended only if a descendant could not be killed.
const END_OF_OUTPUT_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) enum CommandVerdict {
    Conclusive(CommandResult),
    /// The release is skipped, for this reason.
    Untestable(String),
}

/// Contracts inside the command expect the behaviour of `baseline`. An error aborts the bisection.
pub(super) fn run_command(
    command: &UserCommand,
    baseline: &Version,
    target: &Target,
    cache: &Cache,
) -> Result<CommandVerdict> {
    let (reader, stdout) = io::pipe()?;
    let stderr = stdout.try_clone()?;
    let collector = OutputCollector::start(reader)?;
    let (exit, has_inconclusive_tests) = command.with_run_directory(target, cache, |run_directory| {
        let verdict_log = VerdictLog::create_in(run_directory)?;
        let exit = command.run_in_directory(target, run_directory, |process| {
            process.env("PI_CONFORMANCE_EXPECT", baseline.to_string());
            process.stdin(Stdio::null()).stdout(stdout).stderr(stderr);
            verdict_log.attach_to(process);
        })?;
        Ok((exit, verdict_log.is_inconclusive()?))
    })?;
    let output_tail = collector.finish(&SecretMask::from_env(command.kept_variables()));
    let result = CommandResult { exit, output_tail };

    match exit {
        CommandExit::Code(0) => Ok(CommandVerdict::Conclusive(result)),
        CommandExit::Code(125) => Ok(CommandVerdict::Untestable(result.describe())),
        CommandExit::Code(code) if !(1..125).contains(&code) => {
            let meaning = match code {
                126 => "a program is not executable",
                127 => "a program was not found",
                _ => "the command was killed by a signal, or asked to abort",
            };
            bail!("the bisection was aborted on {target}, because {meaning}: {}", result.describe())
        }
        _ if has_inconclusive_tests => {
            Ok(CommandVerdict::Untestable(format!("a contract was inconclusive: {}", result.describe())))
        }
        _ => Ok(CommandVerdict::Conclusive(result)),
    }
}

/// Reads a pipe on another thread, and keeps only the last [`MAX_TAIL_BYTES`].
struct OutputCollector {
    tail: Arc<Mutex<OutputTail>>,
    end_of_output: mpsc::Receiver<()>,
}

#[derive(Default)]
struct OutputTail {
    bytes: Vec<u8>,
    is_truncated: bool,
}

impl OutputCollector {
    fn start(mut reader: PipeReader) -> io::Result<Self> {
        let tail = Arc::new(Mutex::new(OutputTail::default()));
        let (sender, end_of_output) = mpsc::channel();
        let shared_tail = tail.clone();
        thread::Builder::new().spawn(move || {
            let mut chunk = [0; 64 * 1024];
            loop {
                match reader.read(&mut chunk) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Ok(0) | Err(_) => break,
                    Ok(length) => shared_tail.lock().unwrap_or_else(PoisonError::into_inner).append(&chunk[..length]),
                }
            }
            sender.send(()).ok();
        })?;
        Ok(Self { tail, end_of_output })
    }

    /// The last [`MAX_TAIL_LINES`], without escape sequences or secrets.
    fn finish(self, mask: &SecretMask) -> String {
        self.end_of_output.recv_timeout(END_OF_OUTPUT_TIMEOUT).ok();
        let tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        let text = String::from_utf8_lossy(&tail.bytes);
        let text = console::strip_ansi_codes(text.trim_end());
        let text = if tail.is_truncated { mask.mask_truncated_text(&text) } else { mask.mask_text(&text) };
        let lines = Vec::from_iter(text.lines());
        lines[lines.len().saturating_sub(MAX_TAIL_LINES)..].join("\n")
    }
}

impl OutputTail {
    fn append(&mut self, chunk: &[u8]) {
        self.bytes.extend_from_slice(chunk);
        let excess_length = self.bytes.len().saturating_sub(MAX_TAIL_BYTES);
        self.bytes.drain(..excess_length);
        self.is_truncated |= excess_length > 0;
    }
}
