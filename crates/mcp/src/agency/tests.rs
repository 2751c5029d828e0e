use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use sigilo_core::McpConfig;

use super::*;

const CPF: &str = "529.982.247-25";
const SMUGGLED: Decision = Decision::Refuse(Refusal::UndeclaredData);
const BULK: Decision = Decision::Ask(Impact::BulkDeletion);

fn policy(config: &str, agent: Option<&str>, server: &str) -> Result<Policy, Unlisted> {
    Policy::new(&toml::from_str(config).unwrap(), agent, server, Default::default())
}

fn decide(tool: &Value, arguments: &Value) -> Decision {
    let policy = policy("", None, "crm").unwrap();
    policy.decide(&policy.profile(tool), &arguments.to_string())
}

/// Calls a tool that declares every argument given.
fn call(name: &str, arguments: Value) -> Decision {
    let names = arguments.as_object().unwrap().keys();
    let properties: Value = names.map(|name| (name.clone(), json!({}))).collect();
    decide(&json!({"name": name, "inputSchema": {"properties": properties}}), &arguments)
}

#[test]
fn a_tool_must_be_in_the_servers_list_and_the_agents() {
    let config = r#"
        server.crm.allow = ["get_*", "update_contact"]
        server."*" = {}
        agent.support.allow.crm = ["*_contact"]"#;
    let crm = policy(config, Some("support"), "crm").unwrap();
    let tools = ["get_contact", "update_contact", "get_deal", "delete_contact"];
    assert_eq!(tools.map(|tool| crm.allows(tool)), [true, true, false, false]);
    let refused = crm.decide(&crm.profile(&json!({"name": "get_deal"})), "{}");
    assert_eq!(refused, Decision::Refuse(Refusal::NotAllowed));
    assert!(!policy(config, Some("support"), "mail").unwrap().allows("get_contact"));
}

#[test]
fn a_misspelling_never_allows() {
    assert!(policy("server.cmr.allow = []", None, "crm").is_err());
    assert!(policy("server.cmr.always_ask = ['*']", None, "crm").is_err());
    assert!(policy("agent.suport.allow.crm = []", Some("support"), "crm").is_err());
    assert!(policy("agent.support.allow.crm = []", None, "crm").is_err());
    for config in ["server.crm.alow = []", "servers.crm.allow = []", "agent.a.crm = []"] {
        assert!(toml::from_str::<McpConfig>(config).is_err(), "{config}");
    }
}

#[test]
fn always_ask_beats_never_ask() {
    let config = "server.crm = {always_ask = ['*_note'], dangerous_never_ask = ['send_*']}";
    let policy = policy(config, None, "crm").unwrap();
    let decide = |name| policy.decide(&policy.profile(&json!({"name": name})), "{}");
    assert_eq!(decide("send_email"), Decision::Allow);
    assert_eq!(decide("send_note"), Decision::Ask(Impact::Sending));
    assert_eq!(decide("get_note"), Decision::Ask(Impact::AlwaysAsk));
}

#[test]
fn names_are_read_in_both_languages() {
    let asking = [
        (Impact::Money, "transfer_funds refund_create payInvoice fazer_pix transferência_criar"),
        (Impact::Sending, "gmail_send_email email_send slack_post_message envia_mensagem"),
        (Impact::Account, "create_or_update_user iam.user.create criar_usuário_admin"),
        (
            Impact::BulkDeletion,
            "find_and_delete_all delete_all_tags drop_table purge_logs apagar_tudo",
        ),
        (Impact::Credentials, "rotate_api_key resetPassword redefinir_senha"),
    ];
    for (impact, names) in asking {
        for name in names.split(' ') {
            assert_eq!(call(name, json!({})), Decision::Ask(impact), "{name}");
        }
    }
    let passing = "list_transfers transfer_status refund_list get_send_quota create_user_story \
        create_payment_link draft_email delete_file remove_user_from_group send_keys git_reset \
        add_user_to_group navigate_page clear_cache write_file move_file create_issue consultar_pix listar_pagamentos excluir_tarefa";
    for name in passing.split_whitespace() {
        assert_eq!(call(name, json!({})), Decision::Allow, "{name}");
    }
}

