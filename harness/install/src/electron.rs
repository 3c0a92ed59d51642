//! A Pi inside a packaged Electron app, which runs on the app's own executable.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::files;
use crate::locate::{TargetKind, find_package_by_entry};
use crate::node::Node;

/// `cli` is absolute or relative to the app's resources directory, as in `app.asar/node_modules/…/cli.js`.
pub(crate) fn find_in_electron_app(executable: &Path, cli: &Path) -> Result<(TargetKind, Node)> {
    let executable =
        dunce::canonicalize(executable).with_context(|| format!("there is no executable {}", executable.display()))?;
    let cli = get_resources_directory(&executable).join(cli);
    let entry = files::canonicalize(&cli).with_context(|| format!("there is no Pi at {}", cli.display()))?;
    let kind = find_package_by_entry(&entry)
        .with_context(|| format!("{} is not the `bin.pi` of a package.json above it", cli.display()))?;
    let variables = BTreeMap::from([("ELECTRON_RUN_AS_NODE".to_owned(), "1".to_owned())]);
    let node = Node::probe(&executable, variables)
        .with_context(|| format!("{} does not run as Node: is its RunAsNode fuse off?", executable.display()))?;
    Ok((kind, Node { path: executable, ..node }))
}

fn get_resources_directory(executable: &Path) -> PathBuf {
    let directory = executable.with_file_name("");
    if directory.ends_with("Contents/MacOS") {
        directory.with_file_name("Resources")
    } else {
        directory.join("resources")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("/opt/desk/desk", "/opt/desk/resources")]
    #[case("/Applications/Desk.app/Contents/MacOS/Desk", "/Applications/Desk.app/Contents/Resources")]
    fn finds_the_resources_directory(#[case] executable: &str, #[case] expected: &str) {
        assert_eq!(get_resources_directory(Path::new(executable)), Path::new(expected));
    }
}
