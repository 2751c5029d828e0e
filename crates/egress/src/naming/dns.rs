//! The question and the answers of a DNS message.

use std::net::IpAddr;
use std::time::Duration;

use simple_dns::rdata::{RData, SVCB, SVCParam};
use simple_dns::{Name, Packet, ResourceRecord};

use crate::link::word;

pub(crate) const PORT: u16 = 53;
const HEADER: usize = 12;
const TYPE_AND_CLASS: usize = 4;
/// The type of the record that holds a query's options.
const OPT: u8 = 41;
/// That record, with a cookie and a client subnet at their longest.
const LONGEST_OPT: usize = 11 + MOST_OPTION_BYTES;
const MOST_OPTION_BYTES: usize = 44 + 24;
const PADDING: u16 = 12;
const LONGEST_CHAIN: usize = 16;

/// Names are as they were sent: not yet masked.
pub(crate) struct Message<'a> {
    pub id: u16,
    pub is_response: bool,
    pub wants_recursion: bool,
    pub question: Vec<u8>,
    bytes: &'a [u8],
    /// What follows the question's name.
    rest: &'a [u8],
}

/// What a response says about the name that was asked for.
#[derive(Default)]
pub(crate) struct Answer {
    pub aliases: Vec<Vec<u8>>,
    pub addresses: Vec<(IpAddr, Duration)>,
    /// These are all of the name's addresses in their family: not hints, nor part of a cut message.
    pub is_exhaustive: bool,
}

impl<'a> Message<'a> {
    /// The question is read here because the library refuses a whole message over one record type
    /// that it does not know, and a name that carries data out could hide behind that.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (id, flags, questions) = (word(bytes, 0)?, word(bytes, 2)?, word(bytes, 4)?);
        if questions != 1 {
            return None;
        }
        let (mut question, mut rest) = (Vec::with_capacity(64), bytes.get(HEADER..)?);
        while let (&length @ 1.., after) = rest.split_first()? {
            if length > 63 || question.len() > 255 {
                return None;
            }
            let (label, after) = after.split_at_checked(length.into())?;
            question.extend_from_slice(label);
            question.push(b'.');
            rest = after;
        }
        question.pop();
        let wants_recursion = flags & 0x0100 != 0;
        Some(Self {
            id,
            is_response: is_response(bytes),
            wants_recursion,
            question,
            bytes,
            rest: &rest[1..],
        })
    }

    /// What follows the question.
    pub fn extra(&self) -> &'a [u8] {
        self.rest.get(TYPE_AND_CLASS..).unwrap_or_default()
    }

    /// Whether it is a query that holds more than a question and the options that resolvers add, so that it could take
    /// data out. `sent` is its length before any clipping.
    pub fn carries_more(&self, sent: usize) -> bool {
        let extra = self.extra();
        match extra {
            _ if self.is_response => false,
            _ if sent > self.bytes.len() => sent - self.bytes.len() + extra.len() > LONGEST_OPT,
            [] => false,
            [0, 0, OPT, _, _, _, _, _, _, _, _, options @ ..] => !are_usual_options(options),
            _ => true,
        }
    }

    /// Records about names that the question does not lead to are left out.
    pub fn answer(&self) -> Answer {
        if let Ok(packet) = Packet::parse(self.bytes) {
            let is_truncated = self.bytes[2] & 0x02 != 0;
            let has_hints = packet.answers.iter().any(|it| matches!(it.rdata, RData::HTTPS(_)));
            return Answer { is_exhaustive: !is_truncated && !has_hints, ..follow(&packet) };
        }
        // The message is cut short or has an odd record: settle for the answers before that.
        let mut bytes = self.bytes.to_vec();
        bytes[8..HEADER].fill(0);
        let answers = word(&bytes, 6).unwrap_or(0).min(32);
        let readable = (1..=answers).rev().find_map(|count| {
            bytes[6..8].copy_from_slice(&count.to_be_bytes());
            Packet::parse(&bytes).ok().map(|packet| follow(&packet))
        });
        readable.unwrap_or_default()
    }
}

pub(crate) fn is_response(bytes: &[u8]) -> bool {
    bytes.len() >= HEADER && bytes[2] & 0x80 != 0
}

/// Whether they are well formed and short, not counting padding that is all zeros.
fn are_usual_options(mut options: &[u8]) -> bool {
    let mut counted = 0;
    while !options.is_empty() {
        let length = word(options, 2).map(|length| 4 + usize::from(length));
        let Some((option, rest)) = length.and_then(|it| options.split_at_checked(it)) else {
            return false;
        };
        let is_blank =
            word(option, 0) == Some(PADDING) && option[4..].iter().all(|&byte| byte == 0);
        counted += if is_blank { 4 } else { option.len() };
        options = rest;
    }
    counted <= MOST_OPTION_BYTES + 4
}

