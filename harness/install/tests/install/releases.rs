//! Real releases, from the user's cache.

use std::process::Command;

use pi_conformance_install::{Cache, PACKAGE, Target, TargetOrigin};
use rstest::rstest;

use crate::support::TestDirectory;

#[rstest]
fn a_release_is_exact_and_importable_by_name(#[values("0.84.2", "1.3.0", "1.11.0")] version: &str) {
    let cache = Cache::from_env().unwrap();
    let target = Target::resolve(&version.parse().unwrap(), &cache).unwrap();
    assert_eq!(target.origin, TargetOrigin::Release);
    assert_eq!(target.inexact, [""; 0]);
    assert_eq!(target.to_string(), format!("Pi {version}"));

    let home = TestDirectory::new();
    let output = Command::new(target.node.as_ref().map(|node| &node.path).unwrap())
        .args(["--input-type=module", "-e"])
        .arg(format!("console.log((await import('{PACKAGE}')).VERSION)"))
        .current_dir(cache.root().join("pi").join(version))
        .env_clear()
        .env("HOME", &home.path)
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), version, "{output:?}");
}
