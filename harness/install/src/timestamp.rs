//! The RFC 3339 publish times in registry metadata.

use std::time::{Duration, SystemTime};

/// Accepts `Z` or a numeric UTC offset, which some mirrors send.
pub(crate) fn parse_timestamp(text: &str) -> Option<SystemTime> {
    let (date, time) = text.split_once('T')?;
    let Some((local_time, offset)) = time.split_once(['+', '-']) else {
        return humantime::parse_rfc3339(text).ok();
    };
    let local = humantime::parse_rfc3339(&format!("{date}T{local_time}Z")).ok()?;
    let hours_and_minutes: u16 = offset.replace(':', "").parse().ok()?;
    let offset = Duration::from_mins(u64::from(hours_and_minutes / 100 * 60 + hours_and_minutes % 100));
    if time.contains('+') { local.checked_sub(offset) } else { local.checked_add(offset) }
}

/// Formats `time` in UTC without trailing zeros in the fraction, as the ledger stores it.
pub(crate) fn format_timestamp(time: SystemTime) -> String {
    let text = humantime::format_rfc3339_nanos(time).to_string();
    format!("{}Z", text.trim_end_matches(['Z', '0']).trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("2020-01-01T00:00:00.000Z", Some("2020-01-01T00:00:00Z"))]
    #[case("2020-01-01T10:20:30.120Z", Some("2020-01-01T10:20:30.12Z"))]
    #[case("2020-01-01T05:30:00+05:30", Some("2020-01-01T00:00:00Z"))]
    #[case("2020-01-01T23:00:00.5-0200", Some("2020-01-02T01:00:00.5Z"))]
    #[case("yesterday", None)]
    fn normalizes_to_utc(#[case] text: &str, #[case] expected: Option<&str>) {
        assert_eq!(parse_timestamp(text).map(format_timestamp).as_deref(), expected);
    }
}
