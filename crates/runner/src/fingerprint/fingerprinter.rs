//! Combines the hashes of a contract's code and fixtures.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use pi_conformance_harness::install::compute_cache_key;
use pi_conformance_ledger::{FileTree, LedgerRow};

use crate::fingerprint::contract_code::DependencyGraph;
use crate::fingerprint::fixtures::FixtureIndex;

pub struct Fingerprinter {
    code: DependencyGraph,
    fixtures: FixtureIndex,
}

impl Fingerprinter {
    /// `sources` is `tests/contracts`, and `fixtures` is `fixtures`.
    pub fn new(sources: &FileTree, fixtures: &FileTree) -> Result<Self> {
        Ok(Self { code: DependencyGraph::parse(sources)?, fixtures: FixtureIndex::new(fixtures) })
    }

    pub fn compute_fingerprint(&self, id: &str, loaded_fixtures: &BTreeSet<String>) -> Result<String> {
        let code_hashes = self.code.collect_hashes(id).with_context(|| format!("{id} has no #[contract] function"))?;
        let mut lines: Vec<String> = code_hashes.into_iter().map(String::from).collect();
        let fixture_hashes = self.fixtures.collect_hashes(loaded_fixtures);
        lines.extend(fixture_hashes.iter().map(|(path, hash)| format!("{path} {hash}")));
        Ok(compute_cache_key(lines.join("\n")))
    }

    /// A row without a fingerprint is not stale: nothing is known about the code that it was recorded with.
    pub fn is_stale(&self, id: &str, row: &LedgerRow) -> bool {
        row.fingerprint.is_some() && row.fingerprint != self.compute_fingerprint(id, &row.fixtures).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCES: [(&str, &str); 5] = [
        ("lib.rs", "mod area; mod other; mod shared;"),
        (
            "area/mod.rs",
            "mod rules; pub use crate::shared::*; enum Mode { Fast, Slow }
             impl Mode { fn delay(self) -> u8 { 10 } } fn parent_helper() -> u8 { 11 }",
        ),
        (
            "area/rules.rs",
            r#"use super::{Mode::*, *}; use crate::shared::original as alias;
             /// The rule.
             #[contract(source = "a.md")] #[case::one(12)]
             async fn rule(#[case] n: u8) {
                 check(13, format!("{CAPTURED}"), 0..LIMIT, alias(), super::parent_helper(), Fast.delay(), pi.extra());
                 let sibling = n.unused();
                 twice!();
             }
             #[contract(source = "b.md")] async fn sibling() { check(20) }"#,
        ),
        ("other.rs", "fn parent_helper() -> u8 { 21 } impl Extra for Pi { fn extra(&self) -> u8 { 14 } }"),
        (
            "shared.rs",
            "use crate::area::*; pub const CAPTURED: u8 = 15; pub const LIMIT: u8 = 16;
             pub fn original() -> u8 { indirect() } fn indirect() -> u8 { 17 } pub fn unused() -> u8 { 22 }
             macro_rules! twice { () => { 18 } }",
        ),
    ];
    const FIXTURES: [(&str, &str); 6] = [
        ("extensions/a.ts", "import './support.ts';\nimport '../lib/b.js'; // note\nrun(30);"),
        ("extensions/support.ts", "run(23)"),
        ("extensions/unused.ts", "run(24)"),
        ("lib/b.ts", "import '../extensions/a.ts'; run(31)"),
        ("data/x/y.json", "32"),
        ("database.json", "25"),
    ];

    fn compute_after_edit(from: &str, to: &str) -> String {
        let edit_files = |files: &[(&str, &str)]| -> FileTree {
            files.iter().map(|(path, text)| (path.into(), text.replace(from, to).into_bytes())).collect()
        };
        let fingerprinter = Fingerprinter::new(&edit_files(&SOURCES), &edit_files(&FIXTURES)).unwrap();
        let loaded_fixtures = ["extensions/a.ts".into(), "data".into()].into();
        fingerprinter.compute_fingerprint("area::rules::rule::one", &loaded_fixtures).unwrap()
    }

    #[rstest::rstest]
    fn changes_with_everything_that_the_contract_uses(
        #[values("10", "11", "12", "13", "14", "15", "16", "17", "18", "30", "31", "32")] value: &str,
    ) {
        assert_ne!(compute_after_edit(value, "99"), compute_after_edit(value, value));
    }

    #[rstest::rstest]
    #[case::another_contract("20", "99")]
    #[case::same_name_in_another_module("21", "99")]
    #[case::unused_helper("22", "99")]
    #[case::harness_fixture("23", "99")]
    #[case::unused_fixture("24", "99")]
    #[case::fixture_with_a_similar_path("25", "99")]
    #[case::doc_comment("The rule.", "Another wording.")]
    #[case::metadata("a.md", "c.md")]
    #[case::visibility("fn indirect", "pub(crate) fn indirect")]
    #[case::fixture_comment("// note", "/* other */")]
    #[case::line_endings("\n", "\r\n")]
    fn ignores_everything_else(#[case] from: &str, #[case] to: &str) {
        assert_eq!(compute_after_edit(from, to), compute_after_edit(from, from));
    }
}
