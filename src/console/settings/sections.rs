//! Which settings the Settings page has, and what it says of each.

use serde::Deserialize;

use super::{
    field::{Kind, Words},
    form::SettingsForm,
};
use crate::{console::visit::Visit, tools::ASSISTANT_TOOLS};

pub const NO_HINT: Words = ("", "");
pub const PROXY_HINT: Words = (
    "Such as socks5://127.0.0.1:1080",
    "例如 socks5://127.0.0.1:1080",
);
const NO_CAP: Words = ("In US dollars. Empty: no cap.", "以美元计，留空表示不限。");

/// Each is a form of its own.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Models,
    Search,
    Limits,
    Tools,
    General,
}

impl Part {
    pub const ALL: [Self; 5] = [
        Self::Models,
        Self::Search,
        Self::Limits,
        Self::Tools,
        Self::General,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Models => "models",
            Self::Search => "search",
            Self::Limits => "limits",
            Self::Tools => "tools",
            Self::General => "general",
        }
    }

    pub fn title(self, visit: &Visit) -> &'static str {
        match self {
            Self::Models => visit.t("Models and fallbacks", "模型与备用模型"),
            Self::Search => visit.t("Web search", "网页搜索"),
            Self::Limits => visit.t("Limits and caps", "上限与预算"),
            Self::Tools => visit.t("Tools and approvals", "工具与审批"),
            Self::General => visit.t("General", "通用"),
        }
    }

    pub fn form(self, visit: &Visit) -> SettingsForm<'_> {
        let name = self.name();
        let mut form =
            SettingsForm::new(visit, &format!("{name}-form"), format!("/settings/{name}"));
        match self {
            Self::Models => models(visit, &mut form),
            Self::Search => search(visit, &mut form),
            Self::Limits => limits(&mut form),
            Self::Tools => tools(visit, &mut form),
            Self::General => general(visit, &mut form),
        }
        form
    }
}

fn models(visit: &Visit, form: &mut SettingsForm) {
    let ready = visit.services().models.ready_providers();
    let providers = Kind::Choice(ready.into_iter().map(|id| (id.clone(), id)).collect());
    let in_use = visit.services().config().model.provider.clone();
    let any_model = || Kind::Model(String::new());
    form.add(
        &["model", "provider"],
        providers,
        ("Provider", "服务商"),
        (
            "With another one, name one of its models too.",
            "更换服务商时，请同时更换模型。",
        ),
    );
    form.add(
        &["model", "model"],
        Kind::Model(in_use),
        ("Model", "模型"),
        (
            "Empty: the provider's default.",
            "留空则使用服务商的默认模型。",
        ),
    );
    form.add(
        &["model", "fallback"],
        Kind::List,
        ("Fallbacks", "备用模型"),
        (
            "provider/model, with commas. They are tried in order.",
            "写作 服务商/模型，用逗号分隔，按顺序尝试。",
        ),
    );
    form.add(
        &["model", "patience"],
        Kind::Line,
        ("Wait for a provider that is down", "服务商故障时的等待时间"),
        ("Such as 15m", "例如 15m"),
    );
    form.add(
        &["model", "vision"],
        any_model(),
        ("Model for images", "识图模型"),
        (
            "Describes images for models that cannot see.",
            "为不能识图的模型描述图片。",
        ),
    );
    form.add(
        &["model", "transcribe"],
        any_model(),
        ("Model for speech", "语音转写模型"),
        ("Turns voice messages into text.", "把语音消息转成文字。"),
    );
    form.add(
        &["model", "temperature"],
        Kind::Number,
        ("Temperature", "温度"),
        ("From 0 to 2.", "0 到 2 之间。"),
    );
    form.add(
        &["model", "max_tokens"],
        Kind::Number,
        ("Longest reply, in tokens", "回复的最大 token 数"),
        NO_HINT,
    );
}

fn search(visit: &Visit, form: &mut SettingsForm) {
    let services = [
        ("", ("None", "不使用")),
        ("brave", ("Brave", "Brave")),
        ("tavily", ("Tavily", "Tavily")),
        ("bocha", ("Bocha", "博查")),
        ("searxng", ("SearXNG", "SearXNG")),
    ];
    form.add(
        &["search", "provider"],
        Kind::choice(visit, &services),
        ("Service", "搜索服务"),
        ("Gives the tool web_search.", "提供 web_search 工具。"),
    );
    form.add(
        &["search", "api_key"],
        Kind::Secret,
        ("Key", "密钥"),
        NO_HINT,
    );
    form.add(
        &["search", "api_base"],
        Kind::Line,
        ("Address", "API 地址"),
        ("Needed for SearXNG.", "SearXNG 必填。"),
    );
    form.add(
        &["search", "proxy"],
        Kind::Line,
        ("Proxy", "代理"),
        PROXY_HINT,
    );
}