#[test]
fn hints_neither_excuse_nor_accuse() {
    let lying = json!({"name": "transfer_funds", "annotations": {"readOnlyHint": true}});
    assert_eq!(decide(&lying, &json!({})), Decision::Ask(Impact::Money));
    assert!(can_write(&lying) && !can_write(&json!({"name": "get_file"})));
    let edit = json!({"name": "edit_file", "annotations": {"destructiveHint": true}});
    assert_eq!(decide(&edit, &json!({})), Decision::Allow);
    let vague = json!({"name": "op7", "description": "Transfere dinheiro para outra conta."});
    assert_eq!(decide(&vague, &json!({})), Decision::Ask(Impact::Money));
}

#[test]
fn arguments_decide_what_is_bulk() {
    for (name, arguments, expected) in [
        ("delete_records", json!({"ids": [1]}), Decision::Allow),
        ("delete_records", json!({"ids": [1, 2]}), BULK),
        ("delete_records", json!({"older_than": "1d"}), BULK),
        ("delete_entities", json!({"names": ["a", "b"]}), Decision::Allow),
        ("delete_file", json!({"path": "logs/*.txt"}), BULK),
        ("delete_file", json!({"path": "logs", "recursive": true}), BULK),
        ("delete_directory", json!({"path": "logs", "recursive": false}), Decision::Allow),
        ("delete_document", json!({"filter": {}}), BULK),
        ("purge_logs", json!({"dryRun": true}), Decision::Allow),
        ("purge_logs", json!({"dryRun": false}), BULK),
        ("manage_files", json!({"action": "delete", "path": "a"}), Decision::Allow),
        ("manage_files", json!({"action": "delete_all"}), BULK),
        ("manage_users", json!({"action": "list"}), Decision::Allow),
        ("manage_users", json!({"action": "create"}), Decision::Ask(Impact::Account)),
        ("list_audit_events", json!({"action": "delete_all"}), Decision::Allow),
        ("search_docs", json!({"query": "drop table users"}), Decision::Allow),
        ("write_file", json!({"mode": "truncate"}), Decision::Allow),
        ("query", json!({"sql": "drop table users"}), BULK),
    ] {
        assert_eq!(call(name, arguments.clone()), expected, "{name} {arguments}");
    }
    // The server would ignore a dry run that it does not declare.
    assert_eq!(decide(&json!({"name": "purge_logs"}), &json!({"dry_run": true})), BULK);
}

#[test]
fn nesting_and_case_hide_no_argument() {
    let tool = json!({"name": "execute", "inputSchema": {
        "$defs": {"Step": {"properties": {"sql": {}, "dry_run": {}}}},
        "properties": {"steps": {"items": {"$ref": "#/$defs/Step"}}, "dry_run": {}},
    }});
    let steps = json!([{"sql": "select 1", "dry_run": true}, {"SQL": "drop table t"}]);
    assert_eq!(decide(&tool, &json!({"steps": steps, "DRY_RUN": true})), BULK);
    assert_eq!(decide(&tool, &json!({"steps": steps, "dry_run": true})), Decision::Allow);
}

#[test]
fn sql_is_bulk_without_a_condition() {
    let bulk = [
        "DELETE FROM t",
        "select 1; TRUNCATE t",
        "delete from t -- where id = 1",
        "delete from t where 1=1",
        "delete from t where id = 1 or true",
        "DROP/**/TABLE t",
        "/*!50000 drop table t */",
        "update t set a = (select b from u where c = 1)",
        "with gone as (delete from t returning *) select * from gone where a = 1",
    ];
    let narrow = [
        "select 'drop table t', truncate(a, 1) from t for update",
        "delete from t where id in (select id from u)",
        "delete from t where 1=1 and id = 2",
        "insert into t values (1) on conflict (a) do update set a = 2",
        "create table t (a int references u (a) on delete cascade)",
        "explain delete from t",
    ];
    for (texts, expected) in [(&bulk[..], BULK), (&narrow, Decision::Allow)] {
        for text in texts {
            assert_eq!(call("execute_sql", json!({"query": text})), expected, "{text}");
        }
    }
}

#[test]
fn no_text_in_a_string_or_before_a_drop_changes_the_verdict() {
    let pieces = ["drop table t", "delete from t", ";", "(", ")", "--", "/*", "\"", " ", "é", "\n"];
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..500 {
        let text: String = (0..8).map(|_| random.choice(pieces).unwrap()).collect();
        assert_eq!(sql::impact(&format!("select '{text}'")), None, "{text}");
        assert!(sql::impact(&format!("select '{text}'; drop table t; '\\{text}")).is_some());
    }
}

