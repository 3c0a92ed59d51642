//! The `--provider-fixture` file, which describes a real provider.
//!
//! No error repeats a value from the file, because any of them may be a key that was pasted into the wrong field.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::num::NonZeroU64;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use pi_conformance_harness::prelude::*;
use pi_conformance_runner::exit::UsageError;
use serde::{Deserialize, Serialize};

use crate::input_file::InputFile;

pub(crate) const DEFAULT_IMAGE: &[u8] = include_bytes!("red-square.png");

/// The image to attach to the first prompts.
pub enum ImageSource {
    Builtin,
    File(PathBuf),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "an object that describes a provider")]
struct ProviderDefinition {
    id: String,
    api_protocol: ApiProtocol,
    base_url: String,
    api_key_env: String,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    model: ModelDefinition,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum ApiProtocol {
    OpenaiCompletions,
    OpenaiResponses,
    AnthropicMessages,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ModelDefinition {
    id: String,
    input: Vec<InputModality>,
    context_window: NonZeroU64,
    max_tokens: NonZeroU64,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum InputModality {
    Text,
    Image,
}

/// An item of a prompt's `images`.
#[derive(Serialize)]
#[serde(tag = "type", rename = "image", rename_all = "camelCase")]
pub(super) struct ImageAttachment {
    mime_type: &'static str,
    data: String,
}

/// The fields of a provider fixture that a report may contain.
#[derive(Clone, Serialize)]
pub(crate) struct ProviderSummary {
    pub id: String,
    api_protocol: ApiProtocol,
    pub model: String,
    image: bool,
}

pub(crate) struct ProviderFixture {
    definition: ProviderDefinition,
    /// The environment variables that the definition references.
    secrets: BTreeMap<String, OsString>,
    pub(super) images: Vec<ImageAttachment>,
}

impl ProviderFixture {
    pub fn parse(file: &InputFile, image: Option<&[u8]>) -> Result<Self, UsageError> {
        let definition: ProviderDefinition = file.parse_json()?;
        definition.validate(image.is_some()).map_err(|problem| file.build_error(problem))?;
        let secrets = definition.read_secrets().map_err(|problem| file.build_error(problem))?;
        let images = image.map(ImageAttachment::from_bytes).transpose()?.into_iter().collect();
        Ok(Self { definition, secrets, images })
    }

    pub fn summarize(&self) -> ProviderSummary {
        ProviderSummary {
            id: self.definition.id.clone(),
            api_protocol: self.definition.api_protocol,
            model: self.definition.model.id.clone(),
            image: !self.images.is_empty(),
        }
    }

    /// The Pi has no tools, so the model cannot read the keys in its environment.
    pub(super) fn configure_pi(&self, name: &str) -> Pi {
        let ProviderDefinition { id, api_protocol, base_url, api_key_env, headers, model } = &self.definition;
        let provider = json!({
            "baseUrl": base_url,
            "api": api_protocol,
            "apiKey": format!("${api_key_env}"),
            "headers": headers,
            "models": [model],
        });
        let mut pi = Pi::with_name(name)
            .with_file("agent/models.json", json!({"providers": {id: provider}}).to_string())
            .without_flag("--provider")
            .without_flag("--model")
            .without_env("LAB_KEY")
            .with_args(["--provider", id, "--model", &model.id, "--no-tools"])
            .allow_idle();
        for (variable, value) in &self.secrets {
            pi = pi.with_env(variable, value);
        }
        pi
    }
}

impl ProviderDefinition {
    fn validate(&self, has_image: bool) -> Result<(), &'static str> {
        if !is_match(r"^\S+$", &self.id) || !is_match(r"^\S+$", &self.model.id) {
            return Err("`id` and `model.id` must not be empty or contain whitespace");
        }
        if !is_match(r"^https?://[^\s/@]+(/\S*)?$", &self.base_url) {
            return Err("`baseUrl` must be an http(s) URL with no credentials");
        }
        if !is_match("^[A-Za-z_][A-Za-z0-9_]*$", &self.api_key_env) {
            return Err("`apiKeyEnv` must be the name of an environment variable, without `$`");
        }
        if !self.headers.keys().all(|name| is_match("^[!-9;-~]+$", name)) {
            return Err("`headers` has an invalid header name");
        }
        if self.headers.values().any(|value| value.starts_with('!')) {
            return Err("Pi runs a header value that starts with `!` as a command: write `$!` for a literal one");
        }
        if !self.model.input.contains(&InputModality::Text) {
            return Err("`model.input` must contain \"text\"");
        }
        if has_image && !self.model.input.contains(&InputModality::Image) {
            return Err("--image needs \"image\" in `model.input`");
        }
        Ok(())
    }

    fn read_secrets(&self) -> Result<BTreeMap<String, OsString>, String> {
        let mut references = vec![("`apiKeyEnv`".to_owned(), self.api_key_env.clone())];
        for (header, value) in &self.headers {
            let variables = list_variable_references(value).into_iter();
            references.extend(variables.map(|variable| (format!("the header `{header}`"), variable)));
        }
        let mut secrets = BTreeMap::new();
        for (field, variable) in references {
            let Some(value) = env::var_os(&variable).filter(|value| !value.is_empty()) else {
                return Err(format!(
                    "the environment variable that {field} names is not set. The file takes the variable's name, \
                     never its value"
                ));
            };
            secrets.insert(variable, value);
        }
        Ok(secrets)
    }
}

fn is_match(pattern: &str, text: &str) -> bool {
    regex_lite::Regex::new(pattern).expect("the pattern is valid").is_match(text)
}

/// Pi expands `$NAME` and `${NAME}`, and reads `$$` as a dollar sign.
fn list_variable_references(value: &str) -> Vec<String> {
    find_captures(r"\$\{?([A-Za-z_][A-Za-z0-9_]*)", &value.replace("$$", " "))
}

impl ImageAttachment {
    fn from_bytes(bytes: &[u8]) -> Result<Self, UsageError> {
        let mime_type = match bytes {
            [0x89, b'P', b'N', b'G', ..] => "image/png",
            [0xff, 0xd8, 0xff, ..] => "image/jpeg",
            [b'G', b'I', b'F', b'8', ..] => "image/gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
            _ => return Err(UsageError("--image must be a PNG, JPEG, GIF or WebP file".into())),
        };
        Ok(Self { mime_type, data: BASE64_STANDARD.encode(bytes) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("apiKeyEnv", json!("sk-secret"), "`apiKeyEnv` must be")]
    #[case("apiKeyEnv", json!("sk_secret"), "that `apiKeyEnv` names is not set")]
    #[case("apiKeyEnv", json!("AKIA0SECRET"), "that `apiKeyEnv` names is not set")]
    #[case("apiKeyEnv", json!(7654321), "invalid type: integer, expected a string")]
    #[case("apiProtocol", json!("secret"), "unknown variant, expected one of `openai-completions`")]
    #[case("headers", json!("Bearer secret"), "expected a map")]
    #[case("headers", json!({"x-team": "!cat secret"}), "as a command")]
    #[case("headers", json!({"x-team": "$$5 for ${SECRET_0}"}), "that the header `x-team` names is not set")]
    #[case("baseUrl", json!("http://me:secret@127.0.0.1/v1"), "no credentials")]
    #[case("apiKey", json!("secret"), "unknown field `apiKey`")]
    fn describes_an_invalid_field_without_its_value(#[case] field: &str, #[case] value: Value, #[case] expected: &str) {
        let mut definition = json!({
            "id": "real",
            "apiProtocol": "openai-completions",
            "baseUrl": "http://127.0.0.1/v1",
            "apiKeyEnv": "PATH",
            "model": {"id": "m", "input": ["text"], "contextWindow": 9000, "maxTokens": 900},
        });
        definition[field] = value;
        let file = InputFile { path: "provider.json".into(), content: definition.to_string().into() };

        let message = ProviderFixture::parse(&file, None).err().unwrap().to_string();

        assert!(message.contains(expected) && !message.to_lowercase().contains("secret"), "{message}");
    }
}
