//! Starting a Pi in the environment of the running contract. `TestEnvironment` documents each way.

use std::ffi::OsString;
use std::rc::Rc;

use super::context::{ContractContext, get_context, unwrap_or_stop, unwrap_valid};
use super::process::PiProcess;
use super::rpc::RpcProcess;
use super::terminal::Terminal;
use crate::session::config::Pi;

impl Pi {
    /// Adds entries to the snapshot. Each item is a selector and any paths to show: `"response:bash data.cancelled"`.
    pub fn snapshot_events<'a>(mut self, projections: impl IntoIterator<Item = &'a str>) -> Self {
        self.projections.extend(projections.into_iter().map(String::from));
        self
    }

    /// Reuses the directories and the protocol of an earlier Pi.
    pub fn with_profile_of(self, earlier: &PiProcess) -> Self {
        self.with_profile(earlier.info.profile.clone()).with_api(earlier.info.provider.api)
    }

    pub fn build_command_line(&self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Vec<OsString> {
        unwrap_or_stop(get_context().environment.build_command_line(self, collect_arguments(arguments)))
    }

    pub async fn start_rpc(self) -> RpcProcess {
        RpcProcess::new(unwrap_or_stop(self.register_projections().environment.start_rpc(self).await))
    }

    pub async fn spawn_rpc(self) -> RpcProcess {
        RpcProcess::new(unwrap_or_stop(self.register_projections().environment.spawn_rpc(self).await))
    }

    pub async fn start_cli(self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> PiProcess {
        self.start_cli_with_input(arguments, "").await
    }

    pub async fn start_cli_with_input(
        self,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
        input: &str,
    ) -> PiProcess {
        let context = self.register_projections();
        PiProcess::new(unwrap_or_stop(context.environment.start_cli(self, collect_arguments(arguments), input).await))
    }

    pub async fn start_program(self, command: impl IntoIterator<Item = impl Into<OsString>>) -> PiProcess {
        let context = self.register_projections();
        PiProcess::new(unwrap_or_stop(context.environment.start_program(self, collect_arguments(command)).await))
    }

    pub async fn start_node(self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> PiProcess {
        let context = self.register_projections();
        PiProcess::new(unwrap_or_stop(context.environment.start_node(self, collect_arguments(arguments)).await))
    }

    pub async fn start_terminal(self) -> Terminal {
        Terminal::new(unwrap_or_stop(self.register_projections().environment.start_terminal(self).await))
    }

    pub async fn spawn_terminal(self) -> Terminal {
        Terminal::new(unwrap_or_stop(self.register_projections().environment.spawn_terminal(self).await))
    }

    fn register_projections(&self) -> Rc<ContractContext> {
        let context = get_context();
        let projections = self.projections.iter().map(|text| unwrap_valid(text.parse())).collect();
        context.projections.borrow_mut().insert(self.name.clone(), projections);
        context
    }
}

fn collect_arguments(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Vec<OsString> {
    arguments.into_iter().map(Into::into).collect()
}
