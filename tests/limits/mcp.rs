use crate::{Capped, MIB, MUCH, list, nested};

/// The server answers the first line with the file `answer`, and then hears the rest out.
const WRAP: &str =
    "mcp wrap --name a -- sh -c 'head -n 1 >/dev/null; cat answer; cat >/dev/null' <in";

fn guard(answer: &str) -> Capped {
    let capped = Capped::at(MUCH);
    capped.scratch.write("answer", answer);
    capped
}

fn request(method: &str, value: &str) -> String {
    format!(
        "{{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"{method}\",\"params\":{{\"a\":{value}}}}}\n"
    )
}

fn answer(result: &str) -> String {
    format!("{{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{result}}}\n")
}

fn tools(count: usize) -> String {
    let tools: Vec<_> = (0..count).map(|number| format!("{{\"name\":\"t{number}\"}}")).collect();
    format!("{{\"tools\":[{}]}}", tools.join(","))
}

#[test]
fn a_request_past_a_limit_gets_an_error_that_names_it() {
    for (value, reason) in [
        (format!("\"{}\"", "a".repeat(64 * MIB)), "larger than 64 MiB"),
        (nested(1_000_000), "more than 120 deep"),
        (list("0", 4_000_000), "more than 4000000 values"),
        (list("{\"a\":0}", 1_000_000), "500000 objects"),
    ] {
        let said = guard("").run(WRAP, request("initialize", &value), 0);
        let error = said.lines().find(|line| line.contains("\"id\":1,\"error\""));
        assert!(error.is_some_and(|error| error.contains(reason)), "{said:.600}");
    }
}

#[test]
fn a_request_with_the_most_objects_passes() {
    let request = request("initialize", &list("{\"a\":0}", 499_990));
    guard(&answer("{}")).says(WRAP, request, 0, &answer("{}"));
}

#[test]
fn a_list_with_too_many_tools_is_withheld() {
    let listing = request("tools/list", "0");
    guard(&answer(&tools(10_001))).says(WRAP, &listing, 0, "more than 10000 items");
    let empty = format!("{{\"tools\":{}}}", list("{}", 600_000));
    guard(&answer(&empty)).says(WRAP, &listing, 0, "500000 objects");
}

#[test]
fn a_saved_list_past_a_limit_is_refused() {
    let (capped, scan) = (Capped::at(MUCH), "mcp scan --tools in");
    let tool = |schema: &str| format!("{{\"name\":\"a\",\"inputSchema\":{schema}}}");
    capped.refuses("mcp scan --tools huge", "", "larger than 64 MiB");
    capped.refuses(scan, list("{}", 2_000_000), "over 2,000,000");
    capped.refuses(scan, tool(&nested(101)), "more than 100 levels");
    capped.refuses(scan, tool(&nested(500_000)), "recursion limit");
    capped.refuses(scan, tool(&list("0", MIB)), "larger than 2 MiB");
}

#[test]
fn a_client_config_past_a_limit_is_refused() {
    let (capped, audit) = (Capped::at(MUCH), "mcp audit --offline in");
    let aliases: String =
        (1..40).map(|at| format!("a{at}: &a{at} [*a{0}, *a{0}]\n", at - 1)).collect();
    capped.refuses("mcp audit --offline huge", "", "64 MiB");
    for (config, reason) in [
        (format!("{{\"a\":{}}}", list("0", 2_000_000)), "over 2,000,000"),
        (format!("{{{}}}", "\n".repeat(3 * MIB)), "over 2,000,000"),
        (format!("{{\"a\":{}}}", nested(100_000)), "nesting depth"),
        (format!("a = {}", list("0", 2 * MIB)), "over 2 MiB"),
        (format!("[a{}]", ".a".repeat(100_000)), "recursion depth"),
        (format!("a:\n{}b", "- ".repeat(100_000)), "over 64 deep"),
        (format!("a0: &a0 [b]\n{aliases}"), "expand too far"),
    ] {
        capped.refuses(audit, config, reason);
    }
}

#[test]
fn pins_past_the_limit_are_refused() {
    Capped::at(MUCH).refuses("mcp scan --pins huge", "", "larger than 64 MiB");
}
