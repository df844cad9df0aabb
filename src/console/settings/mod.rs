//! The Settings page, and the form that every page with settings uses.

mod field;
mod form;
mod sections;

use std::sync::Arc;

use axum::{
    Form, Router,
    extract::Path,
    routing::{get, post},
};
use maud::{Markup, html};

use self::sections::Part;
pub use self::{
    field::{Kind, locked_by},
    form::{Fault, SettingsForm},
    sections::{NO_HINT, PROXY_HINT},
};
use super::{
    Console,
    address::escaped,
    layout::{Section, heading, icon},
    visit::{Answer, Visit},
};

pub fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/settings", get(page))
        .route("/settings/{part}", post(save))
}

async fn page(visit: Visit) -> Answer {
    let title = visit.t("Settings", "设置");
    let about = visit.t(
        "A change takes effect at once. What the file or the environment sets is locked here.",
        "修改立即生效。由配置文件或环境变量设置的项在此处被锁定。",
    );
    let content = html! { .page.narrow {
        (heading(title, about, html! {}))
        (providers(&visit))
        @for part in Part::ALL {
            section.card.stack id=(part.name()) { h2 { (part.title(&visit)) } (part.form(&visit).draw()) }
        }
    } };
    visit.page(Section::Settings, title, content)
}

/// Those that have a key or a table, and the one in use.
fn providers(visit: &Visit) -> Markup {
    let config = visit.services().config();
    let values = config.values();
    let tables = values["providers"].as_object().into_iter().flatten();
    html! { section.card.stack {
        header {
            h2 { (visit.t("Providers and keys", "服务商与密钥")) }
            a.button href="/setup" { (icon("plus")) (visit.t("Add a provider", "添加服务商")) }
        }
        @if visit.is_dry_run() {
            p.hint { (visit.t("None is set up, so every run is a dry run.", "尚未配置，所有运行都只是演练。")) }
        }
        ol.rows { @for (id, table) in tables { li.entry {
            div {
                strong { (id) }
                span.hint {
                    (table["api_base"].as_str().unwrap_or_default())
                    @if let Some(mask) = table["api_key"].as_str() { " · " (mask) }
                }
            }
            @if *id == config.model.provider { span.badge data-state="done" { (visit.t("In use", "使用中")) } }
            a.button href={ "/setup/" (escaped(id)) } { (visit.t("Key and address", "密钥与地址")) }
            a.button href={ "/setup/" (escaped(id)) "/model" } { (visit.t("Pick a model", "选择模型")) }
        } } }
    } }
}

async fn save(
    visit: Visit,
    Path(part): Path<Part>,
    Form(submitted): Form<Vec<(String, String)>>,
) -> Answer {
    part.form(&visit).save(&submitted).await
}
