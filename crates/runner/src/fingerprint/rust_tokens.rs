//! Reduces Rust code to tokens that comments, doc comments and rustfmt do not change.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

/// Attributes that do not affect what a contract does.
const IGNORED_ATTRIBUTES: [&str; 5] = ["doc", "contract", "allow", "expect", "rustfmt"];

pub fn normalize_tokens(stream: TokenStream) -> Vec<String> {
    let mut tokens = Vec::new();
    append_trees(&mut tokens, stream.into_iter().collect());
    tokens
}

/// Every path that `tokens` may refer to, such as `["super", "helper"]`. Local variables are among them.
pub fn list_referenced_paths(tokens: &[String]) -> Vec<Vec<String>> {
    let mut paths: Vec<Vec<String>> = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        if token.starts_with('"') {
            paths.extend(list_format_arguments(token).map(|name| vec![name.to_owned()]));
        }
        if !is_identifier(token) {
            continue;
        }
        let preceding = &tokens[..index];
        let is_member = ends_with(preceding, &["."]) && !ends_with(preceding, &[".", "."]);
        let continues_path = index >= 3 && ends_with(preceding, &[":", ":"]) && is_identifier(&tokens[index - 3]);
        match paths.last_mut() {
            Some(path) if continues_path => path.push(token.clone()),
            _ if is_member => {}
            _ => paths.push(vec![token.clone()]),
        }
    }
    paths
}

/// The names that a format string may capture, such as `LIMIT` in `"{LIMIT:>4}"`.
fn list_format_arguments(literal: &str) -> impl Iterator<Item = &str> {
    let placeholders = literal.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    placeholders
        .flat_map(|placeholder| placeholder.split([':', '$', '.', '<', '^', '>']))
        .filter(|it| is_identifier(it))
}

fn is_identifier(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_') && token.chars().all(|c| c.is_alphanumeric() || c == '_')
}

fn ends_with(tokens: &[String], suffix: &[&str]) -> bool {
    tokens.len() >= suffix.len() && tokens[tokens.len() - suffix.len()..] == *suffix
}

fn append_trees(tokens: &mut Vec<String>, trees: Vec<TokenTree>) {
    for tree in trees {
        match tree {
            TokenTree::Group(group) => append_group(tokens, &group),
            TokenTree::Ident(identifier) => tokens.push(identifier.to_string()),
            TokenTree::Punct(punctuation) => append_punctuation(tokens, punctuation.as_char()),
            TokenTree::Literal(literal) => tokens.push(match syn::Lit::new(literal.clone()) {
                // By value, because rustfmt re-indents a string that continues on the next line.
                syn::Lit::Str(string) => format!("\"{}\"", string.value()),
                _ => literal.to_string(),
            }),
        }
    }
}

fn append_group(tokens: &mut Vec<String>, group: &Group) {
    let mut trees: Vec<TokenTree> = group.stream().into_iter().collect();
    let (open, close) = match group.delimiter() {
        Delimiter::Parenthesis => ('(', ')'),
        Delimiter::Bracket => ('[', ']'),
        Delimiter::Brace => ('{', '}'),
        Delimiter::None => return append_trees(tokens, trees),
    };
    if open == '[' && ends_with(tokens, &["#"]) && starts_with_any(&trees, &IGNORED_ATTRIBUTES) {
        tokens.pop();
        return;
    }
    if open == '{' {
        remove_semicolon_after_jump(&mut trees);
        // rustfmt adds and removes the braces around the only expression of a match arm or a closure.
        let is_match_arm = ends_with(tokens, &["=", ">"]);
        let is_single_expression = !trees.is_empty() && !trees.iter().any(is_semicolon);
        if is_single_expression && (is_match_arm || ends_with(tokens, &["|"])) {
            append_trees(tokens, trees);
            if is_match_arm {
                append_punctuation(tokens, ',');
            }
            return;
        }
    }
    append_punctuation(tokens, open);
    append_trees(tokens, trees);
    append_punctuation(tokens, close);
}

/// Omits the commas that are optional: trailing ones, and those after a block.
fn append_punctuation(tokens: &mut Vec<String>, character: char) {
    if character == ',' && (ends_with(tokens, &["}"]) || ends_with(tokens, &[","])) {
        return;
    }
    if matches!(character, ')' | ']' | '}' | '>' | '{') && ends_with(tokens, &[","]) {
        tokens.pop();
    }
    tokens.push(character.into());
}

/// rustfmt turns `{ return x }` into `{ return x; }` when it breaks the line.
fn remove_semicolon_after_jump(trees: &mut Vec<TokenTree>) {
    let Some((last, rest)) = trees.split_last() else { return };
    let last_statement = rest.rsplit(is_semicolon).next().unwrap_or_default();
    if is_semicolon(last) && starts_with_any(last_statement, &["return", "break", "continue"]) {
        trees.pop();
    }
}

fn is_semicolon(tree: &TokenTree) -> bool {
    matches!(tree, TokenTree::Punct(punctuation) if punctuation.as_char() == ';')
}

fn starts_with_any(trees: &[TokenTree], names: &[&str]) -> bool {
    matches!(trees.first(), Some(TokenTree::Ident(first)) if names.iter().any(|name| first == name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn normalize_code(code: &str) -> Vec<String> {
        normalize_tokens(code.parse().unwrap())
    }

    #[rstest::rstest]
    #[case("f(a, [b], T::<C>::new())", "f(\n a, // why\n [b,],\n T::<C,>::new(),\n)")]
    #[case("/// Rule.\n#[contract(source = \"a\")] fn f() {}", "#[contract(source = \"b\")]\nfn f() {}")]
    #[case("f(|x| x + 1, 2)", "f(|x| { x + 1 }, 2)")]
    #[case(
        "match x { A => a(), B => S { b }, C => return }",
        "match x { A => { a() } B => { S { b } } C => { return; } }"
    )]
    #[case("let A = x else { return };", "let A = x else { return; };")]
    #[case("\"a \\\n    b\"", "\"a \\\n b\"")]
    fn ignores_formatting(#[case] first: &str, #[case] second: &str) {
        assert_eq!(normalize_code(first), normalize_code(second));
    }

    #[rstest::rstest]
    #[case("f(\"a b\")", "f(\"a  b\")")]
    #[case("f(a, -b)", "f(a - b)")]
    #[case("|| { a(); }", "|| a()")]
    #[case("#[case::a(1)] fn f() {}", "#[case::a(2)] fn f() {}")]
    fn distinguishes_behaviour(#[case] first: &str, #[case] second: &str) {
        assert_ne!(normalize_code(first), normalize_code(second));
    }
}
