use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast, parse_to_ast};

use super::{Fault, Member, Node, Value};

/// Comments and trailing commas are allowed, as editors allow them.
pub(super) fn parse(text: &str) -> Result<Node, Fault> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_extended_string_escapes: false,
        ..ParseOptions::default()
    };
    let parsed = parse_to_ast(text, &CollectOptions::default(), &options)
        .map_err(|error| (error.range().start, error.kind().to_string()))?;
    Ok(parsed.value.map(node).unwrap_or_default())
}

fn node(value: ast::Value<'_>) -> Node {
    let span = value.start()..value.end();
    let member = |property: ast::ObjectProp<'_>| Member {
        key_span: property.name.start()..property.name.end(),
        key: property.name.into_string(),
        node: node(property.value),
    };
    let value = match value {
        ast::Value::StringLit(text) => Value::Text(text.value.into()),
        ast::Value::NumberLit(number) => Value::Text(number.value.into()),
        ast::Value::BooleanLit(flag) => Value::Text(flag.value.to_string()),
        ast::Value::Object(map) => Value::Map(map.properties.into_iter().map(member).collect()),
        ast::Value::Array(list) => Value::List(list.elements.into_iter().map(node).collect()),
        ast::Value::NullKeyword(_) => Value::Null,
    };
    Node::new(span, value)
}
