//! Adding a bot, changing its settings and removing it. Its credentials are tested before they are stored.

use axum::{Form, extract::Path};
use maud::{Markup, html};
use serde_json::Value;
use teamgate_adapters::{ApiBase, KINDS, Kind as Platform, Words, kind_named};

use crate::{
    config::Key,
    console::{
        address::escaped,
        layout::{Section, heading_under},
        markdown::markdown,
        settings::{Fault, Kind, NO_HINT, PROXY_HINT, SettingsForm, locked_by},
        visit::{Answer, Problem, Visit, go},
    },
};

fn say(visit: &Visit, words: Words) -> &'static str {
    visit.t(words.english, words.chinese)
}

fn page(visit: &Visit, parent: (&str, &str), title: &str, about: &str, content: Markup) -> Answer {
    let content = html! { .page.narrow { (heading_under(parent, title, about)) (content) } };
    visit.page(Section::Channels, title, content)
}

pub async fn platforms(visit: Visit) -> Answer {
    let about = visit.t("Where do your people chat?", "你们在哪里聊天？");
    let content = html! { section.card.choices {
        @for platform in KINDS { a.button href={ "/bots/" (platform.name) } { (say(&visit, platform.title)) } }
    } };
    page(
        &visit,
        ("/channels", visit.t("Channels", "渠道")),
        visit.t("Add a bot", "添加机器人"),
        about,
        content,
    )
}

fn form<'a>(visit: &'a Visit, platform: &Platform, name: &str) -> SettingsForm<'a> {
    let action = format!("/bots/{}/{}", platform.name, escaped(name));
    let mut form = SettingsForm::new(visit, "bot", action);
    for credential in platform.credentials {
        let kind = if credential.is_secret {
            Kind::Secret
        } else {
            Kind::Line
        };
        form.add(
            &["channels", name, credential.key],
            kind,
            (credential.label, credential.label),
            NO_HINT,
        );
    }
    let (english, chinese) = match platform.api_base {
        ApiBase::Usual(usual) => (format!("Empty: {usual}"), format!("留空则为 {usual}")),
        ApiBase::Variable(_) => {
            let schemes = platform.schemes.join(":// / ");
            (
                format!("Your server's, with {schemes}://"),
                format!("你的服务器地址，以 {schemes}:// 开头"),
            )
        }
    };
    form.add(
        &["channels", name, "api_base"],
        Kind::Line,
        ("Address", "服务器地址"),
        (&english, &chinese),
    );
    form.add(
        &["channels", name, "proxy"],
        Kind::Line,
        ("Proxy", "代理"),
        PROXY_HINT,
    );
    if visit.services().config().channels.contains_key(name) {
        let ids = (
            "Ids as /id shows them, with commas.",
            "填写 /id 显示的 ID，用逗号分隔。",
        );
        form.add(
            &["channels", name, "owners"],
            Kind::List,
            ("Owners, beside the paired one", "所有者（配对者之外）"),
            ids,
        );
        form.add(
            &["channels", name, "allow_users"],
            Kind::List,
            ("People who are always admitted", "始终允许的用户"),
            ids,
        );
        form.add(
            &["channels", name, "allow_chats"],
            Kind::List,
            ("Groups that are always admitted", "始终允许的群组"),
            ids,
        );
    }
    form.set_buttons(html! {
        button.primary { (visit.t("Test and save", "测试并保存")) }
        button.quiet name="untested" value="true" { (visit.t("Save without a test", "不测试，直接保存")) }
    });
    form
}

