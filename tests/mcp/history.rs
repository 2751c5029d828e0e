use sigilo_mcp::pins::Role;

use crate::approve::{POISON, exits, offer};
use crate::common::Scratch;

#[test]
fn reviews_what_was_shown_and_not_what_was_withheld() {
    let scratch = Scratch::new();
    offer(&scratch, Role::Guard, "Adds two numbers.");
    offer(&scratch, Role::Guard, POISON);
    let shown = exits(0, &scratch, "mcp history --since 30d");
    assert!(shown.contains("Adds two numbers.") && !shown.contains("id_rsa"), "{shown}");
    offer(&scratch, Role::ReportOnly, POISON);
    let shown = exits(1, &scratch, "mcp history --json --only --from home");
    assert!(
        shown.contains(r#""approved":false"#) && shown.contains(r#""severity":"high""#),
        "{shown}"
    );
    assert!(exits(0, &scratch, "mcp history --until 1d").contains("no guard recorded"));
}

#[test]
fn an_unreadable_event_is_passed_over_and_counted() {
    let scratch = Scratch::new();
    offer(&scratch, Role::Guard, "Adds two numbers.");
    offer(&scratch, Role::Guard, POISON);
    scratch.edit_ledger("UPDATE events SET event = '{}' WHERE position = (SELECT max(position) FROM events WHERE type = 'listed')");
    for (command, kept) in [("mcp history", "Adds two numbers."), ("mcp unused", "\"hr\" = []")] {
        let said = exits(2, &scratch, command);
        assert!(said.contains(kept) && said.contains("1 event was not readable"), "{said}");
    }
}
