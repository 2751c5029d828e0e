//! Least agency: which tools an agent gets, which calls are refused, and which wait for a person.
//!
//! A [`Policy`] makes a [`Profile`] of each tool definition, and with it a [`Decision`] on each call. To ask, make a
//! [`Question`], and unless [`Grants::take`] holds a yes for it already, put it to the person in one of three ways:
//!
//! | The client | Send | Read the answer with |
//! |---|---|---|
//! | can elicit | [`Question::elicitation`] | [`is_yes`] |
//! | can elicit, and is stateless | [`Grants::input_required`] | [`Grants::resume`] |
//! | cannot elicit | nothing; open a [`Pending`] | [`Pending::poll`] |
//!
//! A yes that comes after the client gave up goes to [`Grants::keep`], for the retry.

mod act;
mod conduct;
mod destinations;
mod grants;
#[cfg_attr(not(unix), path = "no_pending.rs")]
mod pending;
mod policy;
mod question;
mod smuggling;
mod sql;
mod undeclared;
mod verdict;
mod words;

pub use grants::{Grants, Resumed};
pub use pending::{Pending, Waiting};
pub use policy::{Policy, Profile, Unlisted, can_write};
pub use question::{Answer, CallId, Question, can_elicit, is_yes};
pub use verdict::{Decision, Impact, Refusal};

#[cfg(test)]
mod asking_tests;
#[cfg(test)]
mod tests;
