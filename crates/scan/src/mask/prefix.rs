//! What `docker compose logs`, `kubectl logs --prefix`, `grep` and syslog put before another program's line.

use super::envelope::{Around, Envelope, number};

/// Tells apart the sources that prefixes name, leaving out what changes from line to line: times and line numbers.
pub(super) fn source(prefix: &[u8]) -> u64 {
    let words = prefix.split(|byte| b" \t:|<>".contains(byte));
    let is_name = |word: &&[u8]| {
        let is_address = word.iter().filter(|&&byte| byte == b'.').count() == 3;
        is_address || word.iter().any(|byte| byte.is_ascii_alphabetic() && !b"TZ".contains(byte))
    };
    words.filter(is_name).fold(0, |source, word| number((source, word)))
}

/// Whether `head` is the output of `docker compose logs` or `kubectl logs --prefix`. A table may have rows that look
/// the same, but its header comes first.
pub(super) fn is_tagged(head: &[u8]) -> bool {
    let has_bar = |line: &[u8]| line.contains(&b'|');
    let mut lines = head.split(|&byte| byte == b'\n').take(8);
    head.starts_with(b"Attaching to ")
        || lines.clone().any(|line| pod_tag(line).is_some())
        || lines
            .find(|line| has_bar(line))
            .is_some_and(|line| service_tag(line).is_some_and(|end| !has_bar(&line[end..])))
}

/// A line with the name of its container before it, and with `--timestamps` the time.
pub(super) fn tagged(line: &[u8]) -> Option<Envelope<'_>> {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let tag = service_tag(line).or_else(|| pod_tag(line))?;
    let word = line[tag..].split(|&byte| byte == b' ').next()?;
    // Docker's and Kubernetes's have nine decimals, unlike most that a program writes itself.
    let has_time = word.len() >= 30 && word.len() < line.len() - tag && is_timestamp(word);
    let start = if has_time { tag + word.len() + 1 } else { tag };
    Some(Envelope {
        writer: number(line[..tag].split(|&byte| byte == b' ').next()),
        place: start..line.len(),
        implies_line_end: true,
        around: Around::Prefix(tag),
        ..Envelope::none(&line[start..])
    })
}

/// In RFC 3339's form, which has room for nothing else.
pub(super) fn is_timestamp(word: &[u8]) -> bool {
    word.get(10) == Some(&b'T')
        && str::from_utf8(word).is_ok_and(|time| time.parse::<jiff::Timestamp>().is_ok())
        && !word.contains(&b'[')
}

/// The length of `web-1  | `, in colour or not.
fn service_tag(line: &[u8]) -> Option<usize> {
    let rest = past_colour(line);
    let is_name_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte);
    let (name, rest) = rest.split_at(rest.iter().take_while(is_name_byte).count());
    let replica = name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let is_service = replica > 0
        && name[0].is_ascii_alphabetic()
        && matches!(name[..name.len() - replica].last(), Some(b'-' | b'_'))
        && rest.starts_with(b" ");
    let rest = past_colour(rest.trim_ascii_start().strip_prefix(b"|")?);
    let rest = past_colour(rest.strip_prefix(b" ")?);
    is_service.then_some(line.len() - rest.len())
}

/// The length of `[pod/web-7d4b/app] `.
fn pod_tag(line: &[u8]) -> Option<usize> {
    let end = memchr::memchr(b' ', line).filter(|_| line.starts_with(b"[pod/"))?;
    line[..end].ends_with(b"]").then_some(end + 1)
}

fn past_colour(text: &[u8]) -> &[u8] {
    let Some(code) = text.strip_prefix(b"\x1B[") else { return text };
    let length = code.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b';').count();
    code[length..].strip_prefix(b"m").unwrap_or(text)
}
