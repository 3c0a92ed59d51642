//! Keeps a value from outside the suite on one line of output, so that it cannot imitate another line.

use crate::output::escape_control_characters;

pub fn escape_single_line(text: &str) -> String {
    escape_control_characters(text).replace('\n', "\\n")
}
