//! The syntax of selectors.

use std::fmt;
use std::str::FromStr;

use crate::names::{NameKind, UnknownNameError, check_name, check_path};

/// `type` or `type:name`, or several of those joined by `|`.
#[derive(Clone, Debug, PartialEq)]
pub struct Selector {
    alternatives: Vec<Alternative>,
}

#[derive(Clone, Debug, PartialEq)]
struct Alternative {
    entry_type: String,
    name: Option<String>,
}

/// A selector followed by the paths to show, separated by spaces: `response:bash data.exitCode`.
#[derive(Clone, Debug, PartialEq)]
pub struct Projection {
    pub selector: Selector,
    pub paths: Vec<String>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SelectorError {
    #[error("`{0}` is not `type` or `type:name`")]
    Syntax(String),
    #[error(transparent)]
    UnknownName(#[from] UnknownNameError),
}

impl Selector {
    /// Like `parse`, but also rejects a name that names.txt lacks. Fixtures may join names with dots.
    pub fn parse_strict(text: &str) -> Result<Self, SelectorError> {
        let selector: Self = text.parse()?;
        for name in selector.alternatives.iter().filter_map(|alternative| alternative.name.as_deref()) {
            name.split('.').try_for_each(|part| check_name(NameKind::EntryName, part))?;
        }
        Ok(selector)
    }

    pub fn matches(&self, entry_type: &str, entry_name: &str) -> bool {
        self.alternatives.iter().any(|alternative| {
            alternative.entry_type == entry_type && alternative.name.as_ref().is_none_or(|name| name == entry_name)
        })
    }
}

impl FromStr for Selector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        Ok(Self { alternatives: text.split('|').map(parse_alternative).collect::<Result<_, _>>()? })
    }
}

fn parse_alternative(text: &str) -> Result<Alternative, SelectorError> {
    let (entry_type, name) = match text.split_once(':') {
        Some((entry_type, name)) => (entry_type, Some(name)),
        None => (text, None),
    };
    if name.is_some_and(|name| name.is_empty() || name.contains(|c: char| c == ':' || c.is_whitespace())) {
        return Err(SelectorError::Syntax(text.into()));
    }
    check_name(NameKind::EntryType, entry_type)?;
    Ok(Alternative { entry_type: entry_type.into(), name: name.map(String::from) })
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, alternative) in self.alternatives.iter().enumerate() {
            write!(f, "{}{}", if index == 0 { "" } else { "|" }, alternative.entry_type)?;
            if let Some(name) = &alternative.name {
                write!(f, ":{name}")?;
            }
        }
        Ok(())
    }
}

impl FromStr for Projection {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        let mut words = text.split_whitespace();
        let selector = Selector::parse_strict(words.next().unwrap_or_default())?;
        let paths: Vec<String> = words.map(String::from).collect();
        paths.iter().try_for_each(|path| check_path(path))?;
        Ok(Self { selector, paths })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn selector_matches_type_and_optional_name() {
        let selector: Selector = "agent_settled|response:bash".parse().unwrap();
        assert!(selector.matches("agent_settled", "") && selector.matches("response", "bash"));
        assert!(!selector.matches("response", "abort") && !selector.matches("sent", "bash"));
    }

    #[test]
    fn typos_are_rejected() {
        for text in ["tool_execution_ended", "", "response:", "response|", "message_end:assistent", "exit code"] {
            assert!(Selector::parse_strict(text).is_err(), "{text}");
        }
        assert!("response:bash data.exitcode".parse::<Projection>().is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn malformed_input_is_rejected_or_round_trips(text in r"(response|exit|bash|[:| .\n\x00é]){0,6}") {
            if let Ok(selector) = text.parse::<Selector>() {
                prop_assert_eq!(selector.to_string(), text.clone());
                prop_assert!(!text.contains(char::is_whitespace) && !text.ends_with([':', '|']));
            }
            if let Ok(projection) = text.parse::<Projection>() {
                prop_assert!(projection.paths.iter().all(|path| check_path(path).is_ok()));
            }
        }
    }
}
