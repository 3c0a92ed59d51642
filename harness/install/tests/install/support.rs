use std::fs;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use pi_conformance_install::{Cache, PACKAGE, Target, TargetSpec};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A temporary directory whose name has spaces and non-ASCII characters.
pub struct TestDirectory {
    pub path: PathBuf,
    _temporary: TempDir,
}

impl TestDirectory {
    pub fn new() -> TestDirectory {
        let temporary = TempDir::with_prefix("dépôt de pi ").unwrap();
        TestDirectory { path: dunce::canonicalize(&temporary).unwrap(), _temporary: temporary }
    }

    pub fn cache(&self) -> Cache {
        Cache::new(&self.path.join("cache")).unwrap()
    }

    pub fn write_file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let file = self.path.join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, content).unwrap();
        file
    }

    /// Writes a stand-in for Pi's package, and returns its directory.
    pub fn write_package(&self, directory_name: &str, manifest: &Value) -> PathBuf {
        self.write_file(&format!("{directory_name}/package.json"), manifest.to_string());
        self.write_file(&format!("{directory_name}/dist/cli.js"), "");
        self.path.join(directory_name)
    }

    pub fn resolve_target(&self, name: &str) -> anyhow::Result<Target> {
        Target::resolve(&TargetSpec::Path(self.path.join(name)), &self.cache())
    }
}

/// Its `engines` accepts any Node, so none is installed for it.
pub fn build_manifest(version: &str) -> Value {
    json!({ "name": PACKAGE, "version": version, "bin": { "pi": "dist/cli.js" }, "engines": { "node": "*" } })
}

pub fn create_tarball(directory: &Path) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    archive.append_dir_all("package", directory).unwrap();
    archive.into_inner().unwrap().finish().unwrap()
}

#[track_caller]
pub fn assert_error_contains<T: std::fmt::Debug>(result: anyhow::Result<T>, expected_text: &str) {
    let error = format!("{:#}", result.unwrap_err());
    assert!(error.contains(expected_text), "{error}");
}
