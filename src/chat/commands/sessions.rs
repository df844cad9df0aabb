//! A chat's sessions, and their model and persona.

use teamgate_adapters::markdown::escape;

use super::context::CommandContext;
use crate::{
    run::excerpt,
    store::{Result, Session},
    team::{ModelChoice, comparable},
};

const LISTED_SESSIONS: usize = 30;
const MAX_PERSONA_CHARS: usize = 2000;

fn is_reset(words: &str) -> bool {
    matches!(
        comparable(words).as_str(),
        "default" | "reset" | "默认" | "重置"
    )
}

impl CommandContext<'_> {
    pub(super) async fn new_session(&self, name: &str) -> Result<String> {
        let Some(conversation) = self.conversation() else {
            return Ok(self.language.needs_a_chat());
        };
        let reply = self.language.session_started();
        let name = excerpt(name, Session::LONGEST_NAME);
        self.services
            .sessions
            .start_in(&conversation, name, self.receipt(&reply))
            .await?;
        Ok(reply)
    }

    pub(super) async fn list_sessions(&self) -> Result<String> {
        let Some(conversation) = self.conversation() else {
            return Ok(self.language.needs_a_chat());
        };
        let current = self.session().await?.map(|session| session.id);
        let sessions = self.services.sessions.all_in(&conversation).await?;
        let line = |(index, session): (usize, &Session)| {
            let mark = if Some(&session.id) == current.as_ref() {
                " ◀"
            } else {
                ""
            };
            format!(
                "{}. {} · {}{mark}",
                index + 1,
                self.name_of(session),
                session.updated_at.date_naive()
            )
        };
        let listed = sessions
            .iter()
            .enumerate()
            .skip(sessions.len().saturating_sub(LISTED_SESSIONS));
        Ok(self
            .language
            .sessions(listed.map(line).collect::<Vec<_>>().join("\n")))
    }

    pub(super) async fn switch_session(&self, number: &str) -> Result<String> {
        let Some(conversation) = self.conversation() else {
            return Ok(self.language.needs_a_chat());
        };
        let sessions = self.services.sessions.all_in(&conversation).await?;
        let index = comparable(number)
            .parse::<usize>()
            .ok()
            .and_then(|number| number.checked_sub(1));
        let Some(session) = index.and_then(|index| sessions.get(index)) else {
            return Ok(self.language.no_such_session());
        };
        let reply = self.language.switched(self.name_of(session));
        self.services
            .sessions
            .switch(&conversation, session.id.clone(), self.receipt(&reply))
            .await?;
        Ok(reply)
    }

    pub(super) async fn clear_session(&self) -> Result<String> {
        let Some(session) = self.session().await? else {
            return Ok(self.language.no_such_session());
        };
        let reply = self.language.cleared();
        self.stop_runs_of_web_session().await?;
        self.services
            .sessions
            .clear(&session.id, self.receipt(&reply))
            .await?;
        Ok(reply)
    }

    /// Anyone sees the model. Only owners and approvers choose one outside the chat's `models`.
    pub(super) async fn model(&mut self, words: &str) -> Result<()> {
        let Some(session) = self.session().await? else {
            self.say(self.language.no_such_session());
            return Ok(());
        };
        let models = &self.services.models;
        let providers = escape(&models.ready_providers().join(", "));
        let on_offer = self.models_on_offer();
        if words.is_empty() {
            let name = escape(&self.model_name(session.model));
            self.say(match &on_offer {
                None => self.language.model_is(name, providers),
                Some(names) => self.language.model_in_use(name) + &self.offer(names),
            });
            return Ok(());
        }
        let choice = if is_reset(words) {
            None
        } else {
            Some(self.choose_model(session.model.unwrap_or_default(), words))
        };
        let name = self.model_name(choice.clone());
        if let Some(names) = &on_offer {
            let is_private = self.services.rules.may_shape_chat(&self.origin);
            let may_reset = is_private || !names.is_empty();
            if !(names.contains(&name) || choice.is_none() && may_reset) {
                self.refuse(self.whom_to_ask().await? + &self.offer(names));
                return Ok(());
            }
        }
        let layer = self
            .services
            .rules
            .model_layer(&self.origin, choice.clone());
        if choice.is_some() && models.check_usable(layer.as_ref()).is_err() {
            self.say(self.language.unusable_model(providers));
            return Ok(());
        }
        let reply = self.language.model_set(escape(&name));
        self.services
            .sessions
            .set_model(&session.id, choice, self.receipt(&reply))
            .await?;
        self.say(reply);
        Ok(())
    }

    /// `provider/model`, as a session's own settings come out in this chat.
    fn model_name(&self, own: Option<ModelChoice>) -> String {
        let layer = self.services.rules.model_layer(&self.origin, own);
        self.services.models.name_in_effect(layer.as_ref())
    }

    /// The names of the only models that the sender may choose. `None` if they may choose any.
    fn models_on_offer(&self) -> Option<Vec<String>> {
        let offered = self.services.rules.models_on_offer(&self.origin)?;
        let names = offered.into_iter().map(|offer| {
            self.model_name(Some(ModelChoice {
                provider: Some(offer.provider),
                model: offer.model,
                ..ModelChoice::default()
            }))
        });
        Some(names.collect())
    }

    fn offer(&self, names: &[String]) -> String {
        if names.is_empty() {
            String::new()
        } else {
            self.language.models_on_offer(escape(&names.join(", ")))
        }
    }

    /// Reads `PROVIDER MODEL`, `PROVIDER/MODEL`, `PROVIDER` or `MODEL`.
    fn choose_model(&self, old: ModelChoice, words: &str) -> ModelChoice {
        let is_provider = |name: &str| self.services.models.is_provider(name);
        let spelled = |name: &str| {
            if is_provider(name) {
                name.to_owned()
            } else {
                comparable(name)
            }
        };
        let (provider, model) = match (words.split_once(char::is_whitespace), words.split_once('/'))
        {
            (Some((provider, model)), _) => (provider, Some(model.trim())),
            (None, Some((provider, model))) if is_provider(&spelled(provider)) => {
                (provider, Some(model))
            }
            _ if is_provider(&spelled(words)) => (words, None),
            _ => {
                return ModelChoice {
                    model: Some(words.into()),
                    ..old
                };
            }
        };
        ModelChoice {
            model: model.map(String::from),
            ..self.services.models.with_provider(old, spelled(provider))
        }
    }

    pub(super) async fn persona(&self, tone: &str) -> Result<String> {
        let Some(session) = self.session().await? else {
            return Ok(self.language.no_such_session());
        };
        if tone.is_empty() {
            let tone = session
                .persona
                .as_ref()
                .and_then(|persona| persona.get("tone")?.as_str());
            return Ok(tone.map_or_else(
                || self.language.no_persona(),
                |tone| self.language.persona_is(escape(tone)),
            ));
        }
        if tone.chars().count() > MAX_PERSONA_CHARS {
            return Ok(self.language.persona_too_long(MAX_PERSONA_CHARS));
        }
        let tone = (!is_reset(tone)).then(|| tone.to_owned());
        let reply = self.language.persona_set();
        self.services
            .sessions
            .set_tone(&session.id, tone, self.receipt(&reply))
            .await?;
        Ok(reply)
    }

    fn name_of(&self, session: &Session) -> String {
        if session.name.is_empty() {
            self.language.unnamed_session()
        } else {
            escape(&excerpt(&session.name, Session::LONGEST_NAME))
        }
    }
}
