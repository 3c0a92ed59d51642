//! The ways to start a Pi.

use std::ffi::OsString;
use std::rc::Rc;

use serde_json::json;

use super::config::Pi;
use super::environment::TestEnvironment;
use super::error::{ActionContext, SessionResult};
use super::process::ProcessSession;
use super::rpc::RpcSession;
use super::terminal::TerminalSession;

impl TestEnvironment {
    /// Starts RPC mode and waits until it is ready.
    pub async fn start_rpc(&self, pi: Pi) -> SessionResult<RpcSession> {
        let session = self.spawn_rpc(pi).await?;
        session.wait_until_ready().await?;
        Ok(session)
    }

    /// Starts RPC mode without waiting, for a Pi that may never be ready.
    pub async fn spawn_rpc(&self, pi: Pi) -> SessionResult<RpcSession> {
        let command = self.build_command_line(&pi, vec!["--mode".into(), "rpc".into()])?;
        Ok(RpcSession::new(self.start_program(pi.with_env("CONFORMANCE_RPC", "1"), command).await?))
    }

    /// Starts Pi with these arguments, such as `["-p", "hello"]`, writes `input` and closes its stdin.
    pub async fn start_cli(&self, pi: Pi, arguments: Vec<OsString>, input: &str) -> SessionResult<Rc<ProcessSession>> {
        let command = self.build_command_line(&pi, arguments)?;
        let process = self.start_program(pi, command).await?;
        process.write_stdin(input);
        process.close_stdin();
        Ok(process)
    }

    /// Starts any program with the profile, provider and environment of `pi`.
    pub async fn start_program(&self, pi: Pi, command: Vec<OsString>) -> SessionResult<Rc<ProcessSession>> {
        self.spawn_on_pipes(self.prepare_launch(pi, command)?).await
    }

    /// Starts the target's Node instead of Pi, and closes its stdin. `CONFORMANCE_PACKAGE` names Pi's package.
    pub async fn start_node(&self, pi: Pi, arguments: Vec<OsString>) -> SessionResult<Rc<ProcessSession>> {
        let target = &self.test_target().target;
        let package = target.package_directory().ok_or("the target is not a package").with_action("start Node")?;
        let command = [&target.command()[..1], &arguments].concat();
        let process = self.start_program(pi.with_env("CONFORMANCE_PACKAGE", package), command).await?;
        process.close_stdin();
        Ok(process)
    }

    /// Starts the interactive mode, and waits until it accepts input.
    pub async fn start_terminal(&self, pi: Pi) -> SessionResult<TerminalSession> {
        let session = self.spawn_terminal(pi).await?;
        session.wait_for_settled_runs(0).await?;
        Ok(session)
    }

    /// Starts the interactive mode without waiting, to observe what precedes the first session.
    pub async fn spawn_terminal(&self, pi: Pi) -> SessionResult<TerminalSession> {
        let pi = pi.with_env("TERM", "xterm-256color").with_env("SHELL", "/bin/sh").with_extension("count-runs");
        // A one-time animation would cover the screen and consume the input.
        let pi = pi.with_settings(json!({"radiusIntroShown": true}));
        let command = self.build_command_line(&pi, Vec::new())?;
        let (process, pty) = self.spawn_on_terminal(self.prepare_launch(pi, command)?).await?;
        Ok(TerminalSession { process, pty })
    }
}
