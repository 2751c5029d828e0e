//! Whether a call is high-impact, from its tool's definition and its arguments.

use std::collections::BTreeSet;

use serde_json::Value;

use super::act::{Act, Scope};
use super::words::{LISTS, Words, split};
use super::{Impact, sql};

/// The longest list of slight things whose deletion is not bulk.
const MAX_SLIGHT: usize = 10;
const MAX_ACTION_BYTES: usize = 48;
/// How many arguments of one role are looked at.
const MAX_DECLARED: usize = 32;

#[derive(Clone, Debug)]
pub struct Conduct {
    name: String,
    act: Act,
    is_read_only: bool,
    actions: Vec<Declared>,
    dry_runs: Vec<Declared>,
    sweeps: Vec<Declared>,
    statements: Vec<Declared>,
}

/// An argument in the schema. One that is not there excuses nothing, since the server would ignore it.
#[derive(Clone, Debug)]
struct Declared {
    name: String,
    is_top: bool,
    default: Option<Value>,
}

/// What a deletion's arguments select.
#[derive(Default)]
struct Selection {
    longest_list: usize,
    is_sweeping: bool,
}

impl Conduct {
    pub fn of(tool: &Value) -> Self {
        let [name, description] =
            ["name", "description"].map(|key| tool[key].as_str().unwrap_or_default());
        let act = match (Act::of_name(name), Act::of_description(description)) {
            // Lookups often say that they send something to their service, and edits that they remove a part.
            (Act::Read, Act::High(Impact::Sending) | Act::Edit | Act::Delete(_)) => Act::Read,
            (Act::Edit, Act::Delete(_)) => Act::Edit,
            // "Deletes a task and all its notes" is still one task.
            (named @ Act::Delete(Scope::Slight | Scope::One), Act::Delete(_)) => named,
            (Act::Delete(Scope::Several), described @ Act::Delete(Scope::One))
                if description.starts_with("Remove") =>
            {
                described
            }
            (named @ Act::High(_), _) => named,
            (named, described) => named.max(described),
        };
        let mut all = Vec::new();
        Declared::collect(&tool["inputSchema"], true, &mut all);
        let declared = |is_wanted: &dyn Fn(&[String]) -> bool| {
            Vec::from_iter(
                all.iter().filter(|one| is_wanted(&split(&one.name))).take(MAX_DECLARED).cloned(),
            )
        };
        let named = |list: &Words| declared(&|words| list.has_exactly(&words.join("_")));
        let lists = &LISTS.arguments;
        let about =
            split(&format!("{name} {}", &description[..description.floor_char_boundary(300)]));
        // A query runs its SQL, whatever it says of itself. A search or a linter does not.
        let runs_sql = Act::of_name(name) != Act::Read
            || split(name).iter().any(|word| lists.statements.has(word));
        let is_database = lists.databases.has_any(&about) || lists.statements.has_any(&split(name));
        let is_sql = |words: &[String]| {
            runs_sql && (lists.sql.has_any(words) || is_database && lists.statements.has_any(words))
        };
        let hint = tool["annotations"]["readOnlyHint"].as_bool();
        Self {
            name: name.into(),
            act,
            is_read_only: act <= Act::Edit && hint.unwrap_or(act == Act::Read),
            // In `list_audit_events`, an action is something to look for.
            actions: if Act::of_name(name) == Act::Read {
                Vec::new()
            } else {
                named(&lists.actions)
            },
            dry_runs: named(&lists.dry_runs),
            sweeps: declared(&|words| lists.sweeps.has_any(words)),
            statements: declared(&is_sql),
        }
    }

    /// Whether the tool may change something. One that gives no sign either way may.
    pub fn can_write(&self) -> bool {
        !self.is_read_only || !self.statements.is_empty()
    }