fn follow(packet: &Packet<'_>) -> Answer {
    let mut answer = Answer::default();
    let mut next = packet.questions.first().map(|question| &question.qname);
    while let Some(name) = next.take().filter(|_| answer.aliases.len() < LONGEST_CHAIN) {
        for record in packet.answers.iter().filter(|record| same_name(&record.name, name)) {
            match &record.rdata {
                RData::CNAME(alias) => next = Some(&alias.0),
                RData::HTTPS(service) if !service.0.target.get_labels().is_empty() => {
                    add_addresses(record, &mut answer.addresses);
                    next = Some(&service.0.target).filter(|target| !same_name(target, name));
                }
                _ => add_addresses(record, &mut answer.addresses),
            }
        }
        answer.aliases.extend(next.map(|alias| alias.as_bytes().collect::<Vec<_>>().join(&b'.')));
    }
    answer
}

fn add_addresses(record: &ResourceRecord<'_>, addresses: &mut Vec<(IpAddr, Duration)>) {
    let mut add = |address| addresses.push((address, Duration::from_secs(record.ttl.into())));
    match &record.rdata {
        RData::A(v4) => add(IpAddr::V4(v4.address.into())),
        RData::AAAA(v6) => add(IpAddr::V6(v6.address.into())),
        RData::HTTPS(service) => hints(&service.0).into_iter().for_each(add),
        _ => {}
    }
}

/// A client may connect to the address hints of an HTTPS record without asking for A or AAAA.
fn hints(service: &SVCB<'_>) -> Vec<IpAddr> {
    let addresses = |param: &SVCParam<'_>| match param {
        SVCParam::Ipv4Hint(all) => all.iter().map(|&bits| IpAddr::V4(bits.into())).collect(),
        SVCParam::Ipv6Hint(all) => all.iter().map(|&bits| IpAddr::V6(bits.into())).collect(),
        _ => Vec::new(),
    };
    service.iter_params().flat_map(addresses).collect()
}

fn same_name(one: &Name<'_>, other: &Name<'_>) -> bool {
    one.get_labels().len() == other.get_labels().len()
        && one.as_bytes().zip(other.as_bytes()).all(|(one, other)| one.eq_ignore_ascii_case(other))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::synthetic::{dns_query, dns_response, sized};

    fn addresses(response: &[u8]) -> Vec<String> {
        let answer = Message::parse(response).unwrap().answer();
        answer.addresses.iter().map(|(address, _)| address.to_string()).collect()
    }

    #[test]
    fn follows_aliases_in_any_order_and_case_and_nothing_else() {
        let records = [
            ("edge.cdn.example", "192.0.2.1"),
            ("stranger.example", "192.0.2.66"),
            ("API.example", "a.CDN.example"),
            ("a.cdn.example", "edge.cdn.example"),
            ("edge.cdn.example", "2001:db8::1"),
        ];
        let response = dns_response(1, "api.Example", &records);
        assert_eq!(addresses(&response), ["192.0.2.1", "2001:db8::1"]);
        assert_eq!(addresses(&response[..response.len() - 3]), ["192.0.2.1"]);
    }

    #[test]
    fn a_broken_record_of_any_type_spares_the_answers_before_it() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..30_000 {
            let mut response = dns_response(1, "a.example", &[("a.example", "192.0.2.1")]);
            let bytes = [0, 0, 0, 1, 2, 4, 12, 0xc0, random.u8(..)];
            let data: Vec<_> = (0..random.usize(..40)).flat_map(|_| random.choice(bytes)).collect();
            let [high, low] = random.u16(..260).to_be_bytes();
            response[7] += 1;
            response
                .extend([0xc0, 12, high, low, 0, 1, 0, 0, 0, 0].into_iter().chain(sized(&data)));
            assert_eq!(addresses(&response)[0], "192.0.2.1");
        }
    }

    #[test]
    fn an_alias_loop_ends() {
        let records = [("a.example", "b.example"), ("b.example", "a.example")];
        assert!(addresses(&dns_response(1, "a.example", &records)).is_empty());
    }

    #[test]
    fn an_unknown_record_type_does_not_hide_the_question() {
        let mut query = dns_query(1, "data.example");
        let record_type = query.len() - 4;
        query[record_type] = 0xfe;
        assert_eq!(Message::parse(&query).unwrap().question, b"data.example");
    }
}
