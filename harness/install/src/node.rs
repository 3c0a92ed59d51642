//! A Node executable, identified by running it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use semver::Version;
use serde::{Deserialize, Serialize};

use crate::cache::{Cache, compute_cache_key};
use crate::process::{PROBE_TIMEOUT, capture_stdout};

const PROBE_SCRIPT: &str = "p=process;v=p.versions;\
    JSON.stringify({path:p.execPath,version:v.node,platform:p.platform,arch:p.arch,electron:v.electron})";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// `process.execPath`: a version manager's shim does not work in Pi's empty environment.
    pub path: PathBuf,
    pub version: Version,
    /// `process.platform`.
    pub platform: String,
    /// `process.arch`.
    pub arch: String,
    /// The version of Electron, if the executable is Electron.
    pub electron: Option<String>,
    /// The environment variables that make the executable behave as Node.
    #[serde(default)]
    pub variables: BTreeMap<String, String>,
}

impl Node {
    /// The child of the cache root that stores the result of probing each executable.
    pub const PROBE_DIRECTORY: &str = "node-answers";
    /// Follows the cache key in the name of each file in [`Node::PROBE_DIRECTORY`].
    pub const PROBE_SUFFIX: &str = ".answer";

    /// Like [`Node::probe`], but runs each executable only once, because that costs a sixth of Pi's startup time.
    pub(crate) fn probe_cached(program: &Path, cache: &Cache) -> Result<Node> {
        let real_path = dunce::canonicalize(which::which(program)?)?;
        let metadata = fs::metadata(&real_path)?;
        let key = compute_cache_key(format!("{real_path:?} {} {:?}", metadata.len(), metadata.modified().ok()));
        let directory = cache.root().join(Node::PROBE_DIRECTORY);
        let file = directory.join(key + Node::PROBE_SUFFIX);
        if let Some(node) = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            return Ok(node);
        }
        let node = Node::probe(program, BTreeMap::new())?;
        // A version manager's shim may select another executable next time.
        if node.path == real_path {
            let bytes = serde_json::to_vec(&node)?;
            // If the file is missing or truncated, the executable is only probed again.
            fs::create_dir_all(directory).and_then(|()| fs::write(file, bytes)).ok();
        }
        Ok(node)
    }

    /// Runs `program`, a path or a name on PATH, with `variables`.
    pub(crate) fn probe(program: &Path, variables: BTreeMap<String, String>) -> Result<Node> {
        let mut command = Command::new(which::which(program)?);
        command.args(["-p", PROBE_SCRIPT]).env_remove("NODE_OPTIONS").envs(&variables);
        let stdout = capture_stdout(&program.to_string_lossy(), &mut command, PROBE_TIMEOUT)?;
        let node = serde_json::from_str(&stdout).with_context(|| format!("unexpected output {stdout:?}"))?;
        Ok(Node { variables, ..node })
    }
}
