//! The list of teams, and what is done to a team as a whole.

use std::sync::LazyLock;

use axum::{
    Form,
    extract::{Path, Query},
};
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    layout::{Section, empty, heading, icon},
    text,
    visit::{Answer, Problem, Visit, download, go, patch},
    words,
};
use crate::{
    config::Language,
    run::Summary,
    store::{StoredTeam, TeamError},
    team::{self, Format, Team},
};

const SHOWN_MEMBERS: usize = 6;

pub async fn list(visit: Visit) -> Answer {
    let title = visit.t("Teams", "团队");
    let about = visit.t(
        "Call one in any chat with @ and its name.",
        "在任何对话里用 @ 加名称即可调用。",
    );
    let actions = html! {
        a.button href="/evals" { (icon("usage")) (visit.t("Evals", "评测")) }
        button data-opens="import" { (icon("upload")) (visit.t("Import", "导入")) }
        a.button href="/teams/export" download="teams.toml" {
            (icon("download")) (visit.t("Export all", "全部导出"))
        }
        a.button.primary href="/teams/new" { (icon("plus")) (visit.t("New team", "新建团队")) }
    };
    let cards = cards(&visit).await?;
    visit.page(
        Section::Teams,
        title,
        html! { .page { (heading(title, about, actions)) (cards) (import_dialog(&visit)) } },
    )
}

async fn cards(visit: &Visit) -> Result<Markup, Problem> {
    let teams = visit.services().teams.all().await?;
    Ok(html! { #teams {
        @if teams.is_empty() {
            (empty("teams", visit.t("No teams yet", "还没有团队"), visit.t(
                "Build one with New team, or import a JSON or TOML file.",
                "点击“新建团队”，或导入 JSON、TOML 文件。",
            ), html! {}))
        }
        .tiles { @for stored in &teams { (card(visit, stored)) } }
    } })
}

fn card(visit: &Visit, StoredTeam { id, team, .. }: &StoredTeam) -> Markup {
    let name = team_name(team, visit.language);
    let sure = visit.t(
        format!("Delete “{name}”? Its past runs are kept."),
        format!("删除“{name}”？已有的运行记录会保留。"),
    );
    html! { article.card.tile id={ "team-" (id) } {
        header {
            h2 { a href={ "/teams/" (id) } { (name) } }
            @if team.restricted { span.badge { (visit.t("Restricted", "受限")) } }
            @if !team.is_active { span.badge { (visit.t("Inactive", "已停用")) } }
            span.tag { (words::mode(team.mode, visit.language)) }
        }
        p.hint { @for other in team.names().filter(|other| *other != name) { "@" (other) " " } }
        .muted { (text::verbatim(description(team, visit.language), visit.language)) }
        .chips {
            @for member in team.agents.iter().take(SHOWN_MEMBERS) { span.chip { (member.id) } }
            @if team.agents.len() > SHOWN_MEMBERS { span.chip { "+" (team.agents.len() - SHOWN_MEMBERS) } }
        }
        footer {
            a.button.quiet href={ "/teams/" (id) } { (visit.t("Edit", "编辑")) }
            form method="post" action={ "/teams/" (id) "/copy" } { button.quiet { (visit.t("Copy", "复制")) } }
            a.button.quiet href={ "/teams/export?id=" (id) } download={ (name) ".toml" } {
                (visit.t("Export", "导出"))
            }
            form method="post" action={ "/teams/" (id) "/delete" } {
                button.quiet.danger data-confirm=(sure) { (visit.t("Delete", "删除")) }
            }
        }
    } }
}

/// The first of its names that is in the reader's script, else its own.
pub fn team_name(team: &Team, language: Language) -> &str {
    team.names()
        .find(|name| name.is_ascii() == (language == Language::En))
        .unwrap_or(&team.name)
}

/// The stored team that a run was started from, whatever it is called by now.
/// A run that does not know its team's id goes by the name.
pub fn team_of<'a>(run: &Summary, teams: &'a [StoredTeam]) -> Option<&'a StoredTeam> {
    teams.iter().find(|stored| match &run.team_id {
        Some(id) => *id == stored.id,
        None => stored.team.names().any(|name| name == run.team_name),
    })
}

/// The whole description. A starter team's is the same in Chinese and then in English, and gives the reader's half.
pub fn description(team: &Team, language: Language) -> &str {
    let whole = team.description.as_deref().unwrap_or_default();
    static OF_STARTERS: LazyLock<Vec<String>> = LazyLock::new(|| {
        let starters = team::starters().into_iter().chain(team::first_starters());
        starters.filter_map(|team| team.description).collect()
    });
    if !OF_STARTERS.iter().any(|own| own == whole) {
        return whole;
    }
    match whole.rsplit_once('。') {
        Some((_, english)) if english.is_ascii() && english.ends_with('.') => {
            language.pick(english, &whole[..whole.len() - english.len()])
        }
        _ => whole,
    }
}

