//! Results go to stdout and progress to stderr. Text from Pi cannot control the terminal.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};
use std::process::{self, ExitCode};
use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use pi_conformance_harness::{Outcome, Snapshot};
use serde::Serialize;
use similar::TextDiff;

use crate::exit::ExitStatus;

/// What a shell reports for a process that SIGPIPE ended.
const BROKEN_PIPE_EXIT_CODE: i32 = 141;
/// Without a terminal, progress is one line for this many steps.
const STEPS_PER_PROGRESS_LINE: u64 = 100;

/// Draws only on a terminal.
static PROGRESS_BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Prints to stdout. Pass text from Pi or the user through [`escape_control_characters`] first.
pub fn print_line(line: impl Display) {
    if let Err(error) = PROGRESS_BARS.suspend(|| writeln!(io::stdout(), "{line}")) {
        if error.kind() == io::ErrorKind::BrokenPipe {
            process::exit(BROKEN_PIPE_EXIT_CODE);
        }
        print_notice(&format!("could not write the result: {error}"));
        process::exit(ExitStatus::Inconclusive as i32);
    }
}

pub fn print_json(value: &impl Serialize) {
    print_line(serde_json::to_string_pretty(value).expect("results have string keys"));
}

/// Prints to stderr.
pub fn print_notice(line: &str) {
    // There is nowhere to report a closed stderr.
    let _ = PROGRESS_BARS.suspend(|| writeln!(io::stderr(), "{}", escape_control_characters(line)));
}

/// Prints `error`, and returns its exit code.
pub fn report_error(error: &anyhow::Error) -> ExitCode {
    let status = ExitStatus::from_error(error);
    let prefix = if status == ExitStatus::UsageError { "error" } else { "could not tell" };
    print_notice(&format!("{prefix}: {error:#}"));
    status.into()
}

/// Escapes control characters other than `\n` and `\t`, and U+FFFE and U+FFFF, which XML forbids.
pub fn escape_control_characters(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\t' => escaped.push(character),
            '\u{fffe}' | '\u{ffff}' => escaped.extend(character.escape_unicode()),
            _ if character.is_control() => escaped.extend(character.escape_debug()),
            _ => escaped.push(character),
        }
    }
    escaped
}

pub fn indent_lines(text: &str, space_count: usize) -> String {
    let indent_line = |line: &str| format!("{:space_count$}{line}", "").trim_end().to_owned();
    text.lines().map(indent_line).collect::<Vec<_>>().join("\n")
}

/// Quotes `word` for a POSIX shell, if it needs quotes.
pub fn quote_for_shell(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.into(), Into::into)
}

/// For example "1 contract" and "2 contracts".
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn join_with_commas(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// For example "holds: 31, does not hold: 2", so that a pass does not hide known bugs.
pub fn format_outcome_counts(outcomes: impl IntoIterator<Item = Outcome>) -> String {
    let mut counts = BTreeMap::new();
    for outcome in outcomes {
        *counts.entry(outcome).or_insert(0) += 1;
    }
    join_with_commas(counts.iter().map(|(outcome, count)| format!("{outcome}: {count}")))
}

/// Each side is a title and a snapshot.
pub fn format_unified_diff(before: (&str, &Snapshot), after: (&str, &Snapshot)) -> String {
    let diff = TextDiff::from_lines(before.1.to_string(), after.1.to_string());
    diff.unified_diff().header(before.0, after.0).to_string().trim_end().into()
}

/// A bar on a terminal, and occasional lines elsewhere.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(label: &str, step_count: usize) -> Self {
        Self::show_bar(ProgressBar::new(step_count as u64), "{msg} {wide_bar} {pos}/{len}, {eta} left", label)
    }

    /// For work with slow steps whose number is not known in advance.
    pub fn open_ended(label: &str) -> Self {
        let progress = Self::show_bar(ProgressBar::no_length(), "{spinner} {msg}: {pos} done, {elapsed}", label);
        progress.0.enable_steady_tick(Duration::from_millis(200));
        progress
    }

    pub fn advance(&self) {
        let bar = &self.0;
        bar.inc(1);
        let position = bar.position();
        if let Some(step_count) = bar.length()
            && bar.is_hidden()
            && position.is_multiple_of(STEPS_PER_PROGRESS_LINE)
        {
            print_notice(&format!("{}: {position} of {step_count}, {} left", bar.message(), HumanDuration(bar.eta())));
        }
    }

    fn show_bar(bar: ProgressBar, template: &str, label: &str) -> Self {
        let style = ProgressStyle::with_template(template).expect("a valid template");
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        Self(PROGRESS_BARS.add(bar.with_message(escape_control_characters(label))))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn escapes_terminal_sequences_and_noncharacters() {
        let escaped = super::escape_control_characters("a\x1b[2J\r\u{9b}é\u{ffff}\n");
        assert_eq!(escaped, "a\\u{1b}[2J\\r\\u{9b}é\\u{ffff}\n");
    }
}
