//! The environment variables that stand in for flags, under the command and under nextest.

use std::env::{self, VarError};
use std::fmt::Display;
use std::num::NonZeroU64;
use std::str::FromStr;
use std::time::Duration;

use pi_conformance_harness::install::{Checksum, TargetSpec};
use pi_conformance_ledger::ExpectationOverride;

use crate::exit::UsageError;

const DEFAULT_WAIT_TIMEOUT: Duration = Duration::from_secs(60);

pub fn read_target_spec() -> Result<Option<TargetSpec>, UsageError> {
    read_variable("PI_UNDER_TEST")
}

pub fn read_checksum() -> Result<Option<Checksum>, UsageError> {
    read_variable("PI_CONFORMANCE_SHA256")
}

pub fn read_expectation_override() -> Result<Option<ExpectationOverride>, UsageError> {
    read_variable("PI_CONFORMANCE_EXPECT")
}

pub fn read_wait_timeout() -> Result<Duration, UsageError> {
    let timeout_ms: Option<NonZeroU64> = read_variable("PI_CONFORMANCE_TIMEOUT_MS")?;
    Ok(timeout_ms.map_or(DEFAULT_WAIT_TIMEOUT, |timeout_ms| Duration::from_millis(timeout_ms.get())))
}

/// An empty variable counts as unset, because that is how CI systems pass an input that was left out.
fn read_variable<T: FromStr<Err: Display>>(name: &str) -> Result<Option<T>, UsageError> {
    match env::var(name) {
        Err(VarError::NotPresent) => Ok(None),
        Err(error) => Err(UsageError(format!("{name}: {error}"))),
        Ok(value) if value.is_empty() => Ok(None),
        Ok(value) => value.parse().map(Some).map_err(|error| UsageError(format!("{name}: {error}"))),
    }
}
