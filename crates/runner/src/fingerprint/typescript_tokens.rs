//! Splits TypeScript or JavaScript into tokens, without whitespace, comments and trailing commas.

/// After one of these keywords, `/` starts a regular expression and not a division.
const EXPRESSION_KEYWORDS: [&str; 8] = ["return", "typeof", "case", "in", "of", "await", "yield", "else"];

/// A string, a regular expression and each text part of a template is one token, with its delimiters.
pub fn split_tokens(source: &str) -> Vec<&str> {
    let mut tokens: Vec<&str> = Vec::new();
    // For each open brace: whether it is the `${` of a template.
    let mut open_braces: Vec<bool> = Vec::new();
    let mut rest = source.trim_start();
    while let Some(first) = rest.chars().next() {
        if let Some(after_comment) = strip_comment(rest) {
            rest = after_comment.trim_start();
            continue;
        }
        let resumes_template = first == '}' && open_braces.pop() == Some(true);
        let is_template_text = first == '`' || resumes_template;
        let length = match first {
            _ if is_template_text => measure_literal(rest, &["`", "${"]),
            '"' => measure_literal(rest, &["\"", "\n"]),
            '\'' => measure_literal(rest, &["'", "\n"]),
            '/' if tokens.last().is_none_or(|previous| precedes_expression(previous)) => measure_regex(rest),
            _ if is_word_character(first) => rest.find(|c| !is_word_character(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let (token, remainder) = rest.split_at(length);
        if token == "{" || (is_template_text && token.ends_with("${")) {
            open_braces.push(is_template_text);
        }
        if matches!(token, ")" | "]" | "}") && tokens.last() == Some(&",") {
            tokens.pop();
        }
        tokens.push(token);
        rest = remainder.trim_start();
    }
    tokens
}

fn strip_comment(text: &str) -> Option<&str> {
    let terminator = match text.get(..2)? {
        "//" => "\n",
        "/*" => "*/",
        _ => return None,
    };
    Some(text[2..].split_once(terminator).map_or("", |(_, after)| after))
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

fn precedes_expression(token: &str) -> bool {
    let ends_operand = |c: char| is_word_character(c) || matches!(c, ')' | ']' | '"' | '\'' | '`');
    EXPRESSION_KEYWORDS.contains(&token) || !token.ends_with(ends_operand)
}

/// The length of `text` up to and including the first unescaped terminator after its opening character.
fn measure_literal(text: &str, terminators: &[&str]) -> usize {
    let mut characters = text.char_indices().skip(1);
    while let Some((index, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if let Some(terminator) = terminators.iter().find(|it| text[index..].starts_with(**it)) {
            return index + terminator.len();
        }
    }
    text.len()
}

fn measure_regex(text: &str) -> usize {
    let mut length = measure_literal(text, &["/", "[", "\n"]);
    // A character class may contain an unescaped `/`.
    while text[..length].ends_with('[') && length < text.len() {
        length += measure_literal(&text[length - 1..], &["]", "\n"]) - 1;
        if text[..length].ends_with(']') {
            length += measure_literal(&text[length - 1..], &["/", "[", "\n"]) - 1;
        }
    }
    length
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("f(a, b)", "f(\n\ta, // it's\n\t/* \" */ b,\n)")]
    #[case("`a ${b} c`", "`a ${ b /* } */ } c`")]
    #[case("x = a / b; y = /[/\"]/", "x = a/b; // half\ny = /[/\"]/ // quote")]
    fn ignores_formatting(#[case] first: &str, #[case] second: &str) {
        assert_eq!(split_tokens(first), split_tokens(second));
    }

    #[rstest::rstest]
    #[case("\"http://a\"", "\"http://b\"")]
    #[case("'a\\' b'", "'a\\'  b'")]
    #[case("`${ {a: `${b}`} } // c`", "`${ {a: `${b}`} } // d`")]
    #[case("f(/\\/\\/ a/)", "f(/\\/\\/  a/)")]
    #[case("return /[//]a/", "return /[//]b/")]
    #[case("a b", "ab")]
    fn distinguishes_behaviour(#[case] first: &str, #[case] second: &str) {
        assert_ne!(split_tokens(first), split_tokens(second));
    }
}
