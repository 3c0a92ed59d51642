//! What the npm package ships.

mod assets;
pub(crate) mod bundle;
mod closure;
mod exports;
mod identity;
mod shrinkwrap;

use std::fmt::Display;
use std::path::Path;

use pi_conformance_harness::install::{DependencyClosure, files};
use pi_conformance_harness::prelude::*;
use pi_conformance_harness::stop_if_failed;

/// None when there is no such file.
fn read_source(file: &Path) -> Option<String> {
    String::from_utf8(files::read_file(file).ok()?).ok()
}

/// The value. A package in which `what` cannot be read is broken, so the contract does not hold.
fn check_readable<T>(what: &str, result: Result<T, impl Display>) -> T {
    check_that(&format!("{what} can be read"), result.as_ref().err().map(|error| format!("{error:#}")), is_missing());
    stop_if_failed();
    result.unwrap_or_else(|_| unreachable!("the check has failed"))
}

fn read_closure() -> DependencyClosure {
    check_readable("every manifest", DependencyClosure::from_target(&get_target()))
}
