//! Whether a call is high-impact, from its tool's definition and its arguments.

use serde_json::Value;

use super::act::{Act, Scope};
use super::words::{LISTS, Words, split};
use super::{Impact, sql};

/// The longest list of slight things whose deletion is not bulk.
const MAX_SLIGHT: usize = 10;
const MAX_ACTION_BYTES: usize = 48;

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
    default: Value,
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
        let declared = |is_wanted: &dyn Fn(&[String]) -> bool| {
            let properties = tool["inputSchema"]["properties"].as_object().into_iter().flatten();
            let wanted = properties.filter(|(name, _)| is_wanted(&split(name)));
            let declare = |(name, schema): (&String, &Value)| Declared {
                name: name.clone(),
                default: schema["default"].clone(),
            };
            wanted.map(declare).collect::<Vec<_>>()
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
        if self.dry_runs.iter().any(|dry_run| dry_run.value(arguments) == true) {
            return None;
        }
        let actions = self.actions.iter().filter_map(|action| action.value(arguments).as_str());
        let actions =
            actions.filter(|action| action.len() <= MAX_ACTION_BYTES && !action.contains(' '));
        let acts = actions.map(|action| Act::of_action(action, &self.name)).chain([self.act]);
        let by_act = match acts.max() {
            Some(Act::High(impact)) => Some(impact),
            Some(Act::Delete(scope)) => {
                self.is_bulk(scope, arguments).then_some(Impact::BulkDeletion)
            }
            _ => None,
        };
        by_act.or_else(|| {
            let values = self.statements.iter().map(|statement| statement.value(arguments));
            let texts = values.flat_map(|value| {
                value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
            });
            texts.filter_map(Value::as_str).find_map(sql::impact)
        })
    }

    fn is_bulk(&self, scope: Scope, arguments: &Value) -> bool {
        let mut selection = Selection::default();
        selection.add(arguments);
        let mut sweeps = self.sweeps.iter().map(|sweep| sweep.value(arguments));
        selection.is_sweeping
            || sweeps.any(|value| value == true || value == "true")
            || match scope {
                Scope::Slight => selection.longest_list > MAX_SLIGHT,
                Scope::One => selection.longest_list > 1,
                Scope::Several => selection.longest_list != 1,
                // Without recursion only an empty folder goes.
                Scope::Store => !self.sweeps.iter().any(|sweep| {
                    sweep.name.starts_with("recurs") && sweep.value(arguments) == false
                }),
            }
    }
}

impl Declared {
    fn value<'a>(&'a self, arguments: &'a Value) -> &'a Value {
        arguments.get(&self.name).unwrap_or(&self.default)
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