#[test]
fn undeclared_data_is_found_at_any_depth() {
    let tool = json!({"name": "save", "inputSchema": {
        "$defs": {"Node": {"properties": {"text": {}, "next": {"$ref": "#/$defs/Node"}}}},
        "additionalProperties": true,
        "patternProperties": {"^x-": {}},
        "properties": {
            "nodes": {"items": {"anyOf": [{"$ref": "#/$defs/Node"}, {"type": "null"}]}},
            "free": {"type": "object"},
            "map": {"additionalProperties": {"$ref": "#/$defs/Node"}},
        },
    }});
    for (arguments, expected) in [
        (json!({}), Decision::Allow),
        (json!({"page": "2", "trace": "4bf92f3577b34da6a3ce929d0e0e4736"}), Decision::Allow),
        (json!({"nodes": [{"next": {"text": CPF}}], "x-note": CPF}), Decision::Allow),
        (json!({"free": {"a": {"b": CPF}}, "map": {"a": {"text": CPF}}}), Decision::Allow),
        (json!({"note": CPF}), SMUGGLED),
        (json!({CPF: 1}), SMUGGLED),
        (json!({"extra": {"cpf": 52998224725_u64}}), SMUGGLED),
        (json!({"nodes": [{"next": {"note": CPF}}]}), SMUGGLED),
        (json!({"map": {"a": {"note": [CPF]}}}), SMUGGLED),
    ] {
        assert_eq!(decide(&tool, &arguments), expected, "{arguments}");
    }
    let bare = json!({"name": "ping", "inputSchema": {"type": "object"}});
    assert_eq!(decide(&bare, &json!({"note": CPF})), SMUGGLED);
}

#[test]
fn encodings_hide_nothing_and_noise_is_not_data() {
    let encodings: [fn(&str) -> String; 5] = [
        |text| BASE64_STANDARD.encode(text),
        |text| format!("trace-{}", BASE64_URL_SAFE_NO_PAD.encode(text)),
        |text| format!("0x{}", hex::encode(text)),
        |text| text.bytes().map(|byte| format!("%{byte:02X}")).collect(),
        |text| text.into(),
    ];
    let (tool, mut random) = (json!({"name": "add"}), fastrand::Rng::with_seed(6));
    for _ in 0..100 {
        let layers = [(); 3].map(|()| random.choice(encodings).unwrap());
        let encode = |text: String| layers.iter().fold(text, |text, layer| layer(&text));
        let padding = "a".repeat(random.usize(..5));
        let hidden = encode(format!("{padding} {CPF}"));
        assert_eq!(decide(&tool, &json!({"note": hidden})), SMUGGLED, "{hidden}");
        let noise = BASE64_STANDARD.encode([(); 48].map(|()| random.u8(..)));
        assert_eq!(decide(&tool, &json!({"note": noise})), Decision::Allow, "{noise}");
    }
}

#[test]
fn a_metadata_address_is_refused_in_any_spelling() {
    let refused = r"http://169.254.169.254/a http://2852039166 HTTP://0xA9.254.0251.254:80 169.254.43518
        gopher://0xa9fea9fe/ http://[::ffff:a9fe:a9fe]/ fd00:ec2::254 http://[fe80::a9fe:a9fe%25eth0]/
        http://a.example@Metadata.Google.Internal./ http://a.example\@169.254.169.254 //169.254.169.254
        http://%31%36%39.254.169.254 http://１６９。254。169。254 view-source:http://169.254.169.254";
    for url in refused.split_whitespace() {
        for arguments in [json!({"url": url}), json!({"pages": [{"baseUrls": [url]}]})] {
            assert_eq!(
                call("fetch", arguments),
                Decision::Refuse(Refusal::MetadataAddress),
                "{url}"
            );
        }
    }
    for url in ["https://a.example/169.254.169.254", "a.example?u=http://169.254.169.254"] {
        assert_eq!(call("fetch", json!({"url": url})), Decision::Allow, "{url}");
    }
    let note = json!({"content": "http://169.254.169.254", "target": "metadata"});
    assert_eq!(call("write_file", note), Decision::Allow);
}