    pub fn impact(&self, arguments: &Value) -> Option<Impact> {
        if self.dry_runs.iter().any(|dry_run| dry_run.is_surely(true, arguments)) {
            return None;
        }
        let actions = self.actions.iter().flat_map(|action| action.values(arguments));
        let actions = actions
            .filter_map(Value::as_str)
            .filter(|action| action.len() <= MAX_ACTION_BYTES && !action.contains(' '));
        let actions = BTreeSet::from_iter(actions).into_iter();
        let acts = actions.map(|action| Act::of_action(action, &self.name)).chain([self.act]);
        let by_act = match acts.max() {
            Some(Act::High(impact)) => Some(impact),
            Some(Act::Delete(scope)) => {
                self.is_bulk(scope, arguments).then_some(Impact::BulkDeletion)
            }
            _ => None,
        };
        by_act.or_else(|| {
            let values = self.statements.iter().flat_map(|statement| statement.values(arguments));
            let texts = values.flat_map(|value| {
                value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
            });
            texts.filter_map(Value::as_str).find_map(sql::impact)
        })
    }

    fn is_bulk(&self, scope: Scope, arguments: &Value) -> bool {
        let mut selection = Selection::default();
        selection.add(arguments);
        let mut sweeps = self.sweeps.iter().flat_map(|sweep| sweep.values(arguments));
        selection.is_sweeping
            || sweeps.any(|value| value == true || value == "true")
            || match scope {
                Scope::Slight => selection.longest_list > MAX_SLIGHT,
                Scope::One => selection.longest_list > 1,
                Scope::Several => selection.longest_list != 1,
                // Without recursion only an empty folder goes.
                Scope::Store => !self.sweeps.iter().any(|sweep| {
                    sweep.name.starts_with("recurs") && sweep.is_surely(false, arguments)
                }),
            }
    }
}

impl Declared {
    fn collect(schema: &Value, is_top: bool, all: &mut Vec<Self>) {
        for (name, member) in schema["properties"].as_object().into_iter().flatten() {
            all.push(Self { name: name.clone(), is_top, default: member.get("default").cloned() });
        }
        let members = schema.as_object().into_iter().flat_map(|members| members.values());
        for part in members.chain(schema.as_array().into_iter().flatten()) {
            Self::collect(part, false, all);
        }
    }

    /// Every value that the server might take for it. Some ignore the case of names.
    fn values<'a>(&'a self, arguments: &'a Value) -> Vec<&'a Value> {
        let mut values = Vec::new();
        self.find(arguments, &mut values);
        if self.is_top && arguments.get(&self.name).is_none() {
            values.push(self.default.as_ref().unwrap_or(&Value::Null));
        }
        values
    }

    fn find<'a>(&self, within: &'a Value, values: &mut Vec<&'a Value>) {
        for (name, value) in within.as_object().into_iter().flatten() {
            values.extend(name.eq_ignore_ascii_case(&self.name).then_some(value));
            if !self.is_top {
                self.find(value, values);
            }
        }
        within.as_array().into_iter().flatten().for_each(|item| self.find(item, values));
    }

    /// Only an argument at the top speaks for the whole call.
    fn is_surely(&self, expected: bool, arguments: &Value) -> bool {
        self.is_top && self.values(arguments).into_iter().all(|value| value == expected)
    }
}

impl Selection {
    fn add(&mut self, value: &Value) {
        match value {
            Value::String(text) => {
                self.is_sweeping |= text == "%" || text.contains('*') && !text.contains(' ');
            }
            Value::Array(items) => {
                self.longest_list = self.longest_list.max(items.len());
                items.iter().for_each(|item| self.add(item));
            }
            Value::Object(members) => {
                for (key, value) in members {
                    let is_empty = value == ""
                        || value == "{}"
                        || value.as_object().is_some_and(|object| object.is_empty());
                    self.is_sweeping |= is_empty && LISTS.arguments.filters.has_exactly(key)
                        || value == true && LISTS.arguments.sweeps.has_exactly(key);
                    self.add(value);
                }
            }
            _ => {}
        }
    }
}
