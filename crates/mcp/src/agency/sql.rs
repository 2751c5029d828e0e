//! Finds the SQL statements that empty a table or change who may log in.

use super::Impact;

pub fn impact(sql: &str) -> Option<Impact> {
    // Dialects disagree on where strings and comments end, so the text is read as standard SQL and as MySQL's.
    let readings = if sql.contains(['\\', '#', '!']) { &[false, true][..] } else { &[false] };
    let sql = sql.to_ascii_lowercase();
    readings.iter().find_map(|&is_mysql| {
        tokens(&sql, is_mysql).split(|token| *token == ";").find_map(of_statement)
    })
}

fn of_statement(tokens: &[&str]) -> Option<Impact> {
    match tokens {
        ["truncate", ..] => return Some(Impact::BulkDeletion),
        ["grant", ..] | ["create" | "drop", "user" | "role" | "login", ..] => {
            return Some(Impact::Account);
        }
        ["set", "password", ..] => return Some(Impact::Credentials),
        ["alter", "user" | "role" | "login", rest @ ..] => {
            let sets_password = rest.contains(&"password") || rest.contains(&"identified");
            return Some(if sets_password { Impact::Credentials } else { Impact::Account });
        }
        ["explain", rest @ ..] if !rest.contains(&"analyze") && !rest.contains(&"analyse") => {
            return None;
        }
        _ => {}
    }
    // For each open parenthesis, whether it holds a change that no condition has narrowed yet.
    let (mut outer, mut is_unbounded) = (Vec::new(), false);
    for at in 0..tokens.len() {
        let before = at.checked_sub(1).map_or("(", |before| tokens[before]);
        let starts = ["(", ")", "begin", "analyze", "analyse"].contains(&before);
        match &tokens[at..] {
            ["drop", "table" | "database" | "schema" | "keyspace" | "column" | "partition", ..]
            | ["truncate", "table", ..] => return Some(Impact::BulkDeletion),
            ["delete", "from", ..] => is_unbounded = true,
            ["delete" | "update", _, ..] if starts => is_unbounded = true,
            ["where", condition @ ..] if !is_always_true(condition) => is_unbounded = false,
            ["or", condition @ ..] if is_always_true(condition) => {
                is_unbounded |= outer.is_empty() && ["delete", "update"].contains(&tokens[0]);
            }
            ["(", ..] => outer.push(std::mem::take(&mut is_unbounded)),
            [")", ..] if is_unbounded => break,
            [")", ..] => is_unbounded = outer.pop().unwrap_or_default(),
            _ => {}
        }
    }
    is_unbounded.then_some(Impact::BulkDeletion)
}

fn is_always_true(condition: &[&str]) -> bool {
    let rest = match condition {
        [left, "=", right, rest @ ..] if left == right => rest,
        ["true" | "1", rest @ ..] => rest,
        _ => return false,
    };
    matches!(rest, [] | [")" | "or" | "returning", ..])
}

/// Words, quoted texts and single marks, without comments.
fn tokens(mut sql: &str, is_mysql: bool) -> Vec<&str> {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut tokens = Vec::new();
    while let Some(first) = sql.chars().next() {
        let through = |end: &str, from: usize| {
            sql[from..].find(end).map_or(sql.len(), |at| from + at + end.len())
        };
        let (length, counts) = match first {
            '-' if sql.starts_with("--") => (through("\n", 2), false),
            '#' if is_mysql => (through("\n", 1), false),
            // MySQL runs what is in such a comment.
            '/' if is_mysql && sql.starts_with("/*!") => {
                (sql.len() - sql[3..].trim_start_matches(char::is_numeric).len(), false)
            }
            '/' if sql.starts_with("/*") => (through("*/", 2), false),
            '\'' | '"' | '`' => (quoted_length(sql.as_bytes(), is_mysql), true),
            _ if is_word(first) => (sql.find(|letter| !is_word(letter)).unwrap_or(sql.len()), true),
            _ => (first.len_utf8(), !first.is_whitespace() && first != '\u{feff}'),
        };
        let (token, rest) = sql.split_at(length);
        tokens.extend(counts.then_some(token));
        sql = rest;
    }
    tokens
}

fn quoted_length(text: &[u8], has_escapes: bool) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != text[0] {
        at += if has_escapes && text[at] == b'\\' { 2 } else { 1 };
    }
    text.len().min(at + 1)
}
