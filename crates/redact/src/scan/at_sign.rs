//! What an `@` marks: an e-mail address, or the end of a URL's credentials.

use std::ops::Range;

use super::Pass;
use super::span::Basis;
use crate::rules::likeness::words_of;
use crate::rules::spec::Detector;
use crate::syntax::bytes::{Around, count_digits, is_alnum, is_backslash, is_digit};
use crate::syntax::letters::{letter_at, letter_before};
use crate::syntax::set::set;

const MAX_LOCAL_PART: usize = 64;
const MAX_DOMAIN: usize = 255;
const MAX_CREDENTIALS: usize = 512;

/// Endings of files and systemd units, as in `logo@2x.png` and `getty@tty1.service`.
const NOT_DOMAINS: [&[u8]; 20] = [
    b"png", b"jpg", b"jpeg", b"gif", b"svg", b"webp", b"js", b"css", b"json", b"tgz", b"gz",
    b"log", b"txt", b"service", b"socket", b"timer", b"slice", b"scope", b"target", b"mount",
];

/// SSH names its algorithms like addresses.
const SSH_DOMAINS: [&[u8]; 2] = [b"openssh.com", b"libssh.org"];

impl Pass<'_> {
    pub(super) fn at_sign(&mut self, at: usize) {
        match self.credentials(at) {
            Some(password) => {
                if let Some(rule) =
                    self.rules.detector(Detector::UrlPassword).filter(|_| !password.is_empty())
                {
                    self.found_keyed(rule, password);
                }
            }
            None => {
                if let Some((rule, range)) =
                    self.rules.detector(Detector::Email).zip(email(self.text, at))
                {
                    self.found(rule, range, Basis::Punctuated);
                }
            }
        }
    }

    /// If this `@` ends a URL's credentials, the secret in them, which may be empty.
    fn credentials(&mut self, at: usize) -> Option<Range<usize>> {
        let text = self.text;
        // A password may hold an `@`, so what an earlier one learned of this word still holds.
        let known = std::mem::replace(&mut self.state.done.url, at);
        let start = text.skip_back_long(
            at,
            MAX_CREDENTIALS.min(at - known.min(at)),
            set!(|byte| (byte > b' ')
                & (byte != b'"')
                & (byte != b'\\')
                & (byte != b'<')
                & (byte != b'>')),
        );
        let word = &text[start..at];
        if start == known && self.state.done.password_end == known && known > 0 {
            let is_same_password = !word.iter().any(|byte| matches!(byte, b'?' | b',' | b';'))
                && !word.windows(2).any(|pair| pair == b"//");
            if is_same_password && !(word.has_any(b".") && word.has_any(b"/")) {
                self.state.done.password_end = at;
                return Some(known - 1..at);
            }
        }
        let has_colon = text.back_to_any(at, word.len(), b":") > start;
        let scheme_end = has_colon
            .then(|| memchr::memrchr_iter(b':', word).find(|&colon| word.has(colon, b"://")))
            .flatten();
        let user = match scheme_end {
            Some(scheme_end) => start + scheme_end + 3,
            // Go's MySQL driver has no scheme.
            None if text.has(at, b"@tcp(") || text.has(at, b"@unix(") => {
                start + word.iter().position(|&byte| byte == b'=').map_or(0, |sign| sign + 1)
            }
            None => return None,
        };
        let user_end = text.until(at).skip(user, |byte| !matches!(byte, b':' | b'/' | b'?' | b'#'));
        if user_end == at {
            // A login may itself hold an `@`, as in `ana@firm.example:password@host`, so the next one reads it again.
            let goes_on = text.at(text.until(at + MAX_DOMAIN).skip(at + 1, is_domain_byte)) == b':';
            if goes_on && !text[user..at].has_any(b"@") {
                self.state.done.url = known;
            }
            // A name alone is a login, unless it is a token or an address.
            let is_address = goes_on && text[user..at].has_any(b".");
            return (!is_address).then_some(if is_token(&text[user..at]) {
                user..at
            } else {
                at..at
            });
        }
        let port_end = text.skip(user_end + 1, is_digit);
        let is_port = port_end > user_end + 1
            && port_end <= user_end + 6
            && matches!(text.at(port_end), b'/' | b'?');
        // As in `ssh://git@host:team/project@v2`.
        let is_path = text[user..user_end].has_any(b"@") && text[user_end..at].has_any(b"/");
        if text[user_end] != b':' || is_port || is_path {
            return None;
        }
        self.state.done.password_end = at;
        Some(user_end + 1..at)
    }
}

