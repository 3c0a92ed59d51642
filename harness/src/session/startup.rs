//! The check that precedes all tests of a target.

use std::fs;

use anyhow::{Result, bail};

use super::config::Pi;
use super::environment::TestEnvironment;
use super::error::SessionError;
use super::target::TestTarget;

impl TestTarget {
    /// Sends `get_state`, so that a Pi that cannot start passes nothing, not even a test that only reads its files.
    pub fn check_startup(&self) -> Result<()> {
        let marker = self.get_startup_marker();
        if marker.as_ref().is_some_and(|marker| marker.exists()) {
            return Ok(());
        }
        let environment = TestEnvironment::new(self);
        match environment.run(async { Ok(environment.start_rpc(Pi::new()).await?.initial_state()) }) {
            Ok(state) if state.is_null() => bail!("{} does not start: get_state has no data", self.target),
            Ok(_) => {}
            Err(error @ SessionError::Machine(_)) => return Err(error.into()),
            Err(error) => bail!("{} does not start: {error}", self.target),
        }
        // Without the marker, the next run only repeats this check.
        let _ = marker.map(|marker| fs::write(marker, ""));
        Ok(())
    }
}
