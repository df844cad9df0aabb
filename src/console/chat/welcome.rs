//! What an empty session shows: a task for each starter team, one click away.

use maud::{Markup, html};

use crate::{
    console::{teams::team_name, visit::Visit, words},
    identity::SessionId,
    team::Team,
};

/// A starter team's alias, and a task for it in English and in Chinese.
const EXAMPLES: [(&str, &str, &str); 6] = [
    (
        "release-check",
        "Version 2.4 adds dark mode and renames a database column. All tests pass. Can it ship?",
        "2.4 版新增深色模式，并重命名了一个数据库字段，测试全部通过。可以发布吗？",
    ),
    (
        "dev-review",
        "Write a Python function that retries a request with exponential back-off.",
        "用 Python 写一个按指数退避重试请求的函数。",
    ),
    (
        "council",
        "Should our team of five move to a four-day week?",
        "我们五个人的团队该不该改成每周工作四天？",
    ),
    (
        "research",
        "Compare SQLite and PostgreSQL for a small web service.",
        "比较 SQLite 和 PostgreSQL，哪个更适合小型网络服务？",
    ),
    (
        "support",
        "I was charged twice this month. What can I do?",
        "我这个月被重复扣费了，该怎么办？",
    ),
    (
        "article",
        "Write a short article on why backups need testing.",
        "写一篇短文，谈谈为什么备份需要演练。",
    ),
];

pub fn welcome(visit: &Visit, session: &SessionId, teams: &[Team]) -> Markup {
    let example = |&(alias, english, chinese): &(&str, &'static str, &'static str)| {
        Some((
            teams
                .iter()
                .find(|team| team.names().any(|name| name == alias))?,
            visit.t(english, chinese),
        ))
    };
    html! { .welcome.stack {
        h1 { (visit.t("Put a team to work", "让团队开始工作")) }
        p.muted { (visit.t(
            "Pick an example, write @ and a team's name with your own task, or just talk to the assistant.",
            "选一个示例，或输入 @ 加团队名称和你的任务，也可以直接和助手聊天。",
        )) }
        @if visit.is_dry_run() { .notice.lead-in {
            p {
                strong { (visit.t("This is a dry run. ", "当前是演练模式。")) }
                (visit.t(
                    "No model is set up, so each member only says what it was asked.",
                    "尚未配置模型，成员只会复述收到的任务。",
                ))
            }
            a.button.primary href="/setup" { (visit.t("Set up a model", "配置模型")) }
        } }
        form.examples method="post" action={ "/chat/" (session) } { @for (team, task) in EXAMPLES.iter().filter_map(example) {
            @let name = team_name(team, visit.language);
            button name="text" value={ "@" (name) " " (task) } {
                span { strong { "@" (name) } span.tag { (words::mode(team.mode, visit.language)) } }
                span.muted { (task) }
            }
        } }
        @if teams.is_empty() {
            p { a.button.primary href="/teams/new" { (visit.t("Build your first team", "创建第一个团队")) } }
        }
    } }
}
