use std::collections::{HashMap, HashSet};
use std::ops::Range;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput};

use super::{Fault, Member, Node, Value};

const DEEPEST: usize = 64;
/// How much anchors and aliases may copy, in bytes, where a node counts as [`NODE_SIZE`].
const MOST_COPIED: usize = 32 << 20;
const NODE_SIZE: usize = 64;

pub(super) fn parse(text: &str) -> Result<Node, Fault> {
    let mut reader = Reader {
        text,
        parser: Parser::new_from_str(text),
        offsets: text.char_indices().map(|(at, _)| at).collect(),
        anchors: HashMap::new(),
        copied: 0,
    };
    let mut root = Node::default();
    loop {
        match reader.event()? {
            (Event::StreamEnd, _) => return Ok(root),
            (Event::DocumentStart(_), span) => match reader.node(0)?.ok() {
                Some(node) if root.is_null() => root = node,
                Some(node) if !node.is_null() => {
                    return Err((span.start, "a second document starts here".into()));
                }
                _ => {}
            },
            _ => {}
        }
    }
}

struct Reader<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    /// The parser counts characters, and this turns them into bytes.
    offsets: Vec<usize>,
    anchors: HashMap<usize, Node>,
    copied: usize,
}

impl<'a> Reader<'a> {
    fn event(&mut self) -> Result<(Event<'a>, Range<usize>), Fault> {
        match self.parser.next() {
            Some(Ok((event, span))) => {
                Ok((event, self.offset(&span.start)..self.offset(&span.end)))
            }
            Some(Err(error)) => Err((self.offset(error.marker()), error.info().into())),
            None => Err((self.text.len(), "it ends too soon".into())),
        }
    }

    fn offset(&self, marker: &Marker) -> usize {
        self.offsets.get(marker.index()).copied().unwrap_or(self.text.len())
    }

    /// The next node, or else where the enclosing list or map closes.
    fn node(&mut self, depth: usize) -> Result<Result<Node, usize>, Fault> {
        let (event, span) = self.event()?;
        if depth > DEEPEST {
            return Err((span.start, format!("nested over {DEEPEST} deep")));
        }
        let (mut node, anchor) = match event {
            Event::Scalar(text, style, anchor, _) => (self.scalar(&text, style, span), anchor),
            Event::SequenceStart(anchor, _) => {
                let (items, span) = self.children(span.start, depth)?;
                (Node::new(span, Value::List(items)), anchor)
            }
            Event::MappingStart(anchor, _) => {
                let (items, span) = self.children(span.start, depth)?;
                (Node::new(span, Value::Map(members(items))), anchor)
            }
            Event::Alias(anchor) => {
                let node = self.anchors.get(&anchor).cloned();
                let mut node =
                    node.ok_or((span.start, "an alias is inside its own anchor".into()))?;
                node.span = span;
                self.share(&mut node, depth)?;
                (node, 0)
            }
            _ => return Ok(Err(span.start)),
        };
        if anchor != 0 {
            self.share(&mut node, depth)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(Ok(node))
    }

    fn children(&mut self, start: usize, depth: usize) -> Result<(Vec<Node>, Range<usize>), Fault> {
        let mut items = Vec::new();
        let close = loop {
            match self.node(depth + 1)? {
                Ok(node) => items.push(node),
                Err(close) => break close,
            }
        };
        let end = match self.text[close..].starts_with([']', '}']) {
            true => close + 1,
            false => items.last().map_or(start, |last| last.span.end),
        };
        Ok((items, start..end.max(start)))
    }

    fn scalar(&self, text: &str, style: ScalarStyle, mut span: Range<usize>) -> Node {
        if matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted) {
            span.end = span.start + quoted_length(&self.text[span.start..]);
        }
        let is_null =
            style == ScalarStyle::Plain && matches!(text, "" | "~" | "null" | "Null" | "NULL");
        let value = if is_null { Value::Null } else { Value::Text(text.into()) };
        Node { span, value, is_fixed: matches!(style, ScalarStyle::Literal | ScalarStyle::Folded) }
    }

    fn share(&mut self, node: &mut Node, depth: usize) -> Result<(), Fault> {
        node.is_fixed = true;
        self.copied += NODE_SIZE + node.text().map_or(0, str::len);
        if self.copied > MOST_COPIED || depth > DEEPEST {
            return Err((node.span.start, "its aliases expand too far".into()));
        }
        match &mut node.value {
            Value::List(items) => items.iter_mut().try_for_each(|item| self.share(item, depth + 1)),
            Value::Map(members) => members.iter_mut().try_for_each(|member| {
                self.copied += member.key.len();
                self.share(&mut member.node, depth + 1)
            }),
            _ => Ok(()),
        }
    }
}

/// The parser's span runs on over the blanks and comment after the closing quote.
fn quoted_length(text: &str) -> usize {
    let (bytes, mut at) = (text.as_bytes(), 1);
    while at < bytes.len() {
        match (bytes[0], bytes[at], bytes.get(at + 1)) {
            (b'"', b'\\', _) | (b'\'', b'\'', Some(b'\'')) => at += 2,
            (quote, byte, _) if quote == byte => return at + 1,
            _ => at += 1,
        }
    }
    text.len()
}

/// Pairs keys with values, and takes in what `<<` merges.
fn members(items: Vec<Node>) -> Vec<Member> {
    let (mut own, mut merged, mut items) = (Vec::new(), Vec::new(), items.into_iter());
    while let (Some(key), Some(node)) = (items.next(), items.next()) {
        match key.text().unwrap_or_default() {
            "<<" => {
                merged.extend(node.items().iter().chain([&node]).flat_map(Node::members).cloned())
            }
            name => own.push(Member { key: name.into(), key_span: key.span.clone(), node }),
        }
    }
    let mut seen: HashSet<_> = own.iter().map(|member| member.key.clone()).collect();
    own.extend(merged.into_iter().filter(|member| seen.insert(member.key.clone())));
    own
}
