//! The raw record of a run, limited in size, for diagnosing a failure.

use std::io::{self, Write};
use std::path::Path;
use std::rc::Rc;

use serde_json::Value;

use crate::session::process::ProcessSession;
use crate::text::truncate_text;

const MAX_LINE_BYTES: usize = 64 * 1024;
const MAX_FILE_BYTES: usize = 512 * 1024;

/// Files by name, each a list of lines: text for a string, JSON for anything else.
#[derive(Clone, Debug, Default)]
pub struct Evidence(pub Vec<(String, Vec<Value>)>);

impl Evidence {
    pub(super) fn from_processes(processes: &[Rc<ProcessSession>]) -> Self {
        let mut files = Vec::new();
        for process in processes {
            let mut add_file = |name: &str, lines| files.push((format!("{}.{name}", process.info.name), lines));
            add_file("command.txt", process.info.command.iter().map(|word| word.to_string_lossy().into()).collect());
            add_file("transcript.jsonl", process.entries.take());
            add_file("requests.jsonl", process.info.provider.requests.take().into_iter().map(|it| it.0).collect());
            add_file("stderr.txt", split_lines(&truncate_text(&process.stderr(), MAX_FILE_BYTES)));
            if let Some(screen) = &process.screen {
                add_file("screen.txt", split_lines(&screen.borrow().screen().contents()));
            }
        }
        Self(files)
    }

    /// Writes each file into `directory`.
    pub fn write(&self, directory: &Path) -> io::Result<()> {
        for (name, lines) in &self.0 {
            let mut file = Vec::new();
            for (index, line) in lines.iter().enumerate() {
                if file.len() > MAX_FILE_BYTES {
                    writeln!(file, "… {} more lines", lines.len() - index)?;
                    break;
                }
                let line = line.as_str().map_or_else(|| line.to_string(), str::to_owned);
                writeln!(file, "{}", truncate_text(&line, MAX_LINE_BYTES))?;
            }
            std::fs::write(directory.join(name), file)?;
        }
        Ok(())
    }
}

fn split_lines(text: &str) -> Vec<Value> {
    text.lines().map(Value::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_bounded_and_count_omitted_lines() {
        let directory = tempfile::tempdir().unwrap();
        let evidence = Evidence(vec![("log".into(), vec![Value::from("é".repeat(MAX_LINE_BYTES)); 20])]);
        evidence.write(directory.path()).unwrap();
        let content = std::fs::read_to_string(directory.path().join("log")).unwrap();
        assert!(content.len() < MAX_FILE_BYTES + 2 * MAX_LINE_BYTES);
        assert!(content.ends_with("… 12 more lines\n"));
    }
}
