//! From no model to a real answer: a provider, its key, and one of its models. Each is tested before it is stored.

use std::sync::Arc;

use axum::{
    Form, Router,
    extract::{Path, Query},
    routing::get,
};
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::json;

use super::{
    Console,
    address::escaped,
    layout::{Section, heading_under},
    pickers,
    settings::{Fault, Kind, NO_HINT, PROXY_HINT, SettingsForm},
    visit::{Answer, Problem, Visit, go, refuse_with},
};
use crate::{
    chat,
    config::Standing,
    model::survey::Verdict,
    run::{Cause, Failure},
    service::ModelSettings,
};

pub fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/setup", get(providers))
        .route("/setup/{provider}", get(key_page).post(save_key))
        .route("/setup/{provider}/model", get(model_page).post(save_model))
        .route("/ready", get(ready))
}

fn step(visit: &Visit, title: &str, heading: Markup, content: Markup) -> Answer {
    visit.page(
        Section::Settings,
        title,
        html! { .page.narrow { (heading) (content) } },
    )
}

fn address(provider: &str) -> String {
    format!("/setup/{}", escaped(provider))
}

async fn providers(visit: Visit) -> Answer {
    let config = visit.services().config();
    let open = config
        .providers
        .iter()
        .filter(|(_, it)| !matches!(it.standing, Standing::Closed(_)));
    let (hosted, own): (Vec<_>, Vec<_>) =
        open.partition(|(_, provider)| provider.key_variable.is_some());
    let groups = [
        (visit.t("With a key", "使用密钥"), hosted),
        (
            visit.t("Your own server, or any other", "自己的服务器，或其他服务"),
            own,
        ),
    ];
    let title = visit.t("Pick a provider", "选择服务商");
    let about = visit.t(
        "Step 1 of 3. Whose models should your teams use?",
        "第 1 步，共 3 步。你的团队要使用哪家的模型？",
    );
    let content = html! { @for (name, providers) in groups { section.card.stack {
        h2 { (name) }
        .choices { @for (id, _) in providers { a.button href=(address(id)) { (id) } } }
    } } };
    step(
        &visit,
        title,
        heading_under(("/settings", visit.t("Settings", "设置")), title, about),
        content,
    )
}

fn key_form<'a>(visit: &'a Visit, provider: &str) -> Result<SettingsForm<'a>, Problem> {
    let config = visit.services().config();
    let settings = config
        .providers
        .get(provider)
        .ok_or_else(|| visit.missing())?;
    let key_hint = match settings.key_variable {
        Some(_) => NO_HINT,
        None => ("If the server asks for one.", "服务器需要时才填写。"),
    };
    let usual = settings
        .api_base
        .as_deref()
        .filter(|_| config.values()["providers"].get(provider).is_none());
    let address_hint = match usual {
        Some(usual) => (format!("Empty: {usual}"), format!("留空则为 {usual}")),
        None => (
            "Such as https://example.com/v1".into(),
            "例如 https://example.com/v1".into(),
        ),
    };
    let mut form = SettingsForm::new(visit, "provider", address(provider));
    form.add(
        &["providers", provider, "api_key"],
        Kind::Secret,
        ("Key", "密钥"),
        key_hint,
    );
    form.add(
        &["providers", provider, "api_base"],
        Kind::Line,
        ("Address", "API 地址"),
        (&address_hint.0, &address_hint.1),
    );
    form.add(
        &["providers", provider, "proxy"],
        Kind::Line,
        ("Proxy", "代理"),
        PROXY_HINT,
    );
    form.set_buttons(html! {
        button.primary { (visit.t("Test and save", "测试并保存")) }
        button.quiet name="untested" value="true" { (visit.t("Save without a test", "不测试，直接保存")) }
    });
    Ok(form)
}

async fn key_page(visit: Visit, Path(provider): Path<String>) -> Answer {
    let about = visit.t(
        "Step 2 of 3. Paste its key. The test is one tiny call.",
        "第 2 步，共 3 步。粘贴密钥，测试只会发起一次极小的调用。",
    );
    let heading = heading_under(("/setup", visit.t("Providers", "服务商")), &provider, about);
    step(
        &visit,
        &provider,
        heading,
        html! { section.card { (key_form(&visit, &provider)?.draw()) } },
    )
}

async fn save_key(
    visit: Visit,
    Path(provider): Path<String>,
    Form(submitted): Form<Vec<(String, String)>>,
) -> Answer {
    let form = key_form(&visit, &provider)?;
    if submitted.iter().any(|(name, _)| name == "untested") {
        return form.save(&submitted).await;
    }
    let changes = match form.changes(&submitted) {
        Ok(changes) => changes,
        Err(faults) => return form.refuse(&faults),
    };
    let candidate = match visit.services().config().patched(&changes) {
        Ok(candidate) => candidate,
        Err(error) => return form.refuse(&[form.fault(error.into())]),
    };
    let verdict = ModelSettings::try_out(&candidate, &provider, None).await;
    // What only this model lacks says nothing against the key, and the next step picks another.
    if let Some(Verdict::Fails(failure)) = &verdict
        && !matches!(
            failure.cause,
            Cause::NoSuchModel | Cause::Rejected | Cause::Empty
        )
    {
        let why = test_failed(&visit, failure);
        return form.refuse(&[Fault { key: None, why }]);
    }
    if let Err(error) = visit.services().settings.patch(changes).await {
        return form.refuse(&[form.fault(error)]);
    }
    let has_answered = matches!(verdict, Some(Verdict::Answers | Verdict::RefusesTools(_)));
    go(&format!(
        "{}/model?answered={has_answered}",
        address(&provider)
    ))
}

