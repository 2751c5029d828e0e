//! What changed in the descriptions that models read.

use maud::{Markup, html};
use sigilo_core::text::abridged;
use sigilo_model::definition::diff::{self, Span};
use sigilo_query::summary::changes::{Change, Fate, Offer};

use super::Section;
use super::parts::{Room, Tone, badge, empty};
use super::text::{name, prose};
use crate::html::Page;

/// Of one definition's differences, in bytes.
const MOST_TEXT: usize = 20_000;
/// The letters kept at each end of a long text that did not change.
const CONTEXT: usize = 160;

impl Page<'_> {
    pub(super) const MOST_CHANGES: usize = 100;

    pub(super) fn changes(&self) -> Section {
        let changes: Vec<_> = self.summary.changes.sorted().into_iter().enumerate().collect();
        let body = html! {
            @if changes.is_empty() {
                (empty(self.pick(
                    "Nenhuma mudança foi registrada. Só são conferidos os servidores que rodam sob a proteção do Sigilo.",
                    "No change was recorded. Only servers that run under Sigilo's guard are checked.",
                )))
            } @else {
                p.lead {
                    (self.pick(
                        "O modelo obedece ao que lê nestas descrições. Aparecem assim o texto ",
                        "A model acts on what it reads in these descriptions. They show text that was ",
                    ))
                    del { (self.pick("retirado", "removed")) } ", " (self.pick("o ", "")) ins { (self.pick("incluído", "added")) }
                    (self.pick(" e os caracteres invisíveis ou disfarçados: ", ", and invisible or disguised characters: "))
                    mark { "U+200B" } "."
                }
            }
            (self.folded(&changes, Room(6, Self::MOST_CHANGES), |changes| html! {
                @for &(index, (offer, change)) in changes { (self.change(index, offer, change)) }
            }))
            (self.overflow(self.summary.changes.items.refused))
        };
        Section {
            id: "changes",
            title: self.pick("Descrições alteradas", "Changed descriptions"),
            figure: None,
            body,
        }
    }

    pub(super) fn offer(&self, offer: &Offer) -> Markup {
        html! { (self.words(&offer.item)) " " span.mono { (name(&offer.name)) } }
    }

    pub(super) fn offered_by(&self, offer: &Offer) -> Markup {
        html! { (name(&offer.server)) span.soft { (self.pick(" em ", " on ")) (name(&offer.machine)) } }
    }

    pub(super) fn was_shown(&self) -> &'static str {
        self.pick("o modelo a leu sem aprovação", "the model read it unapproved")
    }

    fn change(&self, index: usize, offer: &Offer, change: &Change) -> Markup {
        let (tone, label) = match change.fate {
            Fate::Waiting => (Tone::Warn, self.pick("à espera de aprovação", "awaits approval")),
            Fate::Approved { .. } => (Tone::Good, self.pick("aprovada", "approved")),
            Fate::Replaced => {
                (Tone::Plain, self.pick("substituída sem aprovação", "replaced, never approved"))
            }
        };
        html! {
            article.card.change.(tone.class()) id={ "change-" (index) } {
                h3 { (self.offer(offer)) " " (badge(tone, label)) }
                p {
                    (self.offered_by(offer)) " · " (self.time(change.time))
                    @if let Some((before, after)) = &change.versions {
                        " · " (self.pick("versão ", "version ")) (name(before))
                        @if before == after { (self.pick(", a mesma de antes", ", the same as before")) } @else { " → " (name(after)) }
                    }
                    @if let Fate::Approved { time: Some(time), by } = &change.fate {
                        " · " (self.pick("aprovada em ", "approved on ")) (self.time(*time))
                        @if let Some(by) = by { (self.pick(" por ", " by ")) (name(by)) }
                    }
                    @if change.was_shown { " · " strong { (self.was_shown()) } }
                }
                (self.differences(change))
            }
        }
    }

    fn differences(&self, change: &Change) -> Markup {
        let form = |hash: &Option<String>| self.summary.changes.definitions.get(hash.as_ref()?);
        let (before, Some(after)) = (form(&change.before), form(&change.after)) else {
            return empty(self.pick("O texto não está disponível.", "The text is not available."));
        };
        let mut fields = diff::diff(before, after);
        let mut room = MOST_TEXT;
        let mut is_cut = false;
        fields.retain_mut(|field| {
            for text in [&mut field.at].into_iter().chain(field.spans.iter_mut().map(shorten)) {
                is_cut |= text.len() > room;
                text.truncate(text.floor_char_boundary(room));
                room = room.saturating_sub(text.len().max(8));
            }
            field.spans.retain(|span| !span.text.is_empty());
            !field.spans.is_empty()
        });
        html! {
            @if before.is_none() && change.before.is_some() {
                p.cut { (self.pick("O texto anterior não está disponível; este é o novo, inteiro.", "The earlier text is not available; this is all of the new one.")) }
            }
            dl.diff translate="no" {
                @for field in &fields {
                    dt { (name(&field.at)) }
                    dd { @for span in &field.spans {
                        @match span.change {
                            diff::Change::Same => { (prose(&span.text)) }
                            diff::Change::Removed => del { (prose(&span.text)) },
                            diff::Change::Added => ins { (prose(&span.text)) },
                        }
                    } }
                }
            }
            @if is_cut {
                p.cut {
                    strong { (self.pick("A mudança continua, e não cabe aqui. ", "The change goes on, and does not fit here. ")) }
                    code { "sigilo events --type=definition --json" } (self.pick(" traz o texto inteiro.", " has the whole text."))
                }
            }
        }
    }
}

/// Drops the middle of a long text that did not change.
fn shorten(span: &mut Span) -> &mut String {
    if span.change == diff::Change::Same {
        span.text = abridged(&span.text, 2 * CONTEXT);
    }
    &mut span.text
}
