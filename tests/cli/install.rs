//! Cold installs through a real npm.
#![cfg(unix)]

use std::path::{Path, PathBuf};
use std::{env, fs};

use assert_cmd::Command;
use pi_conformance_install::{Cache, CacheEntry, PACKAGE, run_npm, view_package};
use predicates::prelude::*;
use predicates::str::contains;
use rstest::rstest;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::mock_registry::{MockRegistry, PUBLISH_TIME, build_manifest, create_tarball, write_file, write_package};
use crate::support::{NEW, assert_json_output, build_cli, build_process, resolve_release};

const OLDEST_NPM: &str = "10.0.0";
/// It rejects `--before` if an npmrc has `min-release-age`.
const NPM_WITH_EXCLUSIVE_SETTINGS: &str = "11.13.0";
pub const NEWEST_NPM: &str = "latest";

const SIBLING: &str = "@earendil-works/pi-ai";
const MINUTES_LATER: &str = "2020-01-01T00:05:00Z";
const MONTHS_LATER: &str = "2020-06-01T00:00:00Z";

/// Each of these settings breaks an install that applies it.
const INSTALL_SETTINGS: &str = "omit=optional\nmin-release-age=36500\nengine-strict=true\nglobal=true\n\
    package-lock=false\npackage-lock-only=true\ninstall-strategy=linked\nlegacy-peer-deps=true\ndry-run=true\n\
    json=true\nignore-scripts=false\ntag=missing\n";

/// Installs npm into the shared cache. Returns a PATH that has it first, with a Node that runs every npm.
pub fn install_npm(version_or_tag: &str) -> (String, CacheEntry) {
    let version = view_package(&format!("npm@{version_or_tag}")).unwrap().unwrap().version;
    let entry = Cache::from_env().unwrap().get_or_create_verified_entry("npm", &version, |staging| {
        run_npm(None, staging, &["install", &format!("npm@{version}")]).map(drop)
    });
    let entry = entry.unwrap();
    let node_directory = resolve_release(NEW).node.unwrap().path.with_file_name("");
    let npm_directory = entry.path().join("node_modules/.bin");
    (format!("{}:{}:{}", npm_directory.display(), node_directory.display(), env::var("PATH").unwrap()), entry)
}

/// A project directory, an empty cache, and npm settings that name only a mock registry.
pub struct UserEnvironment {
    pub registry: MockRegistry,
    root: TempDir,
}

impl UserEnvironment {
    pub fn new() -> Self {
        let user = Self { registry: MockRegistry::start(), root: TempDir::new().unwrap() };
        user.write_user_npmrc("");
        write_file(&user.resolve_path("project/package.json"), "{}");
        user
    }

    /// The registry has Pi 1.0.0 without dependencies.
    pub fn with_one_release() -> Self {
        let user = Self::new();
        user.registry.publish(&build_manifest("1.0.0"), PUBLISH_TIME);
        user
    }

    /// The registry has Pi 1.0.0 and 1.2.0, a later version of a sibling, and a dependency from `dependency_time`.
    fn with_dependencies(dependency_time: &str) -> Self {
        let user = Self::new();
        let mut pi = build_manifest("1.0.0");
        pi["dependencies"] = json!({SIBLING: "^1.0.0", "required": "1"});
        pi["optionalDependencies"] = json!({"optional": "1"});
        pi["devDependencies"] = json!({"unpublished": "1"});
        pi["scripts"] = json!({"postinstall": "exit 1"});
        user.registry.publish(&pi, PUBLISH_TIME);
        user.registry.publish(&build_manifest("1.2.0"), MONTHS_LATER);
        user.registry.publish(&json!({"name": SIBLING, "version": "1.0.0"}), MINUTES_LATER);
        user.registry.publish(&json!({"name": SIBLING, "version": "1.0.1"}), MONTHS_LATER);
        user.registry.publish(&json!({"name": "required", "version": "1.0.0"}), dependency_time);
        user.registry.publish(&json!({"name": "optional", "version": "1.0.0"}), PUBLISH_TIME);
        user
    }

    pub fn resolve_path(&self, path: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join(path)
    }

    fn write_user_npmrc(&self, settings: &str) {
        let content = format!("registry={}\nnoproxy=127.0.0.1\n{settings}", self.registry.url());
        write_file(&self.resolve_path("user.npmrc"), content);
    }

    pub fn build_process(&self, args: &[&str]) -> std::process::Command {
        let mut command = build_process(args);
        self.configure_command(&mut command);
        command
    }

