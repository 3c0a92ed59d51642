//! Files that the caller names. Each is read once, so the report has the hash of the bytes that were used, even
//! when they came from a pipe.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use pi_conformance_runner::exit::UsageError;
use pi_conformance_runner::single_line::escape_single_line;
use regex_lite::Regex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

#[derive(Clone, Serialize)]
pub(crate) struct InputDigest {
    pub path: String,
    pub sha256: String,
}

impl InputDigest {
    pub fn new(path: &Path, content: &[u8]) -> Self {
        Self { path: path.display().to_string(), sha256: hex::encode(Sha256::digest(content)) }
    }
}

pub(crate) struct InputFile {
    pub path: PathBuf,
    pub content: Vec<u8>,
}

impl InputFile {
    pub fn read(path: &Path) -> Result<Self, UsageError> {
        let content = fs::read(path).map_err(|error| build_input_error(path, error))?;
        Ok(Self { path: path.to_owned(), content })
    }

    pub fn compute_digest(&self) -> InputDigest {
        InputDigest::new(&self.path, &self.content)
    }

    pub fn decode_text(&self) -> Result<&str, UsageError> {
        // A byte order mark, or an ASCII character as a 16-bit unit. Windows PowerShell's `>` writes the first.
        if matches!(self.content[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=0x7f, 0, ..] | [0, 1..=0x7f, ..]) {
            return Err(self.build_error("the file is encoded as UTF-16: save it as UTF-8"));
        }
        let text = str::from_utf8(&self.content)
            .map_err(|error| self.build_error(format_args!("{error}: save the file as UTF-8")))?;
        Ok(text.trim_start_matches('\u{feff}'))
    }

    /// The error omits the values that serde quotes, because a misplaced value may be a secret.
    pub fn parse_json<T: DeserializeOwned>(&self) -> Result<T, UsageError> {
        serde_json::from_str(self.decode_text()?).map_err(|error| {
            if !error.is_data() {
                return self.build_error(format_args!("the file is not valid JSON: {error}"));
            }
            let quoted_value = Regex::new(r#"(?s)(string) ".*"|(variant|integer|floating point) `.*`(, expected)"#)
                .expect("the pattern is valid");
            self.build_error(quoted_value.replace(&error.to_string(), "${1}${2}${3}"))
        })
    }

    pub fn build_error(&self, problem: impl Display) -> UsageError {
        build_input_error(&self.path, problem)
    }
}

pub(crate) fn build_input_error(path: &Path, problem: impl Display) -> UsageError {
    UsageError(escape_single_line(&format!("{}: {problem}", path.display())))
}
