//! The team editor. Every keystroke and button sends the form, and gets back the editor as it should now look.

mod conflict;
mod draft;
mod fields;
mod form;
mod member;
#[cfg(test)]
mod tests;
mod view;

use axum::{Form, extract::Path};
use maud::html;

use self::{
    conflict::Conflict,
    draft::{EditedTeam, version},
    fields::Editor,
    form::{Flaw, SubmittedForm},
};
use super::{
    layout::Section,
    typed,
    visit::{Answer, Problem, Visit, go, patch},
};
use crate::{
    service::{Request, Work},
    store::{StoredTeam, TeamError},
    team::{Mode, Team},
};

/// Stands in an address for a team that is not stored yet.
const NEW: &str = "new";

pub async fn page(visit: Visit, Path(id): Path<String>) -> Answer {
    let draft = if id == NEW {
        let mut draft = EditedTeam::of(StoredTeam::new(Team::new("", Mode::Pipeline, Vec::new())));
        draft.act("add");
        draft
    } else {
        let stored = visit.services().teams.get(&id).await?;
        EditedTeam::of(stored.ok_or_else(|| visit.missing())?)
    };
    let editor = Editor::new(&visit, &id, &draft);
    visit.page(Section::Teams, editor.title(), editor.draw())
}

pub async fn submit(
    visit: Visit,
    Path(id): Path<String>,
    Form(fields): Form<Vec<(String, String)>>,
) -> Answer {
    let form = SubmittedForm {
        fields,
        language: visit.language,
    };
    let mut draft =
        EditedTeam::from_json(form.get("draft").unwrap_or_default()).ok_or_else(|| {
            Problem::refused(visit.t(
                "This page is out of date. Reload it.",
                "此页已过期，请刷新。",
            ))
        })?;
    let action = form.get("do").unwrap_or_default();
    let saves = action.starts_with("save");
    let read = draft.read_and_act(&form, action);
    let is_blocked = read.is_err();

    let teams = &visit.services().teams;
    let stored = teams.get(&id).await?;
    let edited = read.and_then(|()| validated(&visit, &form, &draft, stored.as_ref(), saves));
    let flaw = match edited {
        Err(flaw) => Some(flaw),
        Ok(edited) if action == "try" => {
            return trial(&visit, edited, form.get("goal").unwrap_or_default()).await;
        }
        Ok(edited) if saves => match save(&visit, &id, &draft, edited, action).await {
            Ok(true) => return go("/teams"),
            Ok(false) => None,
            Err(TeamError::NameTaken(name)) => Some(taken(&visit, &draft.team, &name)),
            Err(error) => return Err(error.into()),
        },
        Ok(edited) => first_taken(&visit, &edited).await?,
    };
    if (saves || action == "try")
        && let Some(member) = flaw.as_ref().and_then(|flaw| flaw.member)
    {
        draft.open = Some(member);
    }
    let conflict = match teams.get(&id).await? {
        None if id != NEW => Some(Conflict::Deleted),
        Some(other) if version(&other) != draft.version => Some(Conflict::Changed(Box::new(other))),
        _ => None,
    };
    let editor = Editor {
        flaw,
        conflict,
        is_blocked,
        ..Editor::new(&visit, &id, &draft)
    };
    patch(editor.draw())
}

/// The draft and the form's model in the place of those of `stored`.
fn validated(
    visit: &Visit,
    form: &SubmittedForm,
    draft: &EditedTeam,
    stored: Option<&StoredTeam>,
    needs_name: bool,
) -> Result<StoredTeam, Flaw> {
    let mut team = draft.team.clone();
    // A name is asked for only on saving, and its absence hides no other flaw.
    if team.name.is_empty() && !needs_name {
        team.name = visit.t("Untitled team", "未命名团队").into();
    }
    team.validate()?;
    let mut edited = stored
        .cloned()
        .unwrap_or_else(|| StoredTeam::new(team.clone()));
    edited.model = form.model(edited.model.as_ref(), &visit.services().models)?;
    edited.team = team;
    Ok(edited)
}

/// Whether it was saved. It replaces only the version that was opened, or the one that `save-over` names.
async fn save(
    visit: &Visit,
    id: &str,
    draft: &EditedTeam,
    edited: StoredTeam,
    action: &str,
) -> Result<bool, TeamError> {
    let teams = &visit.services().teams;
    if id == NEW || action == "save-new" {
        let new = StoredTeam {
            model: edited.model,
            ..StoredTeam::new(edited.team)
        };
        teams.save(new).await?;
        return Ok(true);
    }
    let named = action
        .strip_prefix("save-over ")
        .and_then(|shown| shown.parse().ok());
    if version(&edited) != named.unwrap_or(draft.version) {
        return Ok(false);
    }
    teams.save_unless_changed(edited).await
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
        goal: typed::lines(goal),
    };
    let run = visit.services().runs.start(work, request).await?.run();
    patch(html! { #trial data-own data-aside {
        div id={ "trial-" (run.id) } data-live={ "/runs/" (run.id) "?brief=true" } {
            p.muted { (visit.t("Starting…", "正在启动…")) }
        }
    } })
}
