//! An npm registry on the loopback interface, and the packages that it serves.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use assert_cmd::Command;
use pi_conformance_install::PACKAGE;
use serde_json::{Value, json};
use tiny_http::{Request, Response, Server};

pub const PUBLISH_TIME: &str = "2020-01-01T00:00:00Z";

pub struct MockRegistry {
    server: Arc<Server>,
    state: Arc<Mutex<RegistryState>>,
}

#[derive(Default)]
struct RegistryState {
    packuments: BTreeMap<String, Value>,
    tarballs: BTreeMap<String, Vec<u8>>,
    required_token: Option<String>,
    error_status: Option<u16>,
    holds_tarballs: bool,
    held_requests: Vec<Request>,
    request_count: usize,
}

impl RegistryState {
    fn handle_request(&mut self, request: Request) {
        self.request_count += 1;
        let path = request.url().trim_start_matches('/').replace("%2f", "/").replace("%2F", "/");
        let has_token =
            |token| request.headers().iter().any(|header| header.value == format!("Bearer {token}").as_str());
        let (status, body) = if let Some(status) = self.error_status {
            (status, Vec::new())
        } else if !self.required_token.as_ref().is_none_or(has_token) {
            (401, Vec::new())
        } else if let Some(packument) = self.packuments.get(&path) {
            (200, packument.to_string().into_bytes())
        } else if let Some(tarball) = self.tarballs.get(&path) {
            if self.holds_tarballs {
                return self.held_requests.push(request);
            }
            (200, tarball.clone())
        } else {
            (404, Vec::new())
        };
        // npm closes the connection if it gives up or is killed.
        request.respond(Response::from_data(body).with_status_code(status)).ok();
    }
}

impl MockRegistry {
    pub fn start() -> Self {
        let registry = Self { server: Arc::new(Server::http("127.0.0.1:0").unwrap()), state: Arc::default() };
        let (server, state) = (registry.server.clone(), registry.state.clone());
        thread::spawn(move || {
            for request in server.incoming_requests() {
                state.lock().unwrap().handle_request(request);
            }
        });
        registry
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.server.server_addr())
    }

    /// Adds the version of `manifest` to its package, and tags it as `latest`.
    pub fn publish(&self, manifest: &Value, time: &str) {
        let directory = tempfile::tempdir().unwrap();
        write_package(&directory.path().join("package"), manifest);
        let (name, version) = (manifest["name"].as_str().unwrap(), manifest["version"].as_str().unwrap());
        let tarball_path = format!("{name}/-/{version}.tgz");
        self.state.lock().unwrap().tarballs.insert(tarball_path.clone(), create_tarball(directory.path()));
        self.edit_packument(name, |packument| {
            packument["versions"][version] = manifest.clone();
            packument["versions"][version]["dist"] = json!({"tarball": self.url() + &tarball_path});
            packument["time"][version] = time.into();
            packument["dist-tags"]["latest"] = version.into();
        });
    }

    pub fn edit_packument(&self, name: &str, edit: impl FnOnce(&mut Value)) {
        edit(self.state.lock().unwrap().packuments.entry(name.to_owned()).or_insert_with(|| json!({"name": name})));
    }

    pub fn require_token(&self, token: &str) {
        self.state.lock().unwrap().required_token = Some(token.to_owned());
    }

    pub fn fail_with_status(&self, status: u16) {
        self.state.lock().unwrap().error_status = Some(status);
    }

    /// Leaves every request for a tarball unanswered.
    #[cfg(target_os = "linux")]
    pub fn hold_tarballs(&self) {
        self.state.lock().unwrap().holds_tarballs = true;
    }

    #[cfg(target_os = "linux")]
    pub fn held_request_count(&self) -> usize {
        self.state.lock().unwrap().held_requests.len()
    }

    pub fn request_count(&self) -> usize {
        self.state.lock().unwrap().request_count
    }
}

impl Drop for MockRegistry {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

/// The manifest of a package with Pi's name, for tests of installing. Its `engines` accepts any Node.
pub fn build_manifest(version: &str) -> Value {
    json!({"name": PACKAGE, "version": version, "bin": {"pi": "dist/cli.js"}, "engines": {"node": "*"}})
}

/// Writes a package whose entry script prints its version.
pub fn write_package(directory: &Path, manifest: &Value) {
    write_file(&directory.join("package.json"), manifest.to_string());
    write_file(&directory.join("dist/cli.js"), format!("console.log({})", manifest["version"]));
}

pub fn write_file(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// A gzipped archive of the children of `directory`.
pub fn create_tarball(directory: &Path) -> Vec<u8> {
    let names = fs::read_dir(directory).unwrap().map(|child| child.unwrap().file_name());
    let mut tar = Command::new("tar");
    tar.args(["-czf", "-"]).args(names).current_dir(directory).assert().success().get_output().stdout.clone()
}
