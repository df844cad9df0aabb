//! The editor's controls, each with its label and, when it is at fault, the reason.

use std::fmt::Display;

use maud::{Markup, html};

use super::{conflict::Conflict, draft::EditedTeam, form::Flaw};
use crate::{
    console::{
        pickers::{self, tick_box},
        visit::Visit,
    },
    team::{MAIN, Mode, ModelChoice},
};

/// In English and in Chinese.
pub type Words<'a> = (&'a str, &'a str);
pub const NO_HINT: Words = ("", "");

pub struct Editor<'a> {
    pub visit: &'a Visit,
    pub id: &'a str,
    pub draft: &'a EditedTeam,
    pub flaw: Option<Flaw>,
    pub conflict: Option<Conflict>,
    /// The flaw is in text that cannot be read, which keeps its member open.
    pub is_blocked: bool,
}

pub fn shown(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

impl<'a> Editor<'a> {
    pub fn new(visit: &'a Visit, id: &'a str, draft: &'a EditedTeam) -> Self {
        Self {
            visit,
            id,
            draft,
            flaw: None,
            conflict: None,
            is_blocked: false,
        }
    }
}

impl Editor<'_> {
    pub fn say<'a>(&self, (english, chinese): Words<'a>) -> &'a str {
        self.visit.t(english, chinese)
    }

    fn fault(&self, name: &str) -> Option<String> {
        let flaw = self
            .flaw
            .as_ref()
            .filter(|flaw| flaw.member.is_none() || flaw.member == self.draft.open)?;
        (flaw.field == name).then(|| self.visit.worded(&flaw.message))
    }

    fn invalid(&self, name: &str) -> Option<&str> {
        self.fault(name).map(|_| "true")
    }

    pub fn note(&self, name: &str, hint: Words) -> Markup {
        let fault = self.fault(name);
        html! {
            p.hint.error[fault.is_some()] id={ (name) "-note" } aria-live="polite" {
                (fault.as_deref().unwrap_or(self.say(hint)))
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
        let is_secret = name.ends_with("api_key");
        let control = html! {
            input id=(name) name=(name) value=(value)
                type=[is_secret.then_some("password")] autocomplete=[is_secret.then_some("new-password")]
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

    /// Chooses one member other than the one at the place `except`, or none.
    pub fn one_member(
        &self,
        name: &str,
        label: Words,
        none: Words,
        except: Option<usize>,
        chosen: Option<&str>,
    ) -> Markup {
        let keys = &self.draft.keys;
        let mut options = vec![(String::new(), self.say(none))];
        for (place, member) in self.draft.team.agents.iter().enumerate() {
            if Some(place) != except {
                options.push((keys[place].to_string(), member.id.as_str()));
            }
        }
        let place = chosen.and_then(|id| self.draft.team.position(id));
        self.select(
            name,
            label,
            &options,
            &shown(place.map(|place| keys[place])),
        )
    }

    /// Chooses any of the open member's teammates.
    pub fn some_members(&self, name: &str, label: Words, chosen: &[String]) -> Markup {
        let mut boxes = Vec::new();
        for (place, member) in self.draft.team.agents.iter().enumerate() {
            let is_chosen = chosen.contains(&member.id);
            if Some(place) != self.draft.open || is_chosen {
                boxes.push(tick_box(
                    name,
                    &self.draft.keys[place].to_string(),
                    &member.id,
                    is_chosen,
                ));
            }
        }
        let team = &self.draft.team;
        let reaches_lead = chosen.iter().any(|id| id == MAIN);
        let has_built_in_lead = team.mode == Mode::Mesh && team.lead.is_none();
        if team.position(MAIN).is_none() && (reaches_lead || has_built_in_lead) {
            boxes.push(tick_box(name, MAIN, MAIN, reaches_lead));
        }
        let hint = if boxes.is_empty() {
            ("Add another member first.", "请先添加其他成员。")
        } else {
            NO_HINT
        };
        self.group(
            name,
            label,
            hint,
            html! { .chips { @for one in boxes { (one) } } },
        )
    }

    /// Chooses the members whose results make the team's answer.
    pub fn answer(&self) -> Markup {
        let team = &self.draft.team;
        let order = team.answer.join(" → ");
        let hint = match team.answer.len() {
            0 | 1 => (
                "With none, the mode decides.".into(),
                "不选则由模式决定。".into(),
            ),
            _ => (
                format!("In the order of ticking: {order}"),
                format!("按勾选的顺序：{order}"),
            ),
        };
        let boxes = html! { .chips { @for (member, key) in team.agents.iter().zip(&self.draft.keys) {
            (tick_box("answer", &key.to_string(), &member.id, team.answer.contains(&member.id)))
        } } };
        self.group(
            "answer",
            ("Whose results are the answer", "以谁的结果作为答案"),
            (&hint.0, &hint.1),
            boxes,
        )
    }

    /// Chooses any of the gateway's tools.
    pub fn tools(&self, name: &str, label: Words, chosen: &[String]) -> Markup {
        self.group(
            name,
            label,
            NO_HINT,
            pickers::tools(self.visit, name, chosen, &[]),
        )
    }

    /// A provider that is ready and one of its models, as the fields `PREFIX.provider` and `PREFIX.model`.
    pub fn provider_and_model(
        &self,
        prefix: &str,
        provider: Option<&str>,
        model: Option<&str>,
    ) -> Markup {
        let models = &self.visit.services().models;
        let mut providers = models.ready_providers();
        providers.extend(
            provider
                .filter(|own| !providers.iter().any(|ready| ready == own))
                .map(String::from),
        );
        // One that is not ready can be given its address and key here.
        if prefix == "model" {
            let config = self.visit.services().config();
            let others: Vec<_> = config
                .providers
                .keys()
                .filter(|id| !providers.contains(id))
                .cloned()
                .collect();
            providers.extend(others);
        }
        let mut options = vec![(String::new(), self.say(("Inherited", "沿用默认")))];
        options.extend(providers.iter().map(|id| (id.clone(), id.as_str())));
        let team_layer = ModelChoice {
            provider: self.draft.provider.clone(),
            ..ModelChoice::default()
        };
        let inherited = models
            .in_effect(Some(&team_layer))
            .provider
            .unwrap_or_default();
        let listed = provider.unwrap_or(&inherited);
        let name = format!("{prefix}.model");
        let control = html! {
            input id=(name) name=(name) value=[model] list=(pickers::model_list_id(&name, listed))
                placeholder=(self.say(("Inherited", "沿用默认")));
            (pickers::model_list(&name, listed))
        };
        html! {
            (self.select(&format!("{prefix}.provider"), ("Provider", "服务商"), &options, provider.unwrap_or_default()))
            (self.field(&name, ("Model", "模型"), NO_HINT, control))
        }
    }

    fn group(&self, name: &str, label: Words, hint: Words, boxes: Markup) -> Markup {
        html! { fieldset.field id={ (name) "-field" } tabindex="-1" aria-invalid=[self.invalid(name)] {
            legend { (self.say(label)) }
            input type="hidden" name=(name);
            (boxes)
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
