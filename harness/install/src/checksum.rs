//! The SHA-256 that a user's archive or executable must have.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use hex::FromHex;
use sha2::Sha256;

use crate::fingerprint::hash_file;

#[derive(Clone, Debug)]
pub struct Checksum([u8; 32]);

impl FromStr for Checksum {
    type Err = Error;

    fn from_str(text: &str) -> Result<Checksum> {
        let bytes = FromHex::from_hex(text.trim());
        bytes.map(Checksum).with_context(|| format!("{text:?} is not a SHA-256, which has 64 hexadecimal digits"))
    }
}

impl Checksum {
    pub fn verify(&self, file: &Path) -> Result<()> {
        let actual = hash_file::<Sha256>(file).with_context(|| format!("could not read {}", file.display()))?;
        let (actual, expected) = (hex::encode(actual), hex::encode(self.0));
        ensure!(actual == expected, "{} was not run: its SHA-256 is {actual}, not {expected}", file.display());
        Ok(())
    }
}
