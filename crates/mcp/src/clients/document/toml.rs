use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Fault, Member, Node, Value};

pub(super) fn parse(text: &str) -> Result<Node, Fault> {
    // The error's own `Display` would quote the line.
    let root = DeTable::parse(text)
        .map_err(|error| (error.span().map_or(0, |span| span.start), error.message().into()))?;
    Ok(Node::new(root.span(), table(text, root.get_ref())))
}

fn table(text: &str, table: &DeTable<'_>) -> Value {
    let members = table.iter().map(|(key, value)| Member {
        key: key.get_ref().to_string(),
        key_span: key.span(),
        node: node(text, value),
    });
    let mut members: Vec<_> = members.collect();
    members.sort_by_key(|member| member.key_span.start);
    Value::Map(members)
}

fn node(text: &str, spanned: &Spanned<DeValue<'_>>) -> Node {
    let value = match spanned.get_ref() {
        DeValue::String(string) => Value::Text(string.to_string()),
        DeValue::Array(items) => Value::List(items.iter().map(|item| node(text, item)).collect()),
        DeValue::Table(members) => table(text, members),
        _ => Value::Text(text[spanned.span()].into()),
    };
    Node::new(spanned.span(), value)
}
