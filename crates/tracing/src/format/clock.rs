//! RFC 3339 timestamps. The calendar is consulted once a second on each thread.

use std::cell::Cell;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::time::{self, FormatTime};

type Stamp = [u8; "2027-01-02T03:04:05.678901Z".len()];

const MICROSECONDS: std::ops::Range<usize> = 20..26;

thread_local! {
    /// A second since the epoch, and a stamp from within it.
    static LAST: Cell<Option<(u64, Stamp)>> = const { Cell::new(None) };
}

pub(super) fn push_now(out: &mut Vec<u8>) {
    let now = since_epoch();
    if let (Some(now), Some((second, mut stamp))) = (now, LAST.get())
        && now.as_secs() == second
    {
        let mut microseconds = now.subsec_micros();
        for digit in stamp[MICROSECONDS].iter_mut().rev() {
            *digit = b'0' + (microseconds % 10) as u8;
            microseconds /= 10;
        }
        return out.extend_from_slice(&stamp);
    }
    push_from_calendar(out, now.map(|now| now.as_secs()));
}

#[cold]
fn push_from_calendar(out: &mut Vec<u8>, second_before: Option<u64>) {
    let mut text = String::new();
    // Writing to a string cannot fail.
    let _ = time::SystemTime.format_time(&mut Writer::new(&mut text));
    out.extend_from_slice(text.as_bytes());
    // That read the clock again, perhaps in the next second.
    let second = since_epoch().map(|now| now.as_secs()).filter(|&s| Some(s) == second_before);
    LAST.set(second.zip(text.as_bytes().try_into().ok()));
}

fn since_epoch() -> Option<Duration> {
    SystemTime::now().duration_since(UNIX_EPOCH).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cached_stamp_lies_between_two_from_the_calendar() {
        for _ in 0..1000 {
            let [mut before, mut cached, mut after] = [const { Vec::new() }; 3];
            push_from_calendar(&mut before, since_epoch().map(|now| now.as_secs()));
            push_now(&mut cached);
            push_from_calendar(&mut after, None);
            assert!(before <= cached && cached <= after, "{:?}", String::from_utf8(cached));
        }
    }

    #[test]
    fn a_stamp_from_another_second_is_not_reused() {
        LAST.set(Some((0, *b"1970-01-01T00:00:00.000000Z")));
        let mut stamp = Vec::new();
        push_now(&mut stamp);
        assert!(stamp.starts_with(b"2"));
    }
}
