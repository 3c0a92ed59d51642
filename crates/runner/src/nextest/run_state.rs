//! The files through which the processes of one nextest run share state.

use std::env;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use pi_conformance_harness::install::{Cache, Target};

use crate::run_files::RUNS;
use crate::shared_log::SharedLog;

pub struct NextestRun<'a> {
    run_id: String,
    cache: &'a Cache,
}

impl<'a> NextestRun<'a> {
    /// None under plain `cargo test`.
    pub fn from_env(cache: &'a Cache) -> Option<Self> {
        Some(Self { run_id: env::var("NEXTEST_RUN_ID").ok()?, cache })
    }

    /// Only the first process of a run calls `resolve_target`. That is the listing, which has no time limit.
    pub fn get_or_resolve_target(&self, resolve_target: impl FnOnce() -> Result<Target>) -> Result<Target> {
        let path = self.get_file_path("resolved");
        let mut file = fs::create_dir_all(RUNS.get_directory(self.cache))
            .and_then(|()| File::options().read(true).append(true).create(true).open(&path))
            .with_context(|| format!("could not create {}", path.display()))?;
        file.lock()?;
        let mut json = String::new();
        file.read_to_string(&mut json)?;
        if let Ok(mut target) = serde_json::from_str::<Target>(&json) {
            drop(file);
            target.acquire_leases(self.cache)?;
            return Ok(target);
        }
        self.remove_expired_files();
        let target = resolve_target()?;
        file.write_all(&serde_json::to_vec(&target)?)?;
        Ok(target)
    }

    pub fn open_log<T>(&self, name: &str) -> SharedLog<T> {
        SharedLog::InFile(self.get_file_path(name))
    }

    /// True for exactly one caller in a run.
    pub fn claim_first_test(&self) -> bool {
        File::create_new(self.get_file_path("started")).is_ok()
    }

    fn get_file_path(&self, name: &str) -> PathBuf {
        RUNS.get_directory(self.cache).join(format!("{}.{name}{}", self.run_id, RUNS.suffix))
    }

    fn remove_expired_files(&self) {
        for file in RUNS.list_newest_first(self.cache).iter().filter(|file| !file.in_use) {
            // Another run may be removing the same file.
            let _ = file.remove();
        }
    }
}
