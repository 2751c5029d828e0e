//! Server-sent events, read and written without I/O.

use std::time::Duration;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Event {
    /// Empty unless the server named it.
    pub kind: Vec<u8>,
    pub data: Vec<u8>,
    pub mark: Mark,
}

/// Where and when a broken stream can be taken up again.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mark {
    pub id: Option<Vec<u8>>,
    pub retry: Option<Duration>,
}

#[derive(Debug, PartialEq)]
pub struct TooLarge;

#[derive(Debug, Default)]
pub struct Decoder {
    limit: usize,
    line: Vec<u8>,
    event: Event,
    follows_return: bool,
    has_begun: bool,
}

impl Event {
    pub fn is_message(&self) -> bool {
        matches!(&self.kind[..], b"" | b"message")
    }
}

impl Decoder {
    /// `limit` is the most bytes that one event may take.
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    /// Returns the events that `chunk` completes.
    pub fn feed(&mut self, mut chunk: &[u8]) -> Result<Vec<Event>, TooLarge> {
        let mut events = Vec::new();
        while let Some((&first, rest)) = chunk.split_first() {
            if std::mem::take(&mut self.follows_return) && first == b'\n' {
                chunk = rest;
                continue;
            }
            let end = memchr::memchr2(b'\r', b'\n', chunk);
            let text = &chunk[..end.unwrap_or(chunk.len())];
            if self.event.data.len() + self.line.len() + text.len() > self.limit {
                return Err(TooLarge);
            }
            self.line.extend_from_slice(text);
            let Some(end) = end else { break };
            self.follows_return = chunk[end] == b'\r';
            chunk = &chunk[end + 1..];
            events.extend(self.end_line());
        }
        Ok(events)
    }

    fn end_line(&mut self) -> Option<Event> {
        let line = std::mem::take(&mut self.line);
        let line = match std::mem::replace(&mut self.has_begun, true) {
            false => line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line),
            true => &line,
        };
        if line.is_empty() {
            let mut event = std::mem::take(&mut self.event);
            let has_data = event.data.pop().is_some();
            return (has_data || event.mark != Mark::default()).then_some(event);
        }
        let (field, value) = line.split_at(memchr::memchr(b':', line).unwrap_or(line.len()));
        let value = value.strip_prefix(b": ").or(value.strip_prefix(b":")).unwrap_or(value);
        match field {
            b"event" => self.event.kind = value.to_vec(),
            b"data" => {
                self.event.data.extend_from_slice(value);
                self.event.data.push(b'\n');
            }
            b"id" if !value.contains(&0) => self.event.mark.id = Some(value.to_vec()),
            b"retry" => {
                let milliseconds = str::from_utf8(value).ok().and_then(|text| text.parse().ok());
                self.event.mark.retry = milliseconds.map(Duration::from_millis);
            }
            _ => {}
        }
        None
    }
}

/// One event. With empty `data` it only moves the client's mark.
pub fn encode(data: &[u8], mark: &Mark) -> Vec<u8> {
    let mut out = Vec::with_capacity(data.len() + 64);
    let mut field = |name: &str, value: &[u8]| {
        for part in [name.as_bytes(), b": ", value, b"\n"] {
            out.extend_from_slice(part);
        }
    };
    if !data.is_empty() {
        field("event", b"message");
    }
    if let Some(id) = &mark.id {
        field("id", id);
    }
    if let Some(retry) = mark.retry {
        field("retry", retry.as_millis().to_string().as_bytes());
    }
    for line in data.split(|byte| matches!(byte, b'\r' | b'\n')) {
        field("data", line);
    }
    out.push(b'\n');
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_was_written_however_it_is_cut_and_lines_end() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..500 {
            let events: Vec<_> = (0..random.usize(1..5))
                .map(|_| {
                    let data: Vec<_> =
                        (0..random.usize(..30)).map(|_| b" :\nad\xff"[random.usize(..6)]).collect();
                    let mark = Mark {
                        id: random.bool().then(|| random.u8(..).to_string().into_bytes()),
                        retry: random.bool().then(|| Duration::from_millis(random.u64(..9000))),
                    };
                    (data, mark)
                })
                .collect();
            let ending = ["\n", "\r", "\r\n"][random.usize(..3)].as_bytes();
            let mut stream = if random.bool() { "\u{feff}".into() } else { Vec::new() };
            for (data, mark) in &events {
                let written = [encode(data, mark), b": still here\n\n".to_vec()].concat();
                stream
                    .extend(written.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(ending));
            }
            let mut decoder = Decoder::new(100);
            let read: Vec<_> = (stream.chunks(random.usize(1..20)))
                .flat_map(|chunk| decoder.feed(chunk).unwrap())
                .map(|event| (event.data, event.mark))
                .collect();
            assert_eq!(read, events);
        }
    }

    #[test]
    fn refuses_an_event_over_the_limit_before_it_ends() {
        assert_eq!(Decoder::new(20).feed(&[b'x'; 21]), Err(TooLarge));
        assert_eq!(Decoder::new(20).feed(&b"data: 12345\n".repeat(3)), Err(TooLarge));
    }
}
