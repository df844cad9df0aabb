//! What has become of a team elsewhere while it was being edited, and the ways to save it even so.

use maud::{Markup, html};
use serde_json::{Value, json};

use super::draft::{EditedTeam, version};
use crate::{console::visit::Visit, run::excerpt, store::StoredTeam};

const VALUE_CHARS: usize = 200;

pub enum Conflict {
    /// It has been saved as this.
    Changed(Box<StoredTeam>),
    Deleted,
}

impl Conflict {
    pub fn draw(&self, visit: &Visit, draft: &EditedTeam) -> Markup {
        html! { section.notice.stack #conflict role="alert" tabindex="-1" { @match self {
            Self::Deleted => {
                p {
                    strong { (visit.t("This team has been deleted elsewhere. ", "此团队已在别处被删除。")) }
                    (visit.t("Your edits are still here.", "你的修改仍保留在此页。"))
                    @if draft.has_key() {
                        (visit.t(" Its key went with it, so enter that again.", "它的密钥已一并删除，请重新输入。"))
                    }
                }
                .actions { button name="do" value="save-new" { (visit.t("Save it anew", "重新保存")) } }
            }
            Self::Changed(other) => {
                p {
                    strong { (visit.t("This team has been changed elsewhere. ", "此团队已在别处被修改。")) }
                    (visit.t(
                        "Your edits are not saved. Where the saved team differs from this page, it has:",
                        "你的修改尚未保存。已保存的版本与此页不同之处：",
                    ))
                }
                ul { @for (field, value) in differences(visit, draft, other) {
                    li { code { (field) } ": " (excerpt(&value, VALUE_CHARS)) }
                } }
                .actions {
                    a.button href={ "/teams/" (other.id) } target="_blank" {
                        (visit.t("Open the saved team", "打开已保存的版本"))
                    }
                    button name="do" value="save-new" { (visit.t("Save mine as a new team", "另存为新团队")) }
                    button.danger name="do" value={ "save-over " (version(other)) } {
                        (visit.t("Replace it with mine", "用我的版本覆盖"))
                    }
                }
            }
        } } }
    }
}

/// Each field as files name it, with the value that it has in `saved`.
fn differences(visit: &Visit, draft: &EditedTeam, saved: &StoredTeam) -> Vec<(String, String)> {
    let mut found = differing_fields("", &json!(draft.team), &json!(saved.team));
    found.retain(|(field, _)| field != "agents");
    let ids = |members: &[crate::team::Member]| {
        let ids: Vec<_> = members.iter().map(|member| member.id.as_str()).collect();
        ids.join(", ")
    };
    if ids(&draft.team.agents) != ids(&saved.team.agents) {
        found.push(("agents".into(), ids(&saved.team.agents)));
    }
    for member in &saved.team.agents {
        if let Some(place) = draft.team.position(&member.id) {
            let prefix = format!("{}.", member.id);
            found.extend(differing_fields(
                &prefix,
                &json!(draft.team.agents[place]),
                &json!(member),
            ));
        }
    }
    let model = EditedTeam::of(saved.clone()).model;
    if model != draft.model {
        let mut name = visit.services().models.name_in_effect(saved.model.as_ref());
        if let Some(key) = model.and_then(|model| model.api_key) {
            name += &format!(" · {}", key.expose());
        }
        found.push(("model".into(), name));
    }
    found
}

fn differing_fields(prefix: &str, mine: &Value, saved: &Value) -> Vec<(String, String)> {
    let fields = saved.as_object().into_iter().flatten();
    let differing = fields.filter(|(field, value)| mine[field.as_str()] != **value);
    differing
        .map(|(field, value)| (format!("{prefix}{field}"), value.to_string()))
        .collect()
}
