//! The static page of `report`, and how to recognise the files of an earlier one.

use pi_conformance_runner::owned_files::OutputKind;
use serde::Deserialize;
use serde::de::IgnoredAny;

const DATA_ELEMENT: &str = r#"<script id="data" type="application/json">"#;

pub const PAGE_FILE: OutputKind = OutputKind {
    description: "a compatibility matrix",
    matches_content: |html| html.contains("<title>Pi compatibility matrix</title>") && html.contains(DATA_ELEMENT),
};

pub const DATA_FILE: OutputKind = OutputKind {
    description: "the data of a compatibility matrix",
    matches_content: |json| serde_json::from_str::<MatrixSignature>(json).is_ok(),
};

/// The fields that every version of `report.json` has.
#[derive(Deserialize)]
#[expect(dead_code, reason = "only their presence is checked")]
struct MatrixSignature {
    releases: IgnoredAny,
    contracts: IgnoredAny,
    findings: IgnoredAny,
}

pub fn render_page(matrix_json: &str) -> String {
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        // JSON has `<` only inside strings, and without it no text can close the element that holds the data.
        data = matrix_json.replace('<', "\\u003c"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn snapshot_text_cannot_close_the_script_element() {
        let text = "</script><!--<script>";
        let page = render_page(&serde_json::to_string(text).unwrap());
        let data = page.split_once(DATA_ELEMENT).unwrap().1.split_once('<').unwrap().0;
        assert_eq!(serde_json::from_str::<String>(data).unwrap(), text);
    }
}
