//! Selects the user's npm settings that apply to our installs: how to reach a registry, never what to install.
//!
//! The settings are an allowlist. Overriding the others with flags cannot work, because each npm version adds
//! settings, rejects flags that it does not know, and rejects some combinations even if a flag outranks one side.

use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::manifest::MANIFEST_FILE;
use crate::npm::installation::NpmInstallation;
use crate::workspace::find_workspace_root;

const VARIABLE_PREFIX: &str = "npm_config_";
/// In addition to scoped registries (`@scope:registry`) and credentials (`//host/:_authToken`).
const CONNECTION_SETTINGS: &[&str] = &[
    "ca",
    "cache",
    "cafile",
    "cert",
    "https-proxy",
    "key",
    "local-address",
    "logs-dir",
    "logs-max",
    "maxsockets",
    "noproxy",
    "offline",
    "proxy",
    "registry",
    "replace-registry-host",
    "strict-ssl",
    "user-agent",
];
/// The last segment of each key whose value is a path.
const PATH_SETTINGS: &[&str] = &["cache", "cafile", "certfile", "keyfile", "logs-dir"];
/// The prefixes of the `NODE_OPTIONS` that affect connections. Others, such as `--require`, are for the user's code.
const CONNECTION_NODE_OPTIONS: &[&str] =
    &["--use-openssl-ca", "--use-system-ca", "--use-bundled-ca", "--dns-result-order=", "--tls-", "--no-network-"];
/// Separates the items of a list in an environment variable.
const LIST_SEPARATOR: &str = "\n\n";

/// Gives `command` the user's connection settings and no others. npm runs with `project` as its prefix.
pub(super) fn apply_connection_settings(command: &mut Command, installation: &NpmInstallation, project: &Path) {
    let mut settings = BTreeMap::new();
    let files =
        [Some(installation.global_config.clone()), Some(installation.user_config.clone()), find_project_npmrc()];
    for file in files.into_iter().flatten() {
        settings.extend(parse_npmrc(&fs::read_to_string(file).unwrap_or_default()));
    }
    for (name, value) in env::vars_os() {
        if let Some(key) = name.to_str().and_then(parse_variable_name) {
            command.env_remove(&name);
            settings.extend(value.into_string().ok().filter(|value| !value.is_empty()).map(|value| (key, value)));
        }
    }

    // Variables, unlike flags or a file, expose no credential to other users and leave none behind.
    for (key, value) in settings.into_iter().filter(|(key, _)| is_connection_setting(key)) {
        if key.starts_with('@') && key.contains('_') {
            // npm would read each underscore of the variable's name as a hyphen.
            command.arg(format!("--{key}={value}"));
        } else {
            command.env(format!("{VARIABLE_PREFIX}{key}"), resolve_path_setting(&key, value));
        }
    }
    // Neither file exists. npm requires two different paths.
    command.arg("--userconfig").arg(project.join(".no-user-npmrc"));
    command.arg("--globalconfig").arg(project.join(".no-global-npmrc"));

    let node_options = env::var("NODE_OPTIONS").unwrap_or_default();
    let connection_options = node_options
        .split_whitespace()
        .filter(|option| CONNECTION_NODE_OPTIONS.iter().any(|prefix| option.starts_with(prefix)));
    command.env("NODE_OPTIONS", Vec::from_iter(connection_options).join(" ")).env_remove("NODE_ENV");
}

/// The `.npmrc` that npm reads in the working directory: the project's, or that of its workspace root.
fn find_project_npmrc() -> Option<PathBuf> {
    let working_directory = env::current_dir().ok()?;
    let project = working_directory
        .ancestors()
        .find(|directory| directory.join(MANIFEST_FILE).is_file() || directory.join("node_modules").is_dir())
        .unwrap_or(&working_directory);
    Some(find_workspace_root(project).unwrap_or(project).join(".npmrc"))
}

fn is_connection_setting(key: &str) -> bool {
    CONNECTION_SETTINGS.contains(&key) || key.starts_with("//") || (key.starts_with('@') && key.ends_with(":registry"))
}

/// The key that npm derives from the name of an environment variable.
fn parse_variable_name(name: &str) -> Option<String> {
    let (prefix, key) = name.split_at_checked(VARIABLE_PREFIX.len())?;
    let key = if key.starts_with("//") { key.to_owned() } else { key.to_lowercase().replace('_', "-") };
    prefix.eq_ignore_ascii_case(VARIABLE_PREFIX).then_some(key)
}

/// npm resolves a relative path against its working directory, which here is not the user's.
fn resolve_path_setting(key: &str, value: String) -> PathBuf {
    let is_path = PATH_SETTINGS.contains(&key.rsplit(':').next().unwrap_or(key));
    if is_path && !value.starts_with(['~', '$']) && value != "null" {
        return path::absolute(&value).unwrap_or_else(|_| value.into());
    }
    value.into()
}

/// Parses the top-level keys of an INI file. npm expands `${NAME}` in the result.
fn parse_npmrc(text: &str) -> BTreeMap<String, String> {
    let mut settings = BTreeMap::<String, String>::new();
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    for line in lines.take_while(|line| !line.starts_with('[')).filter(|line| !line.starts_with([';', '#'])) {
        let (key, value) = line.split_once('=').unwrap_or((line, "true"));
        let (key, value) = (parse_ini_text(key), parse_ini_text(value));
        if let Some(list_key) = key.strip_suffix("[]") {
            let list = settings.entry(list_key.to_owned()).or_default();
            *list += &if list.is_empty() { value } else { format!("{LIST_SEPARATOR}{value}") };
        } else if !key.is_empty() {
            settings.insert(key, value);
        }
    }
    settings
}

/// Removes the quotes from a quoted key or value, and the comment and the escapes from any other.
fn parse_ini_text(text: &str) -> String {
    let text = text.trim();
    if let Some(quoted) = text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        return quoted.to_owned();
    }
    if let Ok(quoted) = serde_json::from_str(text) {
        return quoted;
    }
    let mut unescaped = String::new();
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next_if(|character| !matches!(character, ';' | '#')) {
        let escaped = characters.next_if(|next| character == '\\' && matches!(next, ';' | '#' | '\\'));
        unescaped.push(escaped.unwrap_or(character));
    }
    unescaped.trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_comments_quotes_escapes_and_lists() {
        let text = "\u{feff}; comment\r\nregistry = https://mirror.test/ # comment\n//mirror.test/:_auth=\"YTpi==\"\n\
                    ca[]='one'\nca[]=\"t\\nwo\"\nproxy=a\\#b\\c\noffline\n[section]\ncache=ignored";
        let expected = [
            ("//mirror.test/:_auth", "YTpi=="),
            ("ca", "one\n\nt\nwo"),
            ("offline", "true"),
            ("proxy", "a#b\\c"),
            ("registry", "https://mirror.test/"),
        ];
        assert_eq!(parse_npmrc(text), expected.map(|(key, value)| (key.to_owned(), value.to_owned())).into());
    }
}