/// Long, and not made of words as `InventoryClusterSystem` is.
fn is_token(login: &[u8]) -> bool {
    let words = &login[..login.skip_back(login.len(), 4, is_digit)];
    login.len() >= 20 && (count_digits(words) > 1 || words_of(words).count() * 4 > words.len())
}

fn email(text: &[u8], at: usize) -> Option<Range<usize>> {
    let near = text.until(at + MAX_DOMAIN);
    let mut end = near.skip_long(at + 1, set!(is_domain_byte));
    while end - at < MAX_DOMAIN
        && let Some(letter) = letter_at(text, end)
    {
        end = near.skip_long(end + letter.width, set!(is_domain_byte));
    }
    // The domain ends with the last label that is all letters: "ana@example.com.Depois", "ana@example.com-2".
    let mut labels = text[at + 1..end].rsplit(|&byte| byte == b'.');
    let ending = loop {
        let label = labels.next()?;
        let letters = label.skip(0, |byte| byte.is_ascii_alphabetic());
        if letters >= 2 && !is_alnum(label.at(letters)) {
            end -= label.len() - letters;
            break &label[..letters];
        }
        end = end.saturating_sub(label.len() + 1);
    };
    let domain = &text[at + 1..end];
    let is_git_remote = text.has_before(at, b"git") && text.at(end) == b':';
    let is_version = is_digit(domain[0])
        && domain.iter().take(4).any(|&byte| byte == b'.')
        && is_digit(domain.at(domain.skip(0, is_digit) + 1));
    if labels.next().is_none()
        || NOT_DOMAINS.contains(&ending)
        || SSH_DOMAINS.contains(&domain)
        || is_git_remote
        || is_version
    {
        return None;
    }
    let start = local_part_start(text, at);
    (start < at && &text[start..at] != b"root" && !is_message_id(text, start)).then_some(start..end)
}

/// Mail servers log `msgid=<…@…>` and `Message-ID: <…@…>`.
fn is_message_id(text: &[u8], start: usize) -> bool {
    text.back(start, 1) == b'<' && {
        let end = text.skip_back(start - 1, 2, |byte| matches!(byte, b'=' | b':' | b' '));
        let key = &text[text.skip_back(end, 10, is_domain_byte)..end];
        key.eq_ignore_ascii_case(b"msgid") || key.eq_ignore_ascii_case(b"message-id")
    }
}

fn local_part_start(text: &[u8], at: usize) -> usize {
    let mut start = text.skip_back_long(at, MAX_LOCAL_PART, set!(is_local_byte));
    while at - start < MAX_LOCAL_PART {
        start -= match text.back(start, 1) {
            byte if is_local_byte(byte) => 1,
            // O'Neil and D'Ávila.
            b'\'' if matches!(text.back(start, 2) | 0x20, b'o' | b'd') => 1,
            0x80.. if let Some(letter) = letter_before(text, start) => letter.width,
            _ => break,
        };
    }
    // The tail of an escape is not part of the address.
    let escape = match (text.back(start, 1), &text[start..at]) {
        (b'%', [a, b, _, ..]) if a.is_ascii_hexdigit() && b.is_ascii_hexdigit() => 2,
        (b'[' | b';', [b'0'..=b'9' | b'm', ..]) if ends_colour_code(text, start) => {
            text.skip(start, is_digit) + 1 - start
        }
        (byte, [b'u', b'0'..=b'9', _, _, _, _, ..]) if is_backslash(byte) => 5,
        _ => 0,
    };
    text.until(at).skip(start + escape, |byte| matches!(byte, b'.' | b'-' | b'+'))
}

/// Whether the last parameter of a colour code, raw or escaped, starts at `start`.
fn ends_colour_code(text: &[u8], start: usize) -> bool {
    let parameters = text.skip_back(start, 24, |byte| is_digit(byte) || byte == b';');
    let introducers: [&[u8]; 6] = [b"\x1B[", b"1b[", b"1B[", b"1b}[", b"033[", b"\\e["];
    text.at(text.skip(start, is_digit)) == b'm'
        && introducers.iter().any(|introducer| text.has_before(parameters, introducer))
}

const fn is_local_byte(byte: u8) -> bool {
    is_domain_byte(byte) || matches!(byte, b'_' | b'+')
}

const fn is_domain_byte(byte: u8) -> bool {
    is_alnum(byte) | (byte == b'.') | (byte == b'-')
}
