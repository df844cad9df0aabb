//! A chat's sessions, and their model and persona.

use teamgate_adapters::markdown::escape;

use super::Asking;
use crate::{
    model::Layers,
    run::excerpt,
    store::{Result, Session},
    team::{ModelChoice, fold},
};

const LISTED_SESSIONS: usize = 30;
const MAX_PERSONA_CHARS: usize = 2000;

fn is_reset(words: &str) -> bool {
    matches!(fold(words).as_str(), "default" | "reset" | "默认" | "重置")
}

impl Asking<'_> {
    /// Whose sessions these are: a chat and topic's, or on a local channel the whole chat's.
    fn place(&self) -> Option<String> {
        let address = self.origin.address.as_ref()?;
        let topic = address
            .place
            .topic
            .as_ref()
            .filter(|_| self.session.is_none());
        Some(topic.map_or_else(
            || address.room.clone(),
            |topic| format!("{}/{topic}", address.room),
        ))
    }

    pub(super) async fn session(&self) -> Result<Option<Session>> {
        match (&self.session, self.place()) {
            (Some(id), _) => self.engine.store.session(id).await,
            (None, Some(place)) => self.engine.store.session_at(&place).await.map(Some),
            (None, None) => Ok(None),
        }
    }

    /// The oldest first, so that a session keeps its number.
    async fn sessions(&self, place: &str) -> Result<Vec<Session>> {
        let mut sessions = Vec::new();
        for id in self.engine.store.chat_sessions(place).await?.all {
            sessions.extend(self.engine.store.session(&id).await?);
        }
        Ok(sessions)
    }

    pub(super) async fn new_session(&self, name: &str) -> Result<String> {
        let Some(place) = self.place() else {
            return Ok(self.language.needs_a_chat());
        };
        self.engine
            .store
            .create_session(excerpt(name, 60), Some(place))
            .await?;
        Ok(self.language.session_started())
    }

    pub(super) async fn list_sessions(&self) -> Result<String> {
        let Some(place) = self.place() else {
            return Ok(self.language.needs_a_chat());
        };
        let current = self.session().await?.map(|session| session.id);
        let sessions = self.sessions(&place).await?;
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
        let Some(place) = self.place() else {
            return Ok(self.language.needs_a_chat());
        };
        let sessions = self.sessions(&place).await?;
        let index = fold(number)
            .parse::<usize>()
            .ok()
            .and_then(|number| number.checked_sub(1));
        let Some(session) = index.and_then(|index| sessions.get(index)) else {
            return Ok(self.language.no_such_session());
        };
        self.engine
            .store
            .switch_session(&place, session.id.clone())
            .await?;
        Ok(self.language.switched(self.name_of(session)))
    }

    pub(super) async fn clear_session(&self) -> Result<String> {
        let Some(session) = self.session().await? else {
            return Ok(self.language.no_such_session());
        };
        self.engine.store.clear_session(&session.id).await?;
        Ok(self.language.cleared())
    }

    pub(super) async fn model(&self, words: &str) -> Result<String> {
        let Some(session) = self.session().await? else {
            return Ok(self.language.no_such_session());
        };
        let (models, providers) = (
            &self.engine.models,
            escape(&self.engine.models.providers().join(", ")),
        );
        let choice = match words {
            "" => session.model,
            words if is_reset(words) => None,
            words => Some(self.choose_model(session.model.unwrap_or_default(), words)),
        };
        if !words.is_empty() {
            if choice.is_some()
                && models
                    .usable(Layers {
                        run: choice.as_ref(),
                        member: None,
                    })
                    .is_err()
            {
                return Ok(self.language.unusable_model(providers));
            }
            let choice = choice.clone();
            self.engine
                .store
                .update_session(&session.id, |session| session.model = choice)
                .await?;
        }
        let ModelChoice {
            provider, model, ..
        } = models.in_effect(choice.as_ref());
        let name = escape(
            &provider
                .into_iter()
                .chain(model)
                .collect::<Vec<_>>()
                .join("/"),
        );
        Ok(if words.is_empty() {
            self.language.model_is(name, providers)
        } else {
            self.language.model_set(name)
        })
    }

    /// Reads `PROVIDER MODEL`, `PROVIDER/MODEL`, `PROVIDER` or `MODEL`.
    fn choose_model(&self, old: ModelChoice, words: &str) -> ModelChoice {
        let is_provider = |name: &str| self.engine.config.providers.contains_key(name);
        let spelled = |name: &str| {
            if is_provider(name) {
                name.to_owned()
            } else {
                fold(name)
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
        // A key and an address belong to the provider that they were given for.
        ModelChoice {
            provider: Some(spelled(provider)),
            model: model.map(String::from),
            api_base: None,
            api_key: None,
            ..old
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
        let set = |session: &mut Session| {
            let persona = session.persona.get_or_insert_default();
            match tone {
                Some(tone) => persona.insert("tone".into(), tone.into()),
                None => persona.remove("tone"),
            };
        };
        self.engine.store.update_session(&session.id, set).await?;
        Ok(self.language.persona_set())
    }

    fn name_of(&self, session: &Session) -> String {
        if session.name.is_empty() {
            self.language.unnamed_session()
        } else {
            escape(&excerpt(&session.name, 60))
        }
    }
}
