//! Project trust, and the extensions, skills, prompt templates, themes and context files that Pi finds.

mod discovery;
mod themes;
mod trust;