    pub fn configure_command(&self, command: &mut std::process::Command) {
        for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().to_lowercase().starts_with("npm_")) {
            command.env_remove(name);
        }
        command
            .current_dir(self.resolve_path("project"))
            .env("npm_config_globalconfig", self.resolve_path("global.npmrc"))
            .env("npm_config_userconfig", self.resolve_path("user.npmrc"))
            .env("npm_config_cache", self.resolve_path("npm-cache"))
            .env("PI_CONFORMANCE_CACHE", self.resolve_path("cache"))
            .env_remove("PI_CONFORMANCE_NODE");
    }

    pub fn build_cli(&self, args: &[&str]) -> Command {
        self.build_process(args).into()
    }

    fn build_fetch(&self, spec: &str) -> Command {
        self.build_cli(&["cache", "fetch", "--json", spec])
    }
}

/// The one item of `fetched`, from a successful `cache fetch --json`.
fn assert_fetched(command: &mut Command) -> Value {
    assert_json_output(command, 0)["fetched"][0].take()
}

#[rstest]
fn real_releases_install_with_the_oldest_and_the_newest_npm(
    #[values(OLDEST_NPM, NEWEST_NPM)] npm: &str,
    #[values("0.85.1", "1.12.0")] version: &str,
) {
    let (path, _npm_entry) = install_npm(npm);
    let cache = TempDir::new().unwrap();
    let build_command = |args: &[&str]| {
        let mut command = build_cli(args);
        command.env("PATH", &path).env("PI_CONFORMANCE_CACHE", cache.path());
        command
    };

    let fetched = assert_fetched(&mut build_command(&["cache", "fetch", "--json", version]));

    assert_eq!(fetched["caveats"], json!([]));
    build_command(&["exec", "--pi", version, "--", "pi", "--version"]).assert().stdout(format!("{version}\n"));
    if Path::new(fetched["path"].as_str().unwrap()).join("npm-shrinkwrap.json").exists() {
        build_command(&["run", "--pi", version, "package::shrinkwrap"]).assert().success();
    }
}

#[rstest]
fn only_connection_settings_apply(#[values(OLDEST_NPM, NPM_WITH_EXCLUSIVE_SETTINGS, NEWEST_NPM)] npm: &str) {
    let (path, _npm_entry) = install_npm(npm);
    let user = UserEnvironment::with_dependencies(PUBLISH_TIME);
    user.write_user_npmrc(INSTALL_SETTINGS);

    let fetched = assert_fetched(user.build_fetch("1.0.0").env("PATH", path).env("NODE_ENV", "production"));

    assert_eq!(fetched["caveats"], json!([]));
    let package = Path::new(fetched["path"].as_str().unwrap());
    assert!(package.join("node_modules/optional/package.json").exists());
    assert!(fs::read_to_string(package.join("package.json")).unwrap().contains("devDependencies"));
}