fn import_dialog(visit: &Visit) -> Markup {
    html! { dialog #import aria-labelledby="import-title" {
        form.stack method="post" action="/teams/import" {
            h2 #import-title { (visit.t("Import teams", "导入团队")) }
            label.field {
                span {
                    (visit.t(
                        "A JSON or TOML file, with one team or many",
                        "JSON 或 TOML 文件，可含一个或多个团队",
                    ))
                }
                input type="file" accept=".json,.toml" data-fills="import-text";
            }
            label.field {
                span { (visit.t("Or paste its text", "或粘贴其内容")) }
                textarea.code #import-text name="text" rows="8" required spellcheck="false" {}
            }
            label.check {
                input type="checkbox" name="replace" value="true"; (visit.t(
                    "Replace teams of the same name",
                    "替换同名团队",
                ))
            }
            #imported role="status" {}
            .actions {
                button type="button" data-closes { (visit.t("Close", "关闭")) }
                button.primary { (visit.t("Import", "导入")) }
            }
        }
    } }
}

#[derive(Deserialize)]
pub struct Upload {
    text: String,
    #[serde(default)]
    replace: bool,
}

pub async fn import(visit: Visit, Form(upload): Form<Upload>) -> Answer {
    let refuse = |why: String| {
        patch(html! { #imported role="status" { p.notice.bad { (visit.worded(&why)) } } })
    };
    // The browser and the form's decoder both put this character where bytes were not UTF-8.
    if upload.text.contains(char::REPLACEMENT_CHARACTER) {
        return refuse(visit.t(
            "The file is not UTF-8 text, so some characters are lost. Save it as UTF-8 and choose it again.",
            "文件不是 UTF-8 文本，部分字符已成乱码。请另存为 UTF-8 后重新选择。",
        ).into());
    }
    let imported = match team::import_text(&upload.text, "teams") {
        Ok(imported) => imported,
        Err(error) => return refuse(error.cause),
    };
    let names: Vec<_> = match visit
        .services()
        .teams
        .import(imported.teams, upload.replace)
        .await
    {
        Ok(saved) => saved.into_iter().map(|stored| stored.team.name).collect(),
        Err(error) => return refuse(why_not_imported(&visit, error)),
    };
    let cards = cards(&visit).await?;
    patch(html! {
        (cards)
        #imported.stack role="status" {
            p.notice.good { (visit.t("Imported: ", "已导入：")) (names.join(", ")) }
            @for note in imported.notes { p.notice { (visit.worded(&note)) } }
        }
    })
}

fn why_not_imported(visit: &Visit, error: TeamError) -> String {
    match error {
        TeamError::AlreadyStored(names) => {
            let names = names.join(", ");
            visit.t(
                format!("These teams already exist: {names}. Tick “Replace teams of the same name” to replace them."),
                format!("这些团队已存在：{names}。勾选“替换同名团队”即可替换。"),
            )
        }
        TeamError::WouldBeEmptied(name) => visit.t(
            format!("Nothing is imported, as “{name}” would be left with no members. Members go under “agents”."),
            format!("未导入任何内容：“{name}”会失去所有成员。成员应写在“agents”下。"),
        ),
        TeamError::NameTaken(name) => visit.t(
            format!("The name “{name}” is taken by another team."),
            format!("名称“{name}”已被其他团队占用。"),
        ),
        other => other.to_string(),
    }
}

#[derive(Deserialize)]
pub struct Selection {
    id: Option<String>,
}

pub async fn export(visit: Visit, Query(selection): Query<Selection>) -> Answer {
    let stored = match &selection.id {
        Some(id) => vec![
            visit
                .services()
                .teams
                .get(id)
                .await?
                .ok_or_else(|| visit.missing())?,
        ],
        None => visit.services().teams.all().await?,
    };
    // The oldest first, so that an import keeps their order.
    let teams: Vec<_> = stored.into_iter().rev().map(|stored| stored.team).collect();
    let name = match &teams[..] {
        [team] if selection.id.is_some() => team_name(team, visit.language),
        _ => "teams",
    };
    download(&format!("{name}.toml"), team::export(&teams, Format::Toml))
}

pub async fn copy(visit: Visit, Path(id): Path<String>) -> Answer {
    let original = visit
        .services()
        .teams
        .get(&id)
        .await?
        .ok_or_else(|| visit.missing())?;
    let name = team_name(&original.team, visit.language);
    let copy = visit.services().teams.copy(&original, name).await?;
    go(&format!("/teams/{}", copy.id))
}

pub async fn delete(visit: Visit, Path(id): Path<String>) -> Answer {
    visit.services().teams.delete(&id).await?;
    go("/teams")
}
