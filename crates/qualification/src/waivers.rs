//! Waivers: recorded decisions to ship although a gate has not passed.

use pi_conformance_runner::exit::UsageError;
use serde::{Deserialize, Serialize};

use crate::gate::is_mandatory_gate;
use crate::input_file::InputFile;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a waiver with gate, who, when and why")]
pub(crate) struct Waiver {
    pub gate: String,
    pub who: String,
    pub when: String,
    pub why: String,
}

pub(crate) fn parse_waivers(file: &InputFile) -> Result<Vec<Waiver>, UsageError> {
    let waivers: Vec<Waiver> = file.parse_json()?;
    for (index, waiver) in waivers.iter().enumerate() {
        validate_waiver(waiver, &waivers[..index])
            .map_err(|problem| file.build_error(format_args!("waiver {}: {problem}", index + 1)))?;
    }
    Ok(waivers)
}

fn validate_waiver(waiver: &Waiver, earlier_waivers: &[Waiver]) -> Result<(), String> {
    if !is_mandatory_gate(&waiver.gate) {
        return Err(format!("`{}` is not one of QG-001 to QG-006", waiver.gate));
    }
    for (field, value) in [("who", &waiver.who), ("when", &waiver.when), ("why", &waiver.why)] {
        if value.trim().is_empty() {
            return Err(format!("`{field}` is blank"));
        }
    }
    if earlier_waivers.iter().any(|earlier| earlier.gate == waiver.gate) {
        return Err(format!("{} is waived twice", waiver.gate));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn build_waiver(gate: &str, why: &str) -> Value {
        json!({"gate": gate, "who": "Release team", "when": "2027-01-02", "why": why})
    }

    #[rstest::rstest]
    #[case(json!([build_waiver("QG-007", "late")]), "`QG-007` is not one of")]
    #[case(json!([build_waiver("QG-001\nQualified.", "late")]), r"`QG-001\nQualified.` is not one of")]
    #[case(json!([build_waiver("QG-006", " ")]), "waiver 1: `why` is blank")]
    #[case(json!([build_waiver("QG-006", "a"), build_waiver("QG-006", "b")]), "waiver 2: QG-006 is waived twice")]
    #[case(json!([{"gate": "QG-006", "who": "Release team", "why": "late"}]), "missing field `when`")]
    fn rejects_an_invalid_waiver(#[case] waivers: Value, #[case] expected_message: &str) {
        let file = InputFile { path: "waivers.json".into(), content: format!("\u{feff}{waivers}").into() };

        let message = parse_waivers(&file).unwrap_err().to_string();

        assert!(message.contains(expected_message), "{message}");
    }
}
