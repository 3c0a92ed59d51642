//! Small operations on text.

use regex_lite::Regex;

/// At most `byte_limit` bytes of `text`, followed by its full length if it was longer.
pub fn truncate_text(text: &str, byte_limit: usize) -> String {
    match text.floor_char_boundary(byte_limit) {
        end if end == text.len() => text.into(),
        end => format!("{}… ({} bytes)", &text[..end], text.len()),
    }
}

/// The first group of each match of `pattern`.
pub fn find_captures(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).expect("a valid pattern").captures_iter(text).map(|captures| captures[1].to_owned()).collect()
}
