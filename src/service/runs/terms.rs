//! What a chat's rules, its memory and the caps mean for a run that starts or goes on.

use super::{Runs, present_models::INLINE_TEAM};
use crate::{
    config::Config,
    engine::CapReached,
    run::{Kind, Origin, OwnersCopy, Spec, Terms},
    service::{NotAllowed, rules::with_chat_model},
    store::{Result, StoreError},
};

impl Runs {
    /// Refuses work that the rules do not allow `by`, or for which a cap leaves no room.
    pub(super) async fn check_may_spend<E>(&self, by: &Origin, spec: &Spec) -> Result<(), E>
    where
        E: From<NotAllowed> + From<CapReached> + From<StoreError>,
    {
        let team_id = self.model_source(spec).await?.team;
        let stored = match &team_id {
            Some(id) => self.store.team(id).await?,
            None => None,
        };
        let is_made_up = team_id.is_none() && spec.team.name == INLINE_TEAM;
        let team = stored.as_ref().map_or(&spec.team, |stored| &stored.team);
        self.rules
            .check_run(by, spec.kind, (!is_made_up).then_some(team))?;
        match self.engine.cap_reached(spec).await? {
            Some(cap) => Err(cap.into()),
            None => Ok(()),
        }
    }

    /// Gives a new run its chat's model, instructions and memories, and the assistant its tools.
    pub(super) async fn apply_rules(&self, spec: &mut Spec) -> Result<()> {
        let config = self.settings.now();
        let rules = spec.origin.rules(&config);
        spec.set_models(with_chat_model(spec.models(), &spec.origin, &config));
        let mut instructions = Vec::from_iter(rules.instructions);
        match spec.kind {
            Kind::Team => spec.team.show = rules.show.or(spec.team.show),
            Kind::Assistant => {
                spec.team.enable_skills = config.assistant.enable_skills;
                for assistant in &mut spec.team.agents {
                    assistant.tools.clone_from(&rules.tools);
                }
                instructions.extend(config.assistant.instructions.clone());
            }
            Kind::FollowUp => {}
        }
        instructions.retain(|text| !text.trim().is_empty());
        spec.terms = Terms {
            instructions: (!instructions.is_empty()).then(|| instructions.join("\n\n").into()),
            memories: self
                .memories
                .for_task(spec.origin.room(), &spec.goal)
                .await?,
            hides_receipt: !rules.receipts,
            owners_copy: self.owners_copy(&spec.origin, &config).await?,
        };
        Ok(())
    }

    /// `None` where no tool needs approval, or the requester gives it.
    async fn owners_copy(&self, requester: &Origin, config: &Config) -> Result<Option<OwnersCopy>> {
        let Some(address) = &requester.address else {
            return Ok(None);
        };
        if config.tools.approve.is_empty() || !self.rules.needs_an_approver(requester) {
            return Ok(None);
        }
        let owners = self.chats.owners_of(&address.channel).await?;
        Ok(Some(OwnersCopy {
            chats: owners.into_iter().map(|owner| owner.address).collect(),
            asked_in: self.chats.title(&address.room).await?,
        }))
    }
}
