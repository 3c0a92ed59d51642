//! The Bun that compiles standalones: the one on PATH, or else a pinned version from Bun's npm packages.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::archive::download_and_unpack;
use crate::cache::{Cache, CacheEntry};
use crate::process::{PROBE_TIMEOUT, capture_stdout};
use crate::progress::report_progress;

const PINNED_VERSION: &str = "1.4.4";

pub(crate) struct Bun {
    pub version: String,
    /// `None` for the pinned version, which is downloaded only when something must be compiled.
    path: Option<PathBuf>,
}

impl Bun {
    pub fn select() -> Bun {
        Bun::probe_path().unwrap_or(Bun { version: PINNED_VERSION.to_owned(), path: None })
    }

    fn probe_path() -> Option<Bun> {
        let path = std::path::absolute(which::which("bun").ok()?).ok()?;
        let version = capture_stdout("bun", Command::new(&path).arg("--version"), PROBE_TIMEOUT).ok()?;
        Some(Bun { version: version.trim().to_owned(), path: Some(path) })
    }

    /// The path of the executable, and the cache entry that must outlive its use.
    pub fn ensure_installed(&self, cache: &Cache) -> Result<(PathBuf, Option<CacheEntry>)> {
        if let Some(path) = &self.path {
            return Ok((path.clone(), None));
        }
        let entry = cache.get_or_create_verified_entry("bun", PINNED_VERSION, |staging| {
            report_progress(&format!("installing Bun {PINNED_VERSION} from npm"));
            download_and_unpack(&format!("{}@{PINNED_VERSION}", get_package_name()), &staging.join("bun")).map(drop)
        });
        let entry = entry.context("bun is not on PATH and could not be installed")?;
        Ok((entry.path().join("bun").join("bin").join(format!("bun{EXE_SUFFIX}")), Some(entry)))
    }
}

fn get_package_name() -> String {
    let mut name = format!("@oven/bun-{}-{}", OS.replace("macos", "darwin"), ARCH.replace("x86_64", "x64"));
    // This executable may be linked statically against musl on any distribution.
    if Path::new("/etc/alpine-release").exists() {
        name += "-musl";
    }
    #[cfg(target_arch = "x86_64")]
    if !std::arch::is_x86_feature_detected!("avx2") {
        name += "-baseline";
    }
    name
}