#[rstest]
fn the_registry_and_token_of_the_workspace_npmrc_apply(#[values(OLDEST_NPM, NEWEST_NPM)] npm: &str) {
    let (path, _npm_entry) = install_npm(npm);
    let mirror = UserEnvironment::with_dependencies(PUBLISH_TIME).registry;
    mirror.require_token("secret");
    let user = UserEnvironment::new();
    let url = mirror.url();
    let settings = format!("registry={url}\n@a_b:registry={url}\n{}:_authToken=${{TOKEN}}\n", &url["http:".len()..]);
    write_file(&user.resolve_path("project/.npmrc"), settings + "omit=optional\nbefore=2001-01-01\n");
    write_file(&user.resolve_path("project/package.json"), r#"{"workspaces": ["member"]}"#);
    write_file(&user.resolve_path("project/member/package.json"), "{}");

    let mut fetch = user.build_fetch("1.0.0");
    let fetched =
        assert_fetched(fetch.env("PATH", path).env("TOKEN", "secret").current_dir(user.resolve_path("project/member")));

    assert!(Path::new(fetched["path"].as_str().unwrap()).join("node_modules/optional").exists());
    assert_eq!(user.registry.request_count(), 0);
}

#[rstest]
#[case::null_unpublished(|packument: &mut Value| packument["time"]["unpublished"] = Value::Null)]
#[case::no_latest_tag(|packument: &mut Value| packument["dist-tags"] = json!({}))]
#[case::latest_tag_of_a_blocked_version(|packument: &mut Value| packument["dist-tags"]["latest"] = "9.0.0".into())]
fn a_version_installs_from_a_mirror(#[case] edit: fn(&mut Value), #[values(OLDEST_NPM, NEWEST_NPM)] npm: &str) {
    let (path, _npm_entry) = install_npm(npm);
    let user = UserEnvironment::with_one_release();
    user.registry.edit_packument(PACKAGE, edit);
    assert_eq!(assert_fetched(user.build_fetch("1.0.0").env("PATH", path))["version"], "1.0.0");
}

#[test]
fn dev_engines_of_the_project_do_not_apply() {
    let (path, _npm_entry) = install_npm(NPM_WITH_EXCLUSIVE_SETTINGS);
    let user = UserEnvironment::with_one_release();
    write_file(&user.resolve_path("project/package.json"), r#"{"devEngines": {"packageManager": {"name": "pnpm"}}}"#);
    user.build_fetch("1.0.0").env("PATH", path).assert().success();
}

#[test]
fn a_preload_script_in_node_options_is_not_loaded() {
    let user = UserEnvironment::with_one_release();
    write_file(&user.resolve_path("project/preload.cjs"), "");
    user.build_fetch("1.0.0").env("NODE_OPTIONS", "--require ./preload.cjs").assert().success();
}

#[test]
fn a_dist_tag_is_never_read_from_the_npm_cache() {
    let user = UserEnvironment::with_one_release();
    user.write_user_npmrc("prefer-offline=true");
    assert_eq!(assert_fetched(&mut user.build_fetch("latest"))["version"], "1.0.0");

    user.registry.publish(&build_manifest("1.2.0"), MONTHS_LATER);
    assert_eq!(assert_fetched(&mut user.build_fetch("latest"))["version"], "1.2.0");

    user.registry.fail_with_status(503);
    user.build_fetch("latest").assert().code(125).stderr(contains("503 Service Unavailable"));
}

#[test]
fn a_cached_release_needs_no_registry() {
    let user = UserEnvironment::with_one_release();
    user.build_fetch("1.0.0").assert().success();
    let request_count = user.registry.request_count();
    user.build_fetch("1.0.0").assert().success();
    assert_eq!(user.registry.request_count(), request_count);
}

#[test]
fn a_late_dependency_makes_the_install_inexact_but_siblings_stay_exact() {
    let fetched = assert_fetched(&mut UserEnvironment::with_dependencies(MONTHS_LATER).build_fetch("1.0.0"));
    let caveats = fetched["caveats"].as_array().unwrap();
    assert!(matches!(&caveats[..], [caveat] if caveat.as_str().unwrap().contains("third-party")), "{caveats:?}");
}

#[test]
fn an_unknown_version_or_tag_lists_the_alternatives() {
    let user = UserEnvironment::with_dependencies(PUBLISH_TIME);
    user.build_fetch("1.1.0").assert().code(125).stderr(contains("no Pi 1.1.0 (nearest: 1.0.0 and 1.2.0)"));
    user.build_fetch("lastest").assert().code(125).stderr(contains("(tags: latest)"));
}

#[test]
fn a_tarball_that_differs_from_its_integrity_is_rejected() {
    let user = UserEnvironment::with_one_release();
    let integrity = format!("sha512-{}==", "A".repeat(86));
    user.registry
        .edit_packument(PACKAGE, |packument| packument["versions"]["1.0.0"]["dist"]["integrity"] = integrity.into());
    user.build_fetch("1.0.0").assert().code(125).stderr(contains("EINTEGRITY"));
}

#[test]
fn an_archive_with_a_wrong_gzip_checksum_is_rejected() {
    let user = UserEnvironment::new();
    write_package(&user.resolve_path("source/package"), &build_manifest("1.0.0"));
    let mut tarball = create_tarball(&user.resolve_path("source"));
    let checksum_offset = tarball.len() - 8;
    tarball[checksum_offset] ^= 1;
    write_file(&user.resolve_path("project/pi.tgz"), tarball);

    user.build_fetch("pi.tgz").assert().code(125).stderr(contains("could not unpack").and(contains("checksum")));
}

#[test]
fn an_archive_with_macos_metadata_installs() {
    let user = UserEnvironment::new();
    write_package(&user.resolve_path("source/package"), &build_manifest("1.0.0"));
    write_file(&user.resolve_path("source/._package"), b"\x00\x05\x16\x07");
    write_file(&user.resolve_path("project/pi.tgz"), create_tarball(&user.resolve_path("source")));

    assert_eq!(assert_fetched(&mut user.build_fetch("pi.tgz"))["version"], "1.0.0");
}

#[test]
fn a_standalone_is_built_without_bun_on_path() {
    let directories = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap()));
    let path = env::join_paths(directories.iter().filter(|directory| !directory.join("bun").exists())).unwrap();
    let pi = crate::support::PiCopy::from_release(NEW);
    let mut run = build_cli(&["run", "--standalone", "--pi", pi.path(), crate::support::OVERRIDE]);
    run.env("PATH", path).assert().success();
}
