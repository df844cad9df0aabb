//! The editor's controls, each with its label and, when it is at fault, the reason.

use std::fmt::Display;

use maud::{Markup, html};

use super::draft::{EditedTeam, Flaw};
use crate::{console::visit::Visit, team::ModelChoice};

/// In English and in Chinese.
pub type Words<'a> = (&'a str, &'a str);
pub const NO_HINT: Words = ("", "");

pub struct Editor<'a> {
    pub visit: &'a Visit,
    pub id: &'a str,
    pub draft: &'a EditedTeam,
    /// As it is stored. What is typed over it stays in the browser's fields.
    pub model: Option<&'a ModelChoice>,
    pub flaw: Option<Flaw>,
}

pub fn shown(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

impl Editor<'_> {
    pub fn say<'a>(&self, (english, chinese): Words<'a>) -> &'a str {
        self.visit.t(english, chinese)
    }

    fn fault(&self, name: &str) -> Option<&str> {
        let flaw = self
            .flaw
            .as_ref()
            .filter(|flaw| flaw.member.is_none() || flaw.member == self.draft.open)?;
        (flaw.field == name).then_some(&flaw.message)
    }

    fn invalid(&self, name: &str) -> Option<&str> {
        self.fault(name).map(|_| "true")
    }

    pub fn note(&self, name: &str, hint: Words) -> Markup {
        let fault = self.fault(name);
        html! {
            p.hint.error[fault.is_some()] id={ (name) "-note" } aria-live="polite" {
                (fault.unwrap_or(self.say(hint)))
            }
        }
    }

    fn field(&self, name: &str, label: Words, hint: Words, control: Markup) -> Markup {
        html! {
            .field id={ (name) "-field" } {
                label for=(name) { (self.say(label)) } (control) (self.note(name, hint))
            }
        }
    }

    pub fn input(&self, name: &str, label: Words, hint: Words, value: &str) -> Markup {
        let control = html! {
            input id=(name) name=(name) value=(value) autocomplete="off"
                type=[name.ends_with("api_key").then_some("password")]
                list=[name.ends_with("provider").then_some("providers")]
                aria-invalid=[self.invalid(name)] aria-describedby={ (name) "-note" };
        };
        self.field(name, label, hint, control)
    }

    pub fn area(&self, name: &str, label: Words, hint: Words, value: &str) -> Markup {
        // A browser drops the first line break of a text area.
        let control = html! {
            textarea id=(name) name=(name) rows="2" aria-describedby={ (name) "-note" } { "\n" (value) }
        };
        self.field(name, label, hint, control)
    }

    /// Each option is its value and its text.
    pub fn select(
        &self,
        name: &str,
        label: Words,
        options: &[(String, &str)],
        chosen: &str,
    ) -> Markup {
        let control = html! {
            select id=(name) name=(name) aria-invalid=[self.invalid(name)] aria-describedby={ (name) "-note" } {
                @for (value, text) in options { option value=(value) selected[value == chosen] { (text) } }
            }
        };
        self.field(name, label, NO_HINT, control)
    }

    /// Chooses one member other than `except`, or none.
    pub fn one_member(
        &self,
        name: &str,
        label: Words,
        none: Words,
        except: Option<usize>,
        chosen: Option<&str>,
    ) -> Markup {
        let members = self
            .draft
            .team
            .agents
            .iter()
            .enumerate()
            .filter(|(place, _)| Some(*place) != except);
        let mut options = vec![(String::new(), self.say(none))];
        options.extend(members.map(|(place, member)| (place.to_string(), member.id.as_str())));
        self.select(
            name,
            label,
            &options,
            &shown(chosen.and_then(|id| self.draft.team.position(id))),
        )
    }

    /// Chooses any of the open member's teammates.
    pub fn some_members(&self, name: &str, label: Words, chosen: &[String]) -> Markup {
        let members = self.draft.team.agents.iter().enumerate();
        let offered: Vec<_> = members
            .filter(|(place, it)| Some(*place) != self.draft.open || chosen.contains(&it.id))
            .collect();
        let hint = if offered.is_empty() {
            ("Add another member first.", "请先添加其他成员。")
        } else {
            NO_HINT
        };
        html! { fieldset.field id={ (name) "-field" } tabindex="-1" aria-invalid=[self.invalid(name)] {
            legend { (self.say(label)) }
            input type="hidden" name=(name);
            .chips { @for (place, member) in offered {
                label.check.chip {
                    input type="checkbox" name=(name)
                        value=(place) checked[chosen.contains(&member.id)]; (member.id)
                }
            } }
            (self.note(name, hint))
        } }
    }

    pub fn check(&self, name: &str, label: Words, checked: bool) -> Markup {
        html! { label.check id={ (name) "-field" } {
            input type="hidden" name=(name);
            input type="checkbox" id=(name) name=(name) checked[checked];
            (self.say(label))
        } }
    }
}
