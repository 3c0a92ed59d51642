//! The metadata that is stored with an install, so that using it again needs no registry.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

const RECEIPT_FILE: &str = "receipt.json";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Receipt {
    pub integrity: Option<String>,
    pub published: Option<String>,
    pub inexact: Vec<String>,
}

impl Receipt {
    pub fn read(entry_directory: &Path) -> Result<Receipt> {
        let path = entry_directory.join(RECEIPT_FILE);
        let describe_failure = || format!("could not read {}", path.display());
        serde_json::from_slice(&fs::read(&path).with_context(describe_failure)?).with_context(describe_failure)
    }

    pub fn write(&self, entry_directory: &Path) -> Result<()> {
        Ok(fs::write(entry_directory.join(RECEIPT_FILE), serde_json::to_vec_pretty(self)?)?)
    }
}
