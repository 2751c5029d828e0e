//! Times as people type them: `2027-01-02`, `2027-01-02T10:00`, `30d`.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

/// The start of the day or the instant that `text` names.
pub fn start(text: &str) -> Result<Timestamp, String> {
    parse(text, Timestamp::now(), &TimeZone::system(), false)
}

/// Like [`start`], but a date means all of that day.
pub fn end(text: &str) -> Result<Timestamp, String> {
    parse(text, Timestamp::now(), &TimeZone::system(), true)
}

pub fn duration(text: &str) -> Result<SignedDuration, String> {
    SignedDuration::try_from(sigilo_core::parse_duration(text)?).map_err(|error| error.to_string())
}

pub fn before(now: Timestamp, duration: SignedDuration) -> Timestamp {
    now.saturating_sub(duration).unwrap_or(Timestamp::MIN)
}

fn parse(
    text: &str,
    now: Timestamp,
    zone: &TimeZone,
    to_end_of_day: bool,
) -> Result<Timestamp, String> {
    let text = text.trim();
    if let Ok(duration) = duration(text) {
        return Ok(before(now, duration));
    }
    let local = match text.parse::<Date>() {
        Ok(date) if !text.contains(['T', 't', ' ']) && to_end_of_day => {
            date.tomorrow().map(DateTime::from)
        }
        _ => text.parse(),
    };
    text.parse().or_else(|_| zone.to_timestamp(local?)).map_err(|_| {
        let order =
            if text.contains('/') { "day and month could be in either order; " } else { "" };
        format!(
            "{order}write a date like 2027-01-31, a time like 2027-01-31T14:00 or an age like 30d"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_local_and_an_end_takes_in_its_whole_day() {
        let (now, zone) =
            ("2027-01-31T12:00:00Z".parse().unwrap(), TimeZone::fixed(jiff::tz::offset(-3)));
        let read = |text, is_end| parse(text, now, &zone, is_end).map(|time| time.to_string());
        assert_eq!(read("30d", false).unwrap(), "2027-01-01T12:00:00Z");
        assert_eq!(read("2027-01-02", false).unwrap(), "2027-01-02T03:00:00Z");
        assert_eq!(read("2027-01-02", true).unwrap(), "2027-01-03T03:00:00Z");
        assert_eq!(read("2027-01-02 10:00", true).unwrap(), "2027-01-02T13:00:00Z");
        assert_eq!(read("2027-01-02T10:00+01:00", true).unwrap(), "2027-01-02T09:00:00Z");
        assert!(read("02/01/2027", false).unwrap_err().contains("either order"));
    }
}
