//! QG-001: the project's manifest and lockfile pin exactly the target's version.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pi_conformance_harness::install::PACKAGE;
use pi_conformance_harness::prelude::*;
use pi_conformance_harness::{ContractResult, Outcome, TestTarget};
use serde::Serialize;
use yaml_rust2::{Yaml, YamlLoader};

use super::scenario::{build_result, run_as_contract};
use crate::input_file::{InputDigest, InputFile, build_input_error};

const DEPENDENCY_SECTIONS: [&str; 3] = ["optionalDependencies", "dependencies", "devDependencies"];
const PNPM_LOCKFILE: &str = "pnpm-lock.yaml";
/// In order of precedence: npm prefers its shrinkwrap.
const LOCKFILES: [&str; 3] = [PNPM_LOCKFILE, "npm-shrinkwrap.json", "package-lock.json"];

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct VersionPin {
    /// The specifier in the manifest.
    pub declared: Option<String>,
    /// The lockfile's copy of that specifier.
    specifier: Option<String>,
    pub locked: Option<String>,
    pub integrity: Option<String>,
}

pub(crate) fn check_pin(target: &TestTarget, pin: &Result<VersionPin>) -> ContractResult {
    let pin = match pin {
        Ok(pin) => pin,
        Err(error) => return build_result(Outcome::DoesNotHold, vec![format!("could not read the pin: {error:#}")]),
    };
    let version = &target.target.version;
    run_as_contract(target, async || {
        check_that("Pi's version", version, is_present());
        check_that("specifier in package.json", pin.declared.as_deref().map(strip_exact_prefix), eq(version));
        check_that("specifier in the lockfile", pin.specifier.as_deref().map(strip_exact_prefix), eq(version));
        check_that("version in the lockfile", &pin.locked, eq(version));
        check_that("integrity in the lockfile", &pin.integrity, matches("^sha512-"));
    })
}

/// npm reads `=1.3.0` and `v1.3.0` as 1.3.0.
fn strip_exact_prefix(specifier: &str) -> &str {
    specifier.trim().trim_start_matches(['=', 'v'])
}

/// The manifest and the lockfile of the `--project` directory.
pub(crate) struct ProjectFiles {
    canonical_directory: PathBuf,
    manifest: InputFile,
    lockfile: Option<InputFile>,
}

impl ProjectFiles {
    pub fn read(directory: &Path) -> Result<Self> {
        let manifest_path = directory.join("package.json");
        if !manifest_path.is_file() {
            return Err(build_input_error(directory, "the project has no package.json").into());
        }
        let canonical_directory = directory.canonicalize()?;
        // A workspace keeps its lockfile at its root.
        let lockfile_path = canonical_directory
            .ancestors()
            .flat_map(|ancestor| LOCKFILES.map(|name| ancestor.join(name)))
            .find(|path| path.is_file());
        let lockfile = lockfile_path.as_deref().map(InputFile::read).transpose()?;
        Ok(Self { canonical_directory, manifest: InputFile::read(&manifest_path)?, lockfile })
    }

    pub fn compute_digests(&self) -> Vec<InputDigest> {
        [&self.manifest].into_iter().chain(&self.lockfile).map(InputFile::compute_digest).collect()
    }

    pub fn parse_pin(&self) -> Result<VersionPin> {
        let declared = find_specifier(&self.manifest.parse_json()?);
        let lockfile =
            self.lockfile.as_ref().with_context(|| format!("the project has none of {}", LOCKFILES.join(", ")))?;
        let member_path = self.canonical_directory.strip_prefix(lockfile.path.with_file_name(""))?;
        let member: Vec<String> = member_path.iter().map(|segment| segment.to_string_lossy().into_owned()).collect();
        if lockfile.path.ends_with(PNPM_LOCKFILE) {
            let documents = YamlLoader::load_from_str(lockfile.decode_text()?).context(PNPM_LOCKFILE)?;
            // An earlier document locks pnpm's own environment.
            Ok(parse_pnpm_pin(declared, documents.last().unwrap_or(&Yaml::Null), &member))
        } else {
            Ok(parse_npm_pin(declared, &lockfile.parse_json()?, &member))
        }
    }
}

