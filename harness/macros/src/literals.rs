//! Validates the selectors and paths that a contract passes as string literals.

use pi_conformance_selector::{NameKind, Projection, Selector, SelectorError, check_name, check_path};
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use syn::{Error, LitStr, Result};

type Validator = fn(&str) -> std::result::Result<(), SelectorError>;

const SELECTOR: Validator = |text| Selector::parse_strict(text).map(drop);
const PROJECTION: Validator = |text| text.parse::<Projection>().map(drop);
const PATH: Validator = |text| Ok(check_path(text)?);
const ENTRY_NAME: Validator = |text| Ok(check_name(NameKind::EntryName, text)?);
/// `collect_field` takes a selector on events, and a path on JSON.
const SELECTOR_OR_PATH: Validator = |text| PATH(text).or_else(|_| SELECTOR(text));

/// The validator of each leading argument.
fn get_validators(function_name: &str) -> &'static [Validator] {
    match function_name {
        "wait_for_event" | "wait_for_event_across_runs" | "find_all" | "find_first" | "find_last" | "list_in_order" => {
            &[SELECTOR]
        }
        "wait_for_matching_event" => &[SELECTOR, PATH],
        "collect_field" => &[SELECTOR_OR_PATH, PATH],
        "find_path" | "get_path" | "get_str" | "get_array" | "get_text" => &[PATH],
        "snapshot_events" => &[PROJECTION],
        "find_observations" | "observe_hooks" | "build_command" => &[ENTRY_NAME],
        _ => &[],
    }
}

/// Works on tokens, so that the arguments of macros are included.
pub(crate) fn check_literals(tokens: TokenStream) -> Result<()> {
    let mut previous_token = None;
    for token in tokens {
        if let TokenTree::Group(group) = &token {
            let validators = match (group.delimiter(), &previous_token) {
                (Delimiter::Parenthesis, Some(TokenTree::Ident(name))) => get_validators(&name.to_string()),
                (Delimiter::Bracket, Some(TokenTree::Ident(name))) if name == "in" => &[],
                // An index expression, such as `event["type"]`.
                (Delimiter::Bracket, Some(TokenTree::Ident(_) | TokenTree::Group(_))) => &[PATH],
                _ => &[],
            };
            check_arguments(group, validators)?;
            check_literals(group.stream())?;
        }
        previous_token = Some(token);
    }
    Ok(())
}

fn check_arguments(group: &Group, validators: &[Validator]) -> Result<()> {
    let tokens: Vec<TokenTree> = group.stream().into_iter().collect();
    let arguments = tokens.split(|token| matches!(token, TokenTree::Punct(punct) if punct.as_char() == ','));
    for (argument, validate) in arguments.zip(validators) {
        for literal in find_string_literals(argument) {
            validate(&literal.value()).map_err(|error| Error::new(literal.span(), error))?;
        }
    }
    Ok(())
}

/// The strings of an argument that is a literal, or an array or slice of literals.
fn find_string_literals(argument: &[TokenTree]) -> Vec<LitStr> {
    let tokens = match argument {
        [TokenTree::Literal(_)] => argument.to_vec(),
        [TokenTree::Group(array)] | [TokenTree::Punct(_), TokenTree::Group(array)] => {
            array.stream().into_iter().collect()
        }
        _ => Vec::new(),
    };
    tokens.into_iter().filter_map(|token| syn::parse2(token.into()).ok()).collect()
}
