//! The environment variables from which Pi reads provider credentials, and the masking of secrets in reports.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;

use pi_conformance_harness::install::{Target, files, resolve_package};

/// What the recorded releases read. A wrapper or a standalone has no sources to search.
const KNOWN_VARIABLES: &[&str] = &[
    "AI_GATEWAY_API_KEY",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_IDENTITY_TOKEN_FILE",
    "ANTHROPIC_OAUTH_TOKEN",
    "ANTHROPIC_PROFILE",
    "ANT_LING_API_KEY",
    "AWS_ACCESS_KEY_ID",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_PROFILE",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AZURE_OPENAI_API_KEY",
    "BASETEN_API_KEY",
    "CEREBRAS_API_KEY",
    "CLOUDFLARE_API_KEY",
    "COPILOT_GITHUB_TOKEN",
    "DEEPSEEK_API_KEY",
    "FIREWORKS_API_KEY",
    // With a project, Pi uses the application default credentials in the home directory.
    "GCLOUD_PROJECT",
    "GEMINI_API_KEY",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_CLOUD_API_KEY",
    "GOOGLE_CLOUD_PROJECT",
    "GROQ_API_KEY",
    "HF_TOKEN",
    "KIMI_API_KEY",
    "META_API_KEY",
    "MINIMAX_API_KEY",
    "MINIMAX_CN_API_KEY",
    "MISTRAL_API_KEY",
    "MOONSHOT_API_KEY",
    "NVIDIA_API_KEY",
    "OPENAI_API_KEY",
    "OPENCODE_API_KEY",
    "OPENROUTER_API_KEY",
    "QWEN_TOKEN_PLAN_API_KEY",
    "QWEN_TOKEN_PLAN_CN_API_KEY",
    "QWEN_TOKEN_PLAN_INDIVIDUAL_API_KEY",
    "QWEN_TOKEN_PLAN_INDIVIDUAL_CN_API_KEY",
    "QWEN_TOKEN_PLAN_TEAM_API_KEY",
    "QWEN_TOKEN_PLAN_TEAM_CN_API_KEY",
    "RADIUS_API_KEY",
    "TOGETHER_API_KEY",
    "TYPESAFE_API_KEY",
    "XAI_API_KEY",
    "XIAOMI_API_KEY",
    "XIAOMI_TOKEN_PLAN_AMS_API_KEY",
    "XIAOMI_TOKEN_PLAN_CN_API_KEY",
    "XIAOMI_TOKEN_PLAN_SGP_API_KEY",
    "ZAI_API_KEY",
    "ZAI_CODING_CN_API_KEY",
];
/// A variable whose name has one of these between underscores is treated as a secret.
const SECRET_NAME_SEGMENTS: &[&str] =
    &["APIKEY", "AUTHTOKEN", "CREDENTIALS", "KEY", "PASSWD", "PASSWORD", "SECRET", "TOKEN"];
/// The prefixes of well-known key formats, for a key that a command reads from a file.
const TOKEN_PREFIXES: &[&str] =
    &["sk-", "AIza", "AKIA", "eyJ", "gho_", "ghp_", "github_pat_", "gsk_", "hf_", "npm_", "xai-"];
/// Masking a shorter value, such as `true`, would mostly replace unrelated text.
const MIN_SECRET_LENGTH: usize = 6;
const MIN_TOKEN_LENGTH: usize = 20;
const MASK: &str = "***";

/// The known variables, and any others that the provider library of `target` names.
pub fn list_credential_variables(target: &Target) -> BTreeSet<String> {
    let source = target
        .package_directory()
        .and_then(|package| resolve_package("@earendil-works/pi-ai", package))
        .and_then(|library| files::read_file(&library.join("dist").join("env-api-keys.js")).ok())
        .unwrap_or_default();
    let source = String::from_utf8_lossy(&source);
    let is_variable_name = |text: &str| text.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    let declared = source.split('"').filter(|text| is_variable_name(text) && is_secret_name(text));
    KNOWN_VARIABLES.iter().copied().chain(declared).map(String::from).collect()
}

fn is_secret_name(name: &str) -> bool {
    name.to_uppercase().split('_').any(|segment| SECRET_NAME_SEGMENTS.contains(&segment))
}

/// Replaces secrets in text that is meant to be shared.
pub struct SecretMask {
    /// Longest first, because one secret may contain another.
    secrets: Vec<String>,
}

impl SecretMask {
    /// Masks the values of `kept_variables`, and of every variable of this process whose name indicates a secret.
    pub fn from_env(kept_variables: &[String]) -> SecretMask {
        let mut secrets = Vec::new();
        for (name, value) in env::vars_os() {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            let is_secret = is_secret_name(&name) || kept_variables.iter().any(|kept| *kept == name);
            if is_secret && !Path::new(value.as_ref()).exists() {
                // A report has only the last lines of the output, which may be part of a multi-line value.
                secrets.extend(value.lines().map(|line| line.trim().to_owned()));
            }
        }
        SecretMask::new(secrets)
    }

    fn new(mut secrets: Vec<String>) -> SecretMask {
        secrets.retain(|secret| secret.len() >= MIN_SECRET_LENGTH);
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        SecretMask { secrets }
    }

    pub fn mask_text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.secrets {
            text = text.replace(secret, MASK);
        }
        let is_separator = |character: char| !character.is_ascii_alphanumeric() && !"-_.".contains(character);
        let mut masked = String::new();
        for piece in text.split_inclusive(is_separator) {
            let word = piece.trim_end_matches(is_separator);
            masked += if is_token(word) { MASK } else { word };
            masked += &piece[word.len()..];
        }
        masked
    }

    /// Like [`SecretMask::mask_text`], for text whose start was cut off and so may be the end of a secret.
    pub fn mask_truncated_text(&self, text: &str) -> String {
        let masked = self.mask_text(text);
        let max_secret_length = self.secrets.first().map_or(0, String::len);
        masked[masked.ceil_char_boundary(max_secret_length)..].to_owned()
    }
}

fn is_token(word: &str) -> bool {
    word.len() >= MIN_TOKEN_LENGTH
        && word.contains(|character: char| character.is_ascii_digit())
        && TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("key=hunter22, again hunter22-long", "key=***, again ***")]
    #[case("Bearer sk-ant-api03-0123456789abcdef\"é", "Bearer ***\"é")]
    #[case("true sk-short npm_config_fetch_retry_timeout", "true sk-short npm_config_fetch_retry_timeout")]
    fn masks_values_and_known_formats(#[case] text: &str, #[case] expected: &str) {
        let mask = SecretMask::new(["hunter22", "hunter22-long", "true"].map(String::from).into());
        assert_eq!(mask.mask_text(text), expected);
    }

    #[test]
    fn the_end_of_a_truncated_secret_is_removed() {
        let mask = SecretMask::new(vec!["hunter22".to_owned()]);
        assert_eq!(mask.mask_truncated_text("unter22 and hunter22"), "and ***");
    }
}