pub async fn new(visit: Visit, Path(platform): Path<String>) -> Answer {
    let platform = kind_named(&platform).ok_or_else(|| visit.missing())?;
    let config = visit.services().config();
    let numbered = (2..).map(|number| format!("{}-{number}", platform.name));
    let mut names = [platform.name.to_owned()].into_iter().chain(numbered);
    let name = names
        .find(|name| !config.channels.contains_key(name))
        .unwrap_or_default();
    let content = html! {
        section.card { ol.steps {
            li { (markdown(say(&visit, platform.how_to), visit.language)) }
            li { (visit.t("Enter that below, and test it.", "把它填在下面并测试。")) }
            li { (visit.t(
                "Send the bot the pairing line that the next page shows. That makes you its owner.",
                "把下一页显示的配对命令私聊发给机器人，你就成为它的所有者。",
            )) }
        } }
        section.card { (form(&visit, platform, &name).draw()) }
    };
    let about = visit.t(
        format!("Its channel will be called {name}."),
        format!("它的渠道名将是 {name}。"),
    );
    page(
        &visit,
        ("/bots", visit.t("Add a bot", "添加机器人")),
        say(&visit, platform.title),
        &about,
        content,
    )
}

pub async fn edit(visit: Visit, Path(name): Path<String>) -> Answer {
    let config = visit.services().config();
    let platform = config
        .channels
        .get(&name)
        .ok_or_else(|| visit.missing())?
        .kind;
    let table = Key::of(&["channels", &name]);
    let lock = config
        .locks()
        .find(|(key, _)| *key == &table.child(platform.credentials[0].key));
    let sure = visit.t(
        format!("Disconnect {name} and forget its credentials? Its admissions and runs are kept."),
        format!("断开 {name} 并删除其凭据？许可名单和运行记录会保留。"),
    );
    let content = html! {
        section.card { (form(&visit, platform, &name).draw()) }
        form.actions method="post" action={ "/channels/" (escaped(&name)) "/remove" } {
            button.danger disabled[lock.is_some()] data-confirm=(sure) { (visit.t("Remove the bot", "移除机器人")) }
            @if let Some((_, lock)) = lock { span.hint { (locked_by(lock, visit.language)) } }
        }
    };
    page(
        &visit,
        ("/channels", visit.t("Channels", "渠道")),
        &name,
        say(&visit, platform.title),
        content,
    )
}

pub async fn save(
    visit: Visit,
    Path((platform, name)): Path<(String, String)>,
    Form(submitted): Form<Vec<(String, String)>>,
) -> Answer {
    let platform = kind_named(&platform).ok_or_else(|| visit.missing())?;
    let settings = &visit.services().settings;
    let config = visit.services().config();
    let form = form(&visit, platform, &name);
    let refuse = |key, why| form.refuse(&[Fault { key, why }]);
    let mut changes = match form.changes(&submitted) {
        Ok(changes) => changes,
        Err(faults) => return form.refuse(&faults),
    };
    if name != platform.name && !config.channels.contains_key(&name) {
        changes["channels"][&name]["kind"] = platform.name.into();
    }
    let candidate = match config.patched(&changes) {
        Ok(candidate) => candidate,
        Err(error) => return form.refuse(&[form.fault(error.into())]),
    };
    let Some(channel) = candidate.channels.get(&name) else {
        return refuse(
            None,
            visit
                .t(
                    "Give all that the bot needs to connect.",
                    "请填写连接所需的全部内容。",
                )
                .into(),
        );
    };
    if submitted.iter().all(|(name, _)| name != "untested")
        && let Err(finding) = settings.try_channel(channel).await
    {
        let problem = visit.worded(&finding.problem);
        let fix = visit.worded(&finding.fix);
        let why = visit.t(
            format!("The test failed: {problem}; {fix}."),
            format!("测试未通过：{problem}；{fix}。"),
        );
        return refuse(None, why);
    }
    match settings.patch(changes).await {
        Ok(()) => go("/channels"),
        Err(error) => form.refuse(&[form.fault(error)]),
    }
}

pub async fn remove(visit: Visit, Path(name): Path<String>) -> Answer {
    let removal = Key::of(&["channels", &name]).patch(Value::Null);
    visit
        .services()
        .settings
        .patch(removal)
        .await
        .map_err(Problem::refused)?;
    go("/channels")
}
