//! The target, files and ports of the running contract.

use std::path::PathBuf;

use pi_conformance_install::{Target, files};
use serde_json::Value;

use super::context::{get_context, unwrap_or_stop};
use crate::loopback::hold_closed_port;
use crate::session::error::ActionContext;

/// The Pi under test.
pub fn get_target() -> Target {
    get_context().environment.test_target().target.clone()
}

/// The installed package, for a contract that declares `needs = "package"`. Never write to it.
pub fn get_package_directory() -> PathBuf {
    let directory = get_target().package_directory().map(PathBuf::from);
    unwrap_or_stop(directory.ok_or("the contract must declare needs = \"package\"").with_action("find Pi's package"))
}

/// The `package.json` of the installed package.
pub fn read_manifest() -> Value {
    let bytes = files::read_file(&get_package_directory().join("package.json")).with_action("read Pi's package.json");
    unwrap_or_stop(bytes.and_then(|bytes| serde_json::from_slice(&bytes).with_action("parse Pi's package.json")))
}

/// A file or directory below `fixtures/`. Never write to it.
pub fn get_fixture_path(path: &str) -> PathBuf {
    unwrap_or_stop(get_context().environment.get_fixture_path(path))
}

/// The contract's own directory, which is removed when it ends.
pub fn get_temp_directory() -> PathBuf {
    unwrap_or_stop(get_context().environment.get_temp_directory()).into()
}

/// A loopback port that refuses connections, and that stays reserved until the contract ends.
pub async fn reserve_closed_port() -> u16 {
    unwrap_or_stop(hold_closed_port().await.with_action("reserve a closed port"))
}
