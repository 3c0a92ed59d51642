//! Embeds text from Pi or the user in Markdown, so that it cannot be interpreted as markup.

use crate::output::escape_control_characters;

pub fn format_inline_code(text: &str) -> String {
    let fence = build_fence(text, 1);
    let text = escape_control_characters(text).replace('\n', " ");
    let space = if text.contains('`') { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

pub fn format_code_block(language: &str, text: &str) -> String {
    let fence = build_fence(text, 3);
    format!("{fence}{language}\n{}\n{fence}", escape_control_characters(text.trim_end()))
}

fn build_fence(text: &str, min_length: usize) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(min_length.max(longest_run + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backticks_and_line_breaks_cannot_end_the_code() {
        assert_eq!(format_inline_code("a`b\n# <i>"), "`` a`b # <i> ``");
        assert_eq!(format_code_block("diff", "```\n\x1b@someone\n"), "````diff\n```\n\\u{1b}@someone\n````");
    }
}
