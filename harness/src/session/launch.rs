//! Turns a description into a profile on disk, a mock provider, an environment and a command line.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;

use pi_conformance_install::prepend_to_path;
use serde_json::{Value, json};

use super::config::{Argument, FileContent, Pi};
use super::environment::TestEnvironment;
use super::error::{ActionContext, SessionResult};
use super::process::ProcessInfo;
use super::profile::ProfileDirectory;
use super::sandbox::Sandbox;
use crate::json::JsonPathExt;
use crate::process::platform;
use crate::provider::server::MockProvider;

const ISOLATION_FLAGS: [&str; 7] = [
    "--offline",
    "--no-extensions",
    "--no-skills",
    "--no-prompt-templates",
    "--no-themes",
    "--no-context-files",
    "--no-approve",
];

/// Everything that is needed to spawn a process.
pub(super) struct Launch {
    pub info: ProcessInfo,
    /// `info.command`, inside its sandbox if it has one.
    pub outer_command: Vec<OsString>,
    pub variables: BTreeMap<OsString, OsString>,
}

impl TestEnvironment {
    /// The target, the default flags, the arguments of `pi`, then `extra_arguments`.
    pub fn build_command_line(&self, pi: &Pi, extra_arguments: Vec<OsString>) -> SessionResult<Vec<OsString>> {
        let mut command = self.get_target(pi.is_standalone)?.command();
        let model = build_model_config(pi);
        let model_flags = [vec!["--provider", "lab"], vec!["--model", model.read_str("id")]];
        for flag in model_flags.into_iter().chain(ISOLATION_FLAGS.map(|flag| vec![flag])) {
            if !pi.omitted_flags.iter().any(|omitted| omitted == flag[0]) {
                command.extend(flag.into_iter().map(OsString::from));
            }
        }
        for argument in &pi.arguments {
            command.push(match argument {
                Argument::Literal(text) => text.clone(),
                Argument::Fixture(path) => self.get_fixture_path(path)?.into(),
            });
        }
        command.extend(extra_arguments);
        Ok(command)
    }

    pub(super) fn prepare_launch(&self, mut pi: Pi, command: Vec<OsString>) -> SessionResult<Launch> {
        if self.processes().iter().any(|process| process.info.name == pi.name) {
            return Err("the name is in use").with_action(format_args!("start a process named {}", pi.name));
        }
        let temp_directory = self.get_temp_directory()?;
        let profile = match &pi.profile {
            Some(profile) => profile.clone(),
            None => ProfileDirectory::create(temp_directory.join(&pi.name))?,
        };
        let provider = MockProvider::start(pi.api, std::mem::take(&mut pi.script), self.monitor.activity.clone());
        let provider: Rc<MockProvider> = provider.with_action("start the mock provider")?;
        self.write_profile(&pi, &profile, &provider.origin)?;

        let marks_path = temp_directory.join(format!("{}.marks", pi.name));
        let mut variables = self.build_default_variables(&pi, &profile, marks_path.clone())?;
        let mut ports = vec![provider.port];
        for (name, gate) in &pi.gates {
            let port = gate.start_server(self.monitor.activity.clone()).with_action("serve a gate")?;
            variables.insert(format!("GATE_{name}").into(), port.to_string().into());
            ports.push(port);
        }
        for (name, value) in &pi.variables {
            match value {
                Some(value) => variables.insert(name.into(), value.clone()),
                None => variables.remove(&OsString::from(name)),
            };
        }

        let (mut outer_command, mut sandbox_start_marker) = (command.clone(), None);
        if let Some(paths) = &pi.sandbox_paths {
            let sandbox = Sandbox {
                name: &pi.name,
                target: self.get_target(pi.is_standalone)?,
                readable_paths: [&[self.test_target().fixtures_directory().into()], paths.as_slice()].concat(),
                temp_directory,
                read_only_directories: pi.read_only_directories.iter().map(|path| profile.resolve_path(path)).collect(),
                working_directory: profile.resolve_path("project"),
                ports,
            };
            outer_command = sandbox.wrap_command(&command).with_action("create a sandbox")?;
            sandbox_start_marker = Some(sandbox.get_start_marker());
        }
        let Pi { name, allows_extension_errors, allows_idle, .. } = pi;
        let info = ProcessInfo {
            name,
            command,
            provider,
            profile,
            marks_path,
            sandbox_start_marker,
            allows_extension_errors,
            allows_idle,
        };
        Ok(Launch { info, outer_command, variables })
    }

    fn build_default_variables(
        &self,
        pi: &Pi,
        profile: &ProfileDirectory,
        marks_path: PathBuf,
    ) -> SessionResult<BTreeMap<OsString, OsString>> {
        let node = self.get_target(pi.is_standalone)?.node.as_ref();
        let mut variables = BTreeMap::from_iter(profile.list_variables());
        variables.insert("PATH".into(), prepend_to_path(node.map(|node| &*node.path)).with_action("build PATH")?);
        variables.extend(node.iter().flat_map(|node| &node.variables).map(|(name, value)| (name.into(), value.into())));
        variables.insert("LAB_KEY".into(), pi.api.build_api_key(&pi.name).into());
        variables.insert("CONFORMANCE_MARKS".into(), marks_path.into());
        // Code in a sandbox must not write compiled code that other runs will load.
        if let (Some(compile_cache), None) = (&self.test_target().compile_cache, &pi.sandbox_paths) {
            variables.insert("NODE_COMPILE_CACHE".into(), compile_cache.path().join("node").into());
            // Code in the profile has a new path in every run, and would only fill the cache.
            if !pi.files.iter().any(|(path, _)| path.ends_with(".ts") || path.ends_with(".js")) {
                // Without the link Pi compiles again, and behaves the same.
                let _ = platform::link_dir(compile_cache.path().join("jiti"), profile.resolve_path("tmp/jiti"));
            }
        }
        Ok(variables)
    }

    /// `{origin}` in a patch or a JSON file is replaced with the mock provider's `http://127.0.0.1:<port>`.
    fn write_profile(&self, pi: &Pi, profile: &ProfileDirectory, origin: &str) -> SessionResult<()> {
        let write_json = |path: &str, json: &str| profile.write_file(path, json.replace("{origin}", origin));
        let mut provider_config = pi.api.build_provider_config(origin);
        provider_config["models"] = json!([build_model_config(pi)]);
        let models = json!({"providers": {"lab": apply_patches(provider_config, &pi.provider_patches)}});
        write_json("agent/models.json", &models.to_string())?;
        if pi.profile.is_none() || !pi.settings_patches.is_empty() {
            let defaults = apply_patches(json!({"retry": {"enabled": false}}), &[pi.api.build_settings()]);
            write_json("agent/settings.json", &apply_patches(defaults, &pi.settings_patches).to_string())?;
        }
        for (path, content) in &pi.files {
            let bytes = match content {
                FileContent::Bytes(bytes) => bytes,
                FileContent::Fixture(source) => {
                    &fs::read(self.get_fixture_path(source)?).with_action("read a fixture")?
                }
            };
            match str::from_utf8(bytes) {
                Ok(json) if path.ends_with(".json") => write_json(path, json)?,
                _ => profile.write_file(path, bytes)?,
            }
        }
        Ok(())
    }
}

fn build_model_config(pi: &Pi) -> Value {
    let defaults = json!({"id": "m", "input": ["text", "image"], "contextWindow": 128000, "maxTokens": 8192});
    apply_patches(defaults, &pi.model_patches)
}

fn apply_patches(mut value: Value, patches: &[Value]) -> Value {
    patches.iter().for_each(|patch| json_patch::merge(&mut value, patch));
    value
}
