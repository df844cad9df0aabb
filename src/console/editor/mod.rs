//! The team editor. Every keystroke and button sends the form, and gets back the editor as it should now look.

mod draft;
mod fields;
mod member;
#[cfg(test)]
mod tests;
mod view;

use axum::{Form, extract::Path};
use maud::html;

use self::{
    draft::{EditedTeam, Flaw, SubmittedForm},
    fields::Editor,
};
use super::{
    layout::Section,
    visit::{Answer, Problem, Visit, go, patch},
};
use crate::{
    service::{Request, Work},
    store::{StoredTeam, TeamError},
    team::{Mode, Team},
};

/// `new` stands for a team that is not stored yet.
async fn stored(visit: &Visit, id: &str) -> Result<StoredTeam, Problem> {
    match id {
        "new" => Ok(StoredTeam::new(Team::new("", Mode::Pipeline, Vec::new()))),
        id => visit
            .services()
            .teams
            .get(id)
            .await?
            .ok_or_else(|| visit.missing()),
    }
}

pub async fn page(visit: Visit, Path(id): Path<String>) -> Answer {
    let stored = stored(&visit, &id).await?;
    let mut draft = EditedTeam {
        team: stored.team,
        open: None,
        revision: 0,
    };
    if id == "new" {
        draft.act("add");
    }
    let editor = Editor {
        visit: &visit,
        id: &id,
        draft: &draft,
        model: stored.model.as_ref(),
        flaw: None,
    };
    visit.page(Section::Teams, editor.title(), editor.draw())
}

pub async fn submit(
    visit: Visit,
    Path(id): Path<String>,
    Form(fields): Form<Vec<(String, String)>>,
) -> Answer {
    let stored = stored(&visit, &id).await?;
    let typed = SubmittedForm {
        fields,
        language: visit.language,
    };
    let mut draft: EditedTeam = serde_json::from_str(typed.get("draft").unwrap_or_default())
        .map_err(|_| {
            Problem::refused(visit.t(
                "This page is out of date. Reload it.",
                "此页已过期，请刷新。",
            ))
        })?;
    let action = typed.get("do").unwrap_or_default();
    let mut read = draft.read(&typed);
    // Closing a member would lose the text that could not be read, unless it is the member that goes.
    if read.is_ok()
        || draft
            .open
            .is_some_and(|open| action == format!("remove {open}"))
    {
        draft.act(action);
        read = Ok(());
    }
    let is_final = matches!(action, "save" | "try");
    let checked = read.and_then(|()| {
        let mut team = draft.team.clone();
        // A name is asked for only on saving, and its absence hides no other flaw.
        if team.name.is_empty() && action != "save" {
            team.name = visit.t("Untitled team", "未命名团队").into();
        }
        team.validate()?;
        Ok(StoredTeam {
            team,
            model: typed.model(stored.model.as_ref(), &visit.services().models)?,
            ..stored.clone()
        })
    });
    let flaw = match (checked, action) {
        (Err(flaw), _) => Some(flaw),
        (Ok(team), "save") => match visit.services().teams.save(team).await {
            Err(TeamError::NameTaken(name)) => Some(taken(&visit, &draft.team, &name)),
            saved => return saved.map_err(Problem::from).and_then(|_| go("/teams")),
        },
        (Ok(team), "try") => {
            return trial(&visit, team, typed.get("goal").unwrap_or_default()).await;
        }
        (Ok(team), _) => first_taken(&visit, &team).await?,
    };
    if let Some(member) = flaw
        .as_ref()
        .and_then(|flaw| flaw.member)
        .filter(|&it| is_final && draft.open != Some(it))
    {
        draft.act(&format!("open {member}"));
    }
    patch(
        Editor {
            visit: &visit,
            id: &id,
            draft: &draft,
            model: stored.model.as_ref(),
            flaw,
        }
        .draw(),
    )
}

async fn first_taken(visit: &Visit, edited: &StoredTeam) -> Result<Option<Flaw>, Problem> {
    let name = visit.services().teams.first_taken_name(edited).await?;
    Ok(name.map(|name| taken(visit, &edited.team, &name)))
}

fn taken(visit: &Visit, team: &Team, name: &str) -> Flaw {
    let message = visit.t(
        format!("Another team is called “{name}”."),
        format!("已有团队叫“{name}”。"),
    );
    Flaw::new(if team.name == name { "name" } else { "aliases" }, message)
}

/// Runs the team as it stands in the form, saved or not.
async fn trial(visit: &Visit, team: StoredTeam, goal: &str) -> Answer {
    if goal.trim().is_empty() {
        return Err(Problem::refused(visit.t(
            "Write a task for the team first.",
            "请先写下要交给团队的任务。",
        )));
    }
    let request = Request {
        origin: visit.origin(),
        session: None,
        key: None,
    };
    let work = Work::Team {
        stored: &team,
        goal: goal.replace("\r\n", "\n"),
    };
    let run = visit.services().runs.start(work, request).await?.run();
    patch(html! { #trial data-own {
        div id={ "trial-" (run.id) } data-live={ "/runs/" (run.id) "?brief=true" } {
            p.muted { (visit.t("Starting…", "正在启动…")) }
        }
    } })
}
