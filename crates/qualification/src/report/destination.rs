//! The outputs of `--report`: a JSON file, a Markdown file, and a directory with the evidence of failures.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use pi_conformance_harness::Evidence;
use pi_conformance_harness::install::get_disk_usage;
use pi_conformance_runner::owned_files::{OutputKind, OwnedDirectory, OwnedFile};
use serde_json::Value;

use super::document::QualificationReport;
use super::markdown::{is_markdown_report, render_markdown};
use crate::gate::IDENTITY_GATE;

const MAX_EVIDENCE_BYTES: u64 = 32 << 20;
const EVIDENCE_FILE_SUFFIXES: [&str; 5] =
    [".command.txt", ".transcript.jsonl", ".requests.jsonl", ".stderr.txt", ".screen.txt"];

const JSON_REPORT: OutputKind = OutputKind { description: "a qualification report", matches_content: is_json_report };
const MARKDOWN_REPORT: OutputKind =
    OutputKind { description: "a qualification report", matches_content: is_markdown_report };

pub struct ReportDestination {
    json_file: OwnedFile,
    markdown_file: OwnedFile,
    evidence_directory: OwnedDirectory,
}

impl ReportDestination {
    /// Deletes the previous run's outputs, once all three are known to be ours.
    ///
    /// `path` is a directory, or a `.json` or `.md` file whose stem all three outputs share.
    pub fn prepare(path: &Path) -> Result<Self> {
        let is_file_name = path.extension().is_some_and(|extension| extension == "json" || extension == "md");
        let path = if is_file_name { path.to_owned() } else { path.join("qualification.json") };
        let destination = Self {
            json_file: OwnedFile::from_output_path(&path.with_extension("json"), &JSON_REPORT)?,
            markdown_file: OwnedFile::from_output_path(&path.with_extension("md"), &MARKDOWN_REPORT)?,
            evidence_directory: OwnedDirectory::from_output_path(
                &path.with_extension("evidence"),
                "qualification evidence",
                is_evidence_file,
            )?,
        };
        destination.json_file.remove()?;
        destination.markdown_file.remove()?;
        destination.evidence_directory.remove()?;
        Ok(destination)
    }

    pub(crate) fn save_report(&self, report: &QualificationReport) -> Result<()> {
        self.json_file.write(serde_json::to_string_pretty(report)? + "\n")?;
        self.markdown_file.write(render_markdown(report) + "\n")
    }

    /// Returns the directory, relative to the report. None if `evidence` is empty or exceeds the size limit.
    pub(crate) fn save_evidence(&self, check_id: &str, evidence: &Evidence) -> Result<Option<String>> {
        if evidence.0.is_empty() {
            return Ok(None);
        }
        let root = self.evidence_directory.path();
        let directory = root.join(check_id.replace("::", "."));
        fs::create_dir_all(&directory)
            .and_then(|()| evidence.write(&directory))
            .with_context(|| format!("could not write {}", directory.display()))?;
        if get_disk_usage(root) > MAX_EVIDENCE_BYTES {
            fs::remove_dir_all(directory)?;
            return Ok(None);
        }
        Ok(Some(directory.strip_prefix(root.with_file_name(""))?.display().to_string()))
    }
}

fn is_json_report(text: &str) -> bool {
    serde_json::from_str::<Value>(text).is_ok_and(|report| {
        report["conclusion"].is_string()
            && report["interrupted"].is_boolean()
            && report["contracts"].is_array()
            && report["gates"][0]["id"] == IDENTITY_GATE.id
    })
}

/// `<check id>/<process name>.<suffix>`
fn is_evidence_file(relative_path: &Path) -> bool {
    relative_path.components().count() == 2
        && EVIDENCE_FILE_SUFFIXES.iter().any(|suffix| relative_path.to_string_lossy().ends_with(suffix))
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use super::*;

    #[test]
    fn discards_evidence_beyond_the_size_limit() {
        let directory = tempfile::tempdir().unwrap();
        let destination = ReportDestination::prepare(directory.path()).unwrap();
        let lines = vec!["x".repeat(60_000).into(); 8];
        let twenty_megabytes = Evidence((0..42).map(|index| (index.to_string(), lines.clone())).collect());

        let first = destination.save_evidence("a::first", &twenty_megabytes).unwrap();
        let second = destination.save_evidence("a::second", &twenty_megabytes).unwrap();

        assert_eq!(first.map(PathBuf::from), Some("qualification.evidence/a.first".into()));
        assert_eq!(second, None);
        assert_eq!(fs::read_dir(destination.evidence_directory.path()).unwrap().count(), 1);
    }
}
