//! A PNG of one pixel.

use base64::prelude::*;
use pi_conformance_harness::prelude::*;

pub const RED_PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";

pub fn decode_red_pixel() -> Vec<u8> {
    BASE64_STANDARD.decode(RED_PIXEL).unwrap_or_default()
}

/// Attaches it to a `prompt`, `steer` or `follow_up`.
pub fn with_image(mut command: Value) -> Value {
    command["images"] = json!([{"type": "image", "data": RED_PIXEL, "mimeType": "image/png"}]);
    command
}
