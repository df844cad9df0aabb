//! The model settings that a run would get if it started now, for a retry or a follow-up.

use super::Runs;
use crate::{
    run::{Kind, ModelSource, RunModels, Spec},
    service::rules::with_chat_model,
    store::Result,
};

/// What a team that was made up for one run is called.
pub(super) const INLINE_TEAM: &str = "inline";

impl Runs {
    /// Those of its team or its session, over its chat's.
    pub(super) async fn present_models(&self, spec: &Spec) -> Result<RunModels> {
        let own = self.own_models(spec).await?;
        Ok(with_chat_model(own, &spec.origin, &self.settings.now()))
    }

    /// What came from a team or a session that has been deleted stays as it is.
    async fn own_models(&self, spec: &Spec) -> Result<RunModels> {
        let source = self.model_source(spec).await?;
        let mut models = spec.models();
        if let Some(id) = &source.team {
            let Some(stored) = self.store.team(id).await? else {
                return Ok(models);
            };
            for (member, model) in spec.team.agents.iter().zip(&mut models.members) {
                if let Some(present) = stored.team.agents.iter().find(|it| it.id == member.id) {
                    *model = present.model.clone();
                }
            }
            if stored.model.is_some() || source.session.is_none() {
                models.run = stored.model;
                return Ok(models);
            }
        }
        if let Some(id) = &source.session
            && let Some(session) = self.store.session(id).await?
        {
            models.run = session.model;
        }
        Ok(models)
    }

    /// A run that 0.1 started knows its team only by name.
    pub(super) async fn model_source(&self, spec: &Spec) -> Result<ModelSource> {
        if let Some(source) = &spec.model_source {
            return Ok(source.clone());
        }
        let mut source = ModelSource {
            team: None,
            session: spec.session.clone(),
        };
        if spec.kind != Kind::Assistant && spec.team.name != INLINE_TEAM {
            let stored = self.store.team_named(&spec.team.name).await?;
            source.team = stored.map(|stored| stored.id);
        }
        Ok(source)
    }
}
