//! Argument groups that several subcommands share.
//!
//! The environment variables are not read by clap, which cannot tell an empty variable from an empty flag value.

use std::num::{NonZeroU64, NonZeroUsize};
use std::time::Duration;

use anyhow::Result;
use pi_conformance_harness::install::{Checksum, TargetSpec};
use pi_conformance_ledger::Ledger;
use pi_conformance_runner::environment;
use pi_conformance_runner::pool::ThreadPool;
use pi_conformance_runner::suite::{get_spec_or_newest, verify_checksum};

#[derive(clap::Args)]
pub struct TargetArgs {
    /// A version, a dist-tag, a package or project directory, a tarball or an executable
    /// [env: PI_UNDER_TEST] [default: the newest recorded release]
    #[arg(long, value_name = "TARGET")]
    pub pi: Option<TargetSpec>,
    /// The SHA-256 that the archive or executable must have, checked before it runs [env: PI_CONFORMANCE_SHA256]
    #[arg(long, value_name = "HEX")]
    sha256: Option<Checksum>,
}

impl TargetArgs {
    /// Takes `--pi`, then `PI_UNDER_TEST`, then the newest release of `ledger`, and verifies the checksum.
    ///
    /// The field `pi` holds only the flag: a caller sets it to give another flag precedence over the variable.
    pub fn resolve_spec(&self, ledger: &Ledger) -> Result<TargetSpec> {
        let spec = match &self.pi {
            Some(spec) => spec.clone(),
            None => get_spec_or_newest(environment::read_target_spec()?, ledger)?,
        };
        let checksum = match &self.sha256 {
            Some(checksum) => Some(checksum.clone()),
            None => environment::read_checksum()?,
        };
        verify_checksum(&spec, checksum)?;
        Ok(spec)
    }
}

#[derive(clap::Args)]
pub struct TimeoutArgs {
    /// The timeout of each wait for Pi [env: PI_CONFORMANCE_TIMEOUT_MS] [default: 60000]
    #[arg(long, value_name = "MS")]
    timeout_ms: Option<NonZeroU64>,
}

impl TimeoutArgs {
    pub fn resolve_wait_timeout(&self) -> Result<Duration> {
        match self.timeout_ms {
            Some(timeout_ms) => Ok(Duration::from_millis(timeout_ms.get())),
            None => Ok(environment::read_wait_timeout()?),
        }
    }
}

#[derive(clap::Args)]
pub struct JobsArgs {
    /// The number of contracts that run in parallel [default: one per core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl JobsArgs {
    pub fn create_thread_pool(&self) -> Result<ThreadPool> {
        ThreadPool::new(self.jobs)
    }
}
