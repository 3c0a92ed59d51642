//! Shortens a diff for a report.

use crate::comparison::edits::DiffLine;

const MAX_LINES: usize = 8;
const MAX_LINE_BYTES: usize = 160;
/// How much of a long line is kept at its start, and before its first difference.
const CONTEXT_BYTES: usize = 40;

/// The first lines, each of bounded width, and the number of lines that were left out.
pub fn build_excerpt(lines: &[DiffLine]) -> (Vec<DiffLine>, usize) {
    // The note about omitted lines takes a line itself.
    let shown_count = if lines.len() > MAX_LINES + 1 { MAX_LINES } else { lines.len() };
    let shorten = |line: &DiffLine| DiffLine { is_added: line.is_added, text: shorten_line(line, lines) };
    (lines[..shown_count].iter().map(shorten).collect(), lines.len() - shown_count)
}

/// Keeps the place where `line` first differs from the most similar line of the other side.
fn shorten_line(line: &DiffLine, all_lines: &[DiffLine]) -> String {
    let text = &line.text;
    let measure_common_prefix =
        |other: &DiffLine| text.bytes().zip(other.text.bytes()).take_while(|(a, b)| a == b).count();
    let other_side = all_lines.iter().filter(|other| other.is_added != line.is_added);
    let difference_offset = other_side.map(measure_common_prefix).max().unwrap_or(0);
    if text.len() <= MAX_LINE_BYTES || difference_offset <= MAX_LINE_BYTES - CONTEXT_BYTES {
        return truncate_line(text);
    }
    let head = &text[..text.floor_char_boundary(CONTEXT_BYTES)];
    let tail = &text[text.floor_char_boundary(difference_offset - CONTEXT_BYTES)..];
    truncate_line(&format!("{head}…{tail}"))
}

pub fn truncate_line(line: &str) -> String {
    match line.floor_char_boundary(MAX_LINE_BYTES) {
        end if end == line.len() => line.into(),
        end => format!("{}…", &line[..end]),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn keeps_the_difference_in_a_long_line(start in "[aé😀 ]{0,300}", end in "[aé😀 ]{0,300}") {
            let (lines, _) = build_excerpt(&[
                DiffLine { is_added: false, text: format!("{start}OLD{end}") },
                DiffLine { is_added: true, text: format!("{start}NEW{end}") },
            ]);
            prop_assert!(lines[0].text.contains("OLD") && lines[1].text.contains("NEW"), "{lines:?}");
            prop_assert!(lines.iter().all(|line| line.text.len() <= MAX_LINE_BYTES + '…'.len_utf8()));
        }
    }

    #[test]
    fn counts_omitted_lines() {
        let (lines, omitted_count) = build_excerpt(&vec![DiffLine { is_added: true, text: "a".into() }; 20]);
        assert_eq!((lines.len(), omitted_count), (8, 12));
    }
}
