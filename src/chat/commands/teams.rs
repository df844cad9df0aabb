//! `/team` and `@NAME`.

use teamgate_adapters::markdown::escape;

use super::context::CommandContext;
use crate::{
    config::Language,
    run::excerpt,
    service::{Material, Work},
    store::Result,
    team::{Member, Team},
};

const LISTED_TEAMS: usize = 500;

impl CommandContext<'_> {
    pub(super) async fn list_teams(&mut self) -> Result<()> {
        let teams = self
            .services
            .rules
            .teams(&self.origin, LISTED_TEAMS)
            .await?;
        let lines: Vec<_> = teams
            .iter()
            .map(|team| format!("- {}", headline(team)))
            .collect();
        self.say(if teams.is_empty() {
            self.language.no_teams()
        } else {
            self.language.teams(lines.join("\n"))
        });
        Ok(())
    }

    pub(super) async fn run_team(&mut self, id: &str, task: String) -> Result<()> {
        let stored = self.services.teams.get(id).await?;
        let Some(stored) = stored.filter(|stored| stored.team.is_active) else {
            return self.list_teams().await;
        };
        let earlier = self.replied_run().await?;
        let quote = earlier.is_none() || task.trim().is_empty() || self.quotes_a_selection();
        let goal = self.goal(task, quote);
        if goal.is_empty() {
            self.say(introduce(&stored.team, self.language));
            return Ok(());
        }
        let work = Work::Team {
            stored: &stored,
            goal: goal.text,
        };
        let material = Material {
            attachments: goal.attachments,
            continues: earlier,
            ..Material::default()
        };
        self.start(work, self.session().await?, material).await;
        Ok(())
    }
}

fn headline(team: &Team) -> String {
    let aliases: String = team
        .aliases
        .iter()
        .map(|alias| format!(" / {}", escape(alias)))
        .collect();
    let description = team
        .description
        .as_deref()
        .map(|text| excerpt(text, 200))
        .filter(|text| !text.is_empty());
    let description = description
        .map(|text| format!(": {}", escape(&text)))
        .unwrap_or_default();
    format!(
        "**{}**{aliases} ({}){description}",
        escape(&team.name),
        team.mode.name()
    )
}

fn introduce(team: &Team, language: Language) -> String {
    let line = |member: &Member| {
        let duty = member
            .perspective
            .as_deref()
            .filter(|_| member.task.is_empty())
            .unwrap_or(&member.task);
        let facts = [excerpt(&member.role, 60), excerpt(duty, 120)];
        let facts: Vec<_> = facts
            .iter()
            .filter(|fact| !fact.is_empty())
            .map(|fact| escape(fact))
            .collect();
        format!("- **{}** {}", escape(&member.id), facts.join(" · "))
    };
    let members: Vec<_> = team.agents.iter().map(line).collect();
    format!(
        "{}\n\n{}\n\n{}",
        headline(team),
        members.join("\n"),
        language.how_to_call(escape(&team.name))
    )
}