/// `member` is the project's path below the lockfile's directory, in segments.
fn parse_npm_pin(declared: Option<String>, lockfile: &Value, member: &[String]) -> VersionPin {
    let packages = &lockfile["packages"];
    let install_path = ["node_modules".to_owned(), PACKAGE.to_owned()];
    // As in Node's lookup, the nearest `node_modules` wins.
    let entry = (0..=member.len())
        .rev()
        .find_map(|depth| packages.get([&member[..depth], &install_path].concat().join("/")))
        .unwrap_or(&Value::Null);
    VersionPin {
        declared,
        specifier: find_specifier(&packages[member.join("/")]),
        locked: entry["version"].as_str().map(String::from),
        integrity: entry["integrity"].as_str().map(String::from),
    }
}

fn parse_pnpm_pin(declared: Option<String>, lockfile: &Yaml, member: &[String]) -> VersionPin {
    let importer_key = if member.is_empty() { ".".into() } else { member.join("/") };
    // Format 6 has no importers outside a workspace.
    let importers = &lockfile["importers"];
    let importer = if importers.is_badvalue() { lockfile } else { &importers[importer_key.as_str()] };
    let entry = DEPENDENCY_SECTIONS
        .iter()
        .map(|section| &importer[*section][PACKAGE])
        .find(|entry| !entry.is_badvalue())
        .unwrap_or(&Yaml::Null);

    let version_with_peers = entry["version"].as_str();
    let version = version_with_peers.and_then(|version| version.split('(').next());
    let format_9_key = format!("{PACKAGE}@{}", version.unwrap_or_default());
    let format_6_key = format!("/{PACKAGE}@{}", version_with_peers.unwrap_or_default());
    let integrity = [format_9_key, format_6_key]
        .iter()
        .find_map(|key| lockfile["packages"][key.as_str()]["resolution"]["integrity"].as_str());
    VersionPin {
        declared,
        specifier: entry["specifier"].as_str().map(String::from),
        locked: version.map(String::from),
        integrity: integrity.map(String::from),
    }
}

fn find_specifier(manifest: &Value) -> Option<String> {
    DEPENDENCY_SECTIONS.iter().find_map(|section| manifest[section][PACKAGE].as_str()).map(String::from)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const NPM_ROOT: &str = r#"{"packages": {
        "": {"dependencies": {"PI": "1.3.0"}}, "node_modules/PI": {"version": "1.3.0", "integrity": "sha512-a"}}}"#;
    const NPM_WORKSPACE: &str = r#"{"packages": {
        "app": {"devDependencies": {"PI": "1.3.0"}}, "node_modules/PI": {"version": "0.84.2"},
        "app/node_modules/PI": {"version": "1.3.0", "integrity": "sha512-a"}}}"#;
    const PNPM_9: &str = "lockfileVersion: '9.0'
importers:
  app:
    dependencies:
      'PI':
        specifier: 1.3.0
        version: 1.3.0(ws@8.21.0)
packages:
  'PI@1.3.0':
    resolution: {integrity: sha512-a}";
    const PNPM_6: &str = "lockfileVersion: '6.0'
dependencies:
  'PI':
    specifier: 1.3.0
    version: 1.3.0(ws@8.21.0)
packages:
  /PI@1.3.0(ws@8.21.0):
    resolution: {integrity: sha512-a}";

    #[rstest::rstest]
    #[case("package-lock.json", NPM_ROOT, "")]
    #[case("package-lock.json", NPM_WORKSPACE, "app")]
    #[case(PNPM_LOCKFILE, PNPM_9, "app")]
    #[case(PNPM_LOCKFILE, PNPM_6, "")]
    fn reads_the_pin_from_each_lockfile_format(#[case] file_name: &str, #[case] lockfile: &str, #[case] member: &str) {
        let root = tempfile::tempdir().unwrap();
        let directory = root.path().join(member);
        fs::create_dir_all(&directory).unwrap();
        fs::write(root.path().join(file_name), lockfile.replace("PI", PACKAGE)).unwrap();
        fs::write(directory.join("package.json"), json!({"dependencies": {PACKAGE: "^1.3.0"}}).to_string()).unwrap();

        let pin = ProjectFiles::read(&directory).unwrap().parse_pin().unwrap();

        let expected = VersionPin {
            declared: Some("^1.3.0".into()),
            specifier: Some("1.3.0".into()),
            locked: Some("1.3.0".into()),
            integrity: Some("sha512-a".into()),
        };
        assert_eq!(pin, expected);
    }
}
