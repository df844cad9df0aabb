//! One chat's page: its rules, and what is remembered there.

use axum::{Form, extract::Path};
use maud::html;

use super::memory;
use crate::{
    config::split_address,
    console::{
        address::escaped,
        layout::{Section, heading_under},
        settings::{Kind, NO_HINT, SettingsForm},
        visit::{Answer, Problem, Visit},
    },
};

/// In an address, it stands for all of a bot's chats.
const ALL: &str = "*";

pub async fn page(visit: Visit, Path(address): Path<String>) -> Answer {
    let form = form(&visit, &address)?;
    let is_for_all = split_address(&address).is_some_and(|(_, chat)| chat == ALL);
    let known = visit.services().chats.all().await?;
    let title = known
        .iter()
        .find(|chat| chat.address() == address && !chat.title.is_empty());
    let title = title.map_or(&address, |chat| &chat.title);
    let inherits = if is_for_all {
        visit.t("An empty field is the default.", "留空的项使用默认值。")
    } else {
        visit.t(
            "An empty field follows the rules for all of the bot's chats.",
            "留空的项沿用该机器人所有聊天的默认规则。",
        )
    };
    let content = html! { .page.narrow {
        (heading_under(("/chats", visit.t("Chats", "聊天与用户")), title, if *title == address { "" } else { &address }))
        section.card.stack { h2 { (visit.t("Rules", "规则")) } p.hint { (inherits) } (form.draw()) }
        @if !is_for_all { (memory::section(&visit, &address).await?) }
    } };
    visit.page(Section::Chats, title, content)
}

pub async fn save(
    visit: Visit,
    Path(address): Path<String>,
    Form(submitted): Form<Vec<(String, String)>>,
) -> Answer {
    form(&visit, &address)?.save(&submitted).await
}

fn form<'a>(visit: &'a Visit, address: &str) -> Result<SettingsForm<'a>, Problem> {
    let config = visit.services().config();
    let has_bot =
        split_address(address).is_some_and(|(channel, _)| config.channels.contains_key(channel));
    if !has_bot {
        return Err(visit.missing());
    }
    let inherited = ("", ("Inherited", "沿用默认"));
    let yes_or_no = || {
        Kind::choice(
            visit,
            &[inherited, ("true", ("Yes", "是")), ("false", ("No", "否"))],
        )
    };
    let mentions = [
        inherited,
        ("anywhere", ("Anywhere in a message", "消息中的任何位置")),
        ("start", ("Only at its start", "仅限消息开头")),
    ];
    let shows = [
        inherited,
        ("steps", ("Every member's result", "每位成员的结果")),
        ("answer", ("Only the answer", "只有最终答案")),
    ];
    let rules = [
        (
            "teams",
            Kind::OptionalList,
            ("Teams that run here", "可在此运行的团队"),
            (
                "Names, with commas. [] allows none.",
                "名称用逗号分隔，[] 表示都不允许。",
            ),
        ),
        (
            "default_team",
            Kind::Line,
            ("Default team", "默认团队"),
            (
                "It gets what would go to the assistant.",
                "原本发给助手的消息会交给它。",
            ),
        ),
        (
            "assistant",
            yes_or_no(),
            ("The assistant answers", "启用助手"),
            NO_HINT,
        ),
        (
            "tools",
            Kind::OptionalList,
            ("The assistant's tools", "助手的工具"),
            ("With commas. [] gives none.", "用逗号分隔，[] 表示不提供。"),
        ),
        (
            "model",
            Kind::Model(String::new()),
            ("Model", "模型"),
            ("provider/model", "写作 服务商/模型"),
        ),
        (
            "models",
            Kind::OptionalList,
            ("Models that anyone may choose", "人人可选的模型"),
            (
                "provider/model, with commas.",
                "写作 服务商/模型，用逗号分隔。",
            ),
        ),
        (
            "approvers",
            Kind::OptionalList,
            ("Approvers, beside the owners", "审批人（所有者之外）"),
            (
                "Ids, with commas. With requester, people approve their own tool calls.",
                "ID 用逗号分隔。填 requester 则各人可批准自己的工具调用。",
            ),
        ),
        (
            "daily_cost",
            Kind::Number,
            ("Cost in a day", "每日费用上限"),
            ("In US dollars.", "以美元计。"),
        ),
        (
            "mentions",
            Kind::choice(visit, &mentions),
            ("Where @NAME calls a team", "@名称 生效的位置"),
            NO_HINT,
        ),
        (
            "show",
            Kind::choice(visit, &shows),
            ("Post to the chat", "发到聊天里的内容"),
            NO_HINT,
        ),
        (
            "receipts",
            yes_or_no(),
            ("Cards show tokens and cost", "卡片显示 token 和费用"),
            NO_HINT,
        ),
        (
            "context",
            Kind::Number,
            (
                "Recent messages that a run is given",
                "提供给运行的最近消息数",
            ),
            NO_HINT,
        ),
        (
            "instructions",
            Kind::Lines,
            ("Instructions", "指令"),
            (
                "Told to the assistant and to every member.",
                "会告知助手和每位成员。",
            ),
        ),
    ];
    let mut form = SettingsForm::new(visit, "rules", format!("/chats/{}", escaped(address)));
    for (key, kind, label, hint) in rules {
        form.add(&["chats", address, key], kind, label, hint);
    }
    Ok(form)
}
