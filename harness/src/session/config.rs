//! The description of a Pi to start.

use std::ffi::OsString;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::profile::ProfileDirectory;
use crate::gate::Gate;
use crate::provider::api::Api;
use crate::provider::reply::Reply;
use crate::provider::request::Request;
use crate::provider::server::ReplyScript;

pub(crate) const DEFAULT_NAME: &str = "pi";

/// By default: offline, with no resource discovery, no retries and an untrusted project, on a mock provider.
#[derive(Default)]
pub struct Pi {
    pub(crate) name: String,
    pub(super) api: Api,
    pub(super) script: ReplyScript,
    pub(super) profile: Option<ProfileDirectory>,
    pub(super) arguments: Vec<Argument>,
    pub(super) omitted_flags: Vec<String>,
    /// None removes the variable.
    pub(super) variables: Vec<(String, Option<OsString>)>,
    pub(super) files: Vec<(String, FileContent)>,
    pub(super) settings_patches: Vec<Value>,
    pub(super) provider_patches: Vec<Value>,
    pub(super) model_patches: Vec<Value>,
    pub(super) gates: Vec<(String, Gate)>,
    /// The extra readable paths of the sandbox; None without a sandbox.
    pub(super) sandbox_paths: Option<Vec<PathBuf>>,
    pub(super) read_only_directories: Vec<String>,
    pub(super) is_standalone: bool,
    pub(super) allows_extension_errors: bool,
    pub(super) allows_idle: bool,
    /// Read by the contract layer only.
    pub(crate) projections: Vec<String>,
}

pub(super) enum Argument {
    Literal(OsString),
    /// A path below `fixtures/`.
    Fixture(String),
}

pub(super) enum FileContent {
    Bytes(Vec<u8>),
    /// A path below `fixtures/`.
    Fixture(String),
}

impl Pi {
    pub fn new() -> Self {
        Self::with_name(DEFAULT_NAME)
    }

    /// The name is the title of its section of the snapshot, and its API key is `key-of-<name>`.
    pub fn with_name(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn with_api(self, api: Api) -> Self {
        Self { api, ..self }
    }

    /// One reply for each request, in order.
    pub fn with_replies(mut self, replies: impl IntoIterator<Item = Reply>) -> Self {
        self.script.replies.extend(replies);
        self
    }

    /// Answers every request that `predicate` accepts, without consuming the other replies.
    pub fn with_reply_rule(mut self, predicate: impl Fn(&Request) -> bool + 'static, reply: Reply) -> Self {
        self.script.rules.push((Box::new(predicate), reply));
        self
    }

    /// Reuses the directories of an earlier Pi.
    pub fn with_profile(self, profile: ProfileDirectory) -> Self {
        Self { profile: Some(profile), ..self }
    }

    pub fn with_args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| Argument::Literal(argument.into())));
        self
    }

    /// Omits one of the default flags, such as `--no-skills` or `--model`.
    pub fn without_flag(mut self, flag: &str) -> Self {
        self.omitted_flags.push(flag.into());
        self
    }

    pub fn with_env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), Some(value.into())));
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.variables.push((name.into(), None));
        self
    }

    /// Writes a file into the profile, such as `project/notes.txt`. It replaces a file that the harness generates.
    pub fn with_file(mut self, path: &str, content: impl Into<Vec<u8>>) -> Self {
        self.files.push((path.into(), FileContent::Bytes(content.into())));
        self
    }

    /// Like [`Pi::with_file`], with the content of a file below `fixtures/`.
    pub fn with_fixture_file(mut self, fixture_path: &str, path: &str) -> Self {
        self.files.push((path.into(), FileContent::Fixture(fixture_path.into())));
        self
    }

    /// A JSON merge patch for `settings.json`.
    pub fn with_settings(mut self, patch: Value) -> Self {
        self.settings_patches.push(patch);
        self
    }

    /// A JSON merge patch for the provider `lab` in `models.json`.
    pub fn with_provider_config(mut self, patch: Value) -> Self {
        self.provider_patches.push(patch);
        self
    }

    /// A JSON merge patch for its model `m`.
    pub fn with_model_config(mut self, patch: Value) -> Self {
        self.model_patches.push(patch);
        self
    }

    /// Loads `fixtures/extensions/<name>.ts`.
    pub fn with_extension(self, name: &str) -> Self {
        let mut pi = self.with_args(["--extension"]);
        pi.arguments.push(Argument::Fixture(format!("extensions/{name}.ts")));
        pi
    }

    /// Reports each call of these hooks as `observed:<hook>`, and blocks it at the gate of that name if there is one.
    pub fn observe_hooks<'a>(self, hooks: impl IntoIterator<Item = &'a str>) -> Self {
        self.with_env("CONFORMANCE_HOOKS", json!(Vec::from_iter(hooks)).to_string()).with_extension("observer")
    }

    /// Lets fixtures wait with `waitAtGate(name)`, and shell commands with `build_gate_command(name)`.
    pub fn with_gate(mut self, name: &str, gate: &Gate) -> Self {
        self.gates.push((name.into(), gate.clone()));
        self
    }

    /// Runs it in bubblewrap, where it reaches only its provider and gates, and writes only to the test's directory.
    /// It can read the system's programs, the target, the fixtures and `readable_paths`.
    pub fn with_sandbox(self, readable_paths: impl IntoIterator<Item = PathBuf>) -> Self {
        Self { sandbox_paths: Some(Vec::from_iter(readable_paths)), ..self }
    }

    /// Mounts this directory of the profile, such as `agent`, read-only. It implies a sandbox, because permission bits
    /// do not restrict root.
    pub fn with_read_only_directory(mut self, directory: &str) -> Self {
        self.sandbox_paths.get_or_insert_default();
        self.read_only_directories.push(directory.into());
        self
    }

    /// Runs the target as a standalone executable, which is compiled from its package if necessary.
    pub fn with_standalone_build(self) -> Self {
        Self { is_standalone: true, ..self }
    }

    /// Without this, an `extension_error` event ends the session with an error.
    pub fn allow_extension_errors(self) -> Self {
        Self { allows_extension_errors: true, ..self }
    }

    /// For a process that waits for an external service, so that idleness does not indicate a hang.
    pub fn allow_idle(self) -> Self {
        Self { allows_idle: true, ..self }
    }
}