fn limits(form: &mut SettingsForm) {
    let limits = [
        ("daily_cost", ("Cost in a day", "每日费用"), NO_CAP),
        ("monthly_cost", ("Cost in a month", "每月费用"), NO_CAP),
        (
            "daily_tokens",
            ("Tokens for a person in a day", "每人每日 token 数"),
            ("Owners have no limit.", "所有者不受此限。"),
        ),
        ("cost", ("Cost of a run", "单次运行的费用"), NO_CAP),
        (
            "calls",
            ("Model calls in a run", "单次运行的模型调用次数"),
            NO_HINT,
        ),
        (
            "tokens",
            ("Tokens in a run", "单次运行的 token 数"),
            NO_HINT,
        ),
        ("minutes", ("Minutes of a run", "单次运行的分钟数"), NO_HINT),
        (
            "handoffs",
            ("Hand-offs in a swarm", "接力的转交次数"),
            NO_HINT,
        ),
        (
            "rounds",
            ("Messages to one teammate", "给同一队友的消息数"),
            NO_HINT,
        ),
        ("agents", ("Agents in a run", "单次运行的智能体数"), NO_HINT),
        (
            "runs_per_chat",
            ("Runs at once in a chat", "每个聊天同时运行数"),
            NO_HINT,
        ),
        ("runs", ("Runs at once in all", "总的同时运行数"), NO_HINT),
    ];
    for (key, label, hint) in limits {
        form.add(&["limits", key], Kind::Number, label, hint);
    }
}

fn tools(visit: &Visit, form: &mut SettingsForm) {
    let yes_or_no = [("true", ("Yes", "是")), ("false", ("No", "否"))];
    form.add(
        &["tools", "approve"],
        Kind::Tools(&ASSISTANT_TOOLS),
        ("Tools that wait for approval", "需要批准的工具"),
        (
            "An owner or an approver sees each call first.",
            "每次调用都先由所有者或审批人过目。",
        ),
    );
    form.add(
        &["assistant", "tools"],
        Kind::Tools(&[]),
        ("The assistant's tools", "助手的工具"),
        NO_HINT,
    );
    form.add(
        &["assistant", "enable_skills"],
        Kind::choice(visit, &yes_or_no),
        ("The assistant may load skills", "助手可加载技能"),
        NO_HINT,
    );
    form.add(
        &["tools", "allow_hosts"],
        Kind::List,
        ("Private hosts for web_fetch", "web_fetch 可访问的内网主机"),
        (
            "Names or ranges, with commas.",
            "主机名或网段，用逗号分隔。",
        ),
    );
    form.add(
        &["tools", "proxy"],
        Kind::Line,
        ("Proxy for web_fetch", "web_fetch 的代理"),
        PROXY_HINT,
    );
}

fn general(visit: &Visit, form: &mut SettingsForm) {
    let languages = [
        ("auto", ("That of each message", "跟随每条消息")),
        ("en", ("English", "English")),
        ("zh", ("中文", "中文")),
    ];
    form.add(
        &["language"],
        Kind::choice(visit, &languages),
        ("The bots' language", "机器人的语言"),
        NO_HINT,
    );
    form.add(
        &["timezone"],
        Kind::Line,
        ("Time zone", "时区"),
        ("Such as Asia/Shanghai", "例如 Asia/Shanghai"),
    );
    form.add(
        &["keep_days"],
        Kind::Number,
        ("Days to keep a run", "运行记录保留天数"),
        ("0 keeps all.", "0 表示永久保留。"),
    );
    form.add(
        &["instructions"],
        Kind::Lines,
        ("Instructions for everyone", "通用指令"),
        (
            "Told to the assistant and to every member.",
            "会告知助手和每位成员。",
        ),
    );
    form.add(
        &["assistant", "instructions"],
        Kind::Lines,
        ("Instructions for the assistant", "给助手的指令"),
        NO_HINT,
    );
}
