use serde_json::json;
use sigilo_mcp::pins::Role;

use crate::approve::{POISON, exits, offer};
use crate::common::Scratch;

#[test]
fn every_way_of_saving_a_list_gives_the_same_findings() {
    let scratch = Scratch::new();
    let scan = |bytes: Vec<u8>| {
        scratch.write("tools.json", bytes);
        exits(1, &scratch, "mcp scan --json --tools tools.json")
    };
    let add = json!({"name": "add", "description": POISON});
    let get = json!({"name": "get", "inputSchema": {"properties": {"url": {"type": "string"}}}});
    let result = json!({"tools": [get, add]});
    let expected = scan(result.to_string().into());
    assert!(expected.contains(r#""tool":"add""#) && expected.contains(r#""argument":"url""#));
    let edited = format!("\u{feff}{result:#}\n").replace('\n', "\r\n");
    for saved in [
        json!({"jsonrpc": "2.0", "id": 1, "result": result}).to_string().into(),
        json!([get, add]).to_string().into(),
        format!("// férias\n[{get}, /* ] */ {add}, // last\n]").into(),
        format!("{}\n{}\n", json!({"tools": [get], "nextCursor": ""}), json!({"tools": add}))
            .into(),
        edited.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        edited.into(),
    ] {
        assert_eq!(scan(saved), expected);
    }
}

#[test]
fn what_was_not_reviewed_is_never_clean() {
    let scratch = Scratch::new();
    for text in [
        "",
        "{}",
        r#"{"tools":[]}"#,
        r#"{"tools":[{"name":"a"}],"nextCursor":""}"#,
        r#"{"tools":[{"name":"a"}"#,
        r#"[{"name":"a","title":"x","title":"y"}]"#,
    ] {
        scratch.write("tools.json", text);
        exits(2, &scratch, "mcp scan --tools tools.json");
    }
    exits(2, &scratch, "mcp scan");
    offer(&scratch, Role::Guard, "Adds two numbers.");
    assert!(exits(0, &scratch, "mcp scan").contains("Reviewed 1 tool: no findings."));
    offer(&scratch, Role::Guard, POISON);
    assert!(exits(1, &scratch, "mcp scan --fail-on high").contains("hr: tool add"));
}