fn test_failed(visit: &Visit, failure: &Failure) -> String {
    let cause = chat::cause(failure.cause, visit.language);
    let detail = &failure.detail;
    visit.t(
        format!("The test failed: {cause} ({detail})"),
        format!("测试未通过：{cause}（{detail}）"),
    )
}

/// What the test of the step before has shown.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Tested {
    answered: bool,
    refuses_tools: bool,
}

async fn model_page(
    visit: Visit,
    Path(provider): Path<String>,
    Query(tested): Query<Tested>,
) -> Answer {
    let listing = visit
        .services()
        .models
        .list(Some(&provider))
        .await
        .map_err(|_| visit.missing())?;
    let models = &listing.models;
    let suggested = models
        .iter()
        .position(|model| model.in_use)
        .or(models.iter().position(|model| model.default));
    let title = visit.t("Pick a model", "选择模型");
    let about = visit.t(
        "Step 3 of 3. The assistant uses it, and so does every team that has none of its own.",
        "第 3 步，共 3 步。助手和没有单独设置模型的团队都会使用它。",
    );
    let content = html! {
        @if tested.answered {
            p.notice.good { (visit.t("The test has passed, and the provider is saved.", "测试通过，服务商已保存。")) }
        }
        @for note in &listing.notes { p.notice { (visit.worded(note)) } }
        form.card.stack method="post" action={ (address(&provider)) "/model" } autocomplete="off" {
            @if !models.is_empty() { .field {
                label for="listed" { (visit.t("Model", "模型")) }
                select #listed name="listed" { @for (place, model) in models.iter().enumerate() {
                    @let facts = pickers::facts(&visit, model);
                    option value=(model.model) selected[Some(place) == suggested] {
                        (model.model) @if !facts.is_empty() { " · " (facts) }
                    }
                } }
            } }
            label.field {
                span { (visit.t("A model that is not listed", "未列出的模型")) }
                input name="other" required[models.is_empty()];
            }
            #outcome role="status" {}
            .actions {
                button.primary { (visit.t("Test and use it", "测试并使用")) }
                span.hint.working { (visit.t("One moment…", "请稍候…")) }
            }
        }
    };
    step(
        &visit,
        title,
        heading_under((&address(&provider), &provider), title, about),
        content,
    )
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Picked {
    listed: String,
    other: String,
}

async fn save_model(
    visit: Visit,
    Path(provider): Path<String>,
    Form(picked): Form<Picked>,
) -> Answer {
    let refuse =
        |why: String| refuse_with(html! { #outcome role="status" { p.notice.bad { (why) } } });
    let model = match picked.other.trim() {
        "" => picked.listed.as_str(),
        other => other,
    };
    let config = visit.services().config();
    let changes = json!({"model": {"provider": provider, "model": model}});
    // A lock is told of before a call is paid for.
    if let Err(error) = config.patched(&changes) {
        return refuse(visit.worded(&error.to_string()));
    }
    let verdict = ModelSettings::try_out(&config, &provider, Some(model)).await;
    if let Some(Verdict::Fails(failure)) = &verdict {
        return refuse(test_failed(&visit, failure));
    }
    if let Err(error) = visit.services().settings.patch(changes).await {
        return refuse(visit.worded(&error.to_string()));
    }
    let refuses_tools = matches!(verdict, Some(Verdict::RefusesTools(_)));
    go(&format!(
        "/ready?answered=true&refuses_tools={refuses_tools}"
    ))
}

async fn ready(visit: Visit, Query(tested): Query<Tested>) -> Answer {
    let name = visit.services().models.name_in_effect(None);
    let title = visit.t("The model is set", "模型已配置");
    let content = html! {
        @if tested.answered { p.notice.good { (visit.t("It has answered the test.", "它已通过测试。")) } }
        @if tested.refuses_tools { p.notice { (visit.t(
            "It cannot call tools, which the assistant and supervisor, swarm and mesh teams need.",
            "它不能调用工具，而助手以及主管、接力、协作网模式的团队都需要工具。",
        )) } }
        section.card.stack {
            p { (visit.t(
                "Give a team a task here, or add a bot so that your teams work in your own chats.",
                "现在可以在这里给团队布置任务，也可以添加机器人，让团队在你的聊天里工作。",
            )) }
            .actions {
                a.button.primary href="/" { (visit.t("Go to the chat", "前往对话")) }
                a.button href="/bots" { (visit.t("Add a bot", "添加机器人")) }
            }
        }
    };
    step(
        &visit,
        title,
        heading_under(("/settings", visit.t("Settings", "设置")), title, &name),
        content,
    )
}
