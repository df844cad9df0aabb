//! The list of members, one of which is open.

use maud::{Markup, html};

use super::fields::{Editor, NO_HINT, Words, shown};
use crate::{
    console::layout::icon,
    team::{Member, Mode},
};

impl Editor<'_> {
    pub fn members(&self) -> Markup {
        let members = &self.draft.team.agents;
        html! { section.card.stack {
            header {
                h2 { (self.say(("Members", "成员"))) }
                button #add name="do" value="add" { (icon("plus")) (self.say(("Add member", "添加成员"))) }
            }
            (self.note(
                "agents",
                if members.is_empty() { ("A team needs a member before it can run.", "团队至少要有一位成员才能运行。") } else { NO_HINT },
            ))
            ol.members { @for (index, member) in members.iter().enumerate() { (self.row(index, member)) } }
            @if !members.is_empty() { (self.answer()) }
        } }
    }

    fn row(&self, place: usize, member: &Member) -> Markup {
        let key = self.draft.keys[place];
        let is_open = self.draft.open == Some(place);
        let is_last = place + 1 == self.draft.keys.len();
        let button = |verb: &str, label: Words, is_disabled: bool, question: Option<String>| {
            html! {
                button.quiet name="do" value={ (verb) " " (key) } disabled[is_disabled] data-confirm=[question]
                    title=(self.say(label)) aria-label={ (self.say(label)) " " (member.id) } { (icon(verb)) }
            }
        };
        html! { li.open[is_open] id={ "member-" (key) } {
            .row {
                button.opener name="do" value={ "open " (key) } aria-expanded=(is_open) {
                    (icon("next")) strong { (member.id) } span.muted { (member.role) }
                }
                (button("up", ("Move up", "上移"), place == 0, None))
                (button("down", ("Move down", "下移"), is_last, None))
                (button("remove", ("Remove", "移除"), false, self.removal_question(member)))
            }
            @if is_open {
                .stack { (self.fields(member)) }
            } @else if let Some(flaw) = self.flaw.as_ref().filter(|flaw| flaw.member == Some(place)) {
                p.hint.error { (self.visit.worded(&flaw.message)) }
            }
        } }
    }

    /// A condition goes with the member that it tests.
    fn removal_question(&self, member: &Member) -> Option<String> {
        let id = &member.id;
        let tests_it = |other: &&Member| {
            other
                .condition
                .as_ref()
                .is_some_and(|condition| condition.node == *id)
        };
        let testers = self.draft.team.agents.iter().filter(tests_it);
        let testers = testers
            .map(|other| other.id.as_str())
            .collect::<Vec<_>>()
            .join(", ");
        (!testers.is_empty()).then(|| self.visit.t(
            format!("The condition of {testers} tests {id}. Without {id} it is dropped, \
                and {testers} will always run. Remove {id}?"),
            format!("{testers} 的执行条件取决于 {id}。移除 {id} 后该条件会被删除，{testers} 将总是执行。仍要移除吗？"),
        ))
    }

    fn fields(&self, member: &Member) -> Markup {
        let mode = self.draft.team.mode;
        let leads = self.draft.team.lead.as_ref() == Some(&member.id);
        let commas = ("Separated by commas.", "用逗号分隔。");
        let model = member.model.clone().unwrap_or_default();
        html! {
            .pair {
                (self.input("member.id", ("Id", "标识"), NO_HINT, &member.id))
                (self.input("member.role", ("Role", "角色"), NO_HINT, &member.role))
            }
            @if mode == Mode::Council {
                (self.area(
                    "member.perspective",
                    ("Perspective", "视角"),
                    NO_HINT,
                    &shown(member.perspective.as_ref()),
                ))
            }
            (self.area("member.task", ("Its task", "任务"), NO_HINT, &member.task))
            (self.area("member.system_prompt", ("System prompt", "系统提示词"),
                ("When empty, one is built from the role and the task.", "留空时根据角色和任务生成。"),
                &shown(member.system_prompt.as_ref())))
            @if mode == Mode::Graph {
                (self.some_members("member.depends_on", ("Waits for", "依赖"), &member.depends_on))
                (self.condition(member))
            }
            @if mode == Mode::Supervisor {
                (self.input("member.tags", ("Good at", "擅长"), commas, &member.tags.join(", ")))
            }
            @if mode == Mode::Mesh {
                (self.input(
                    "member.subscribes",
                    ("Subscribes to topics", "订阅的主题"),
                    ("Such as task.*", "例如 task.*"),
                    &member.subscribes.join(", "),
                ))
            }
            @if matches!(mode, Mode::Swarm | Mode::Mesh) || mode == Mode::Supervisor && leads {
                (self.check(
                    "member.limited",
                    ("May turn only to certain teammates", "只能联系指定的队友"),
                    member.can_dispatch_to.is_some(),
                ))
                @if let Some(targets) = &member.can_dispatch_to {
                    (self.some_members("member.can_dispatch_to", ("May turn to", "可联系"), targets))
                }
            }
            (self.check(
                "member.approval",
                ("A person approves its result", "结果需要人工批准"),
                member.approval,
            ))
            details #member-more {
                summary { (self.say(("Tools and model", "工具与模型"))) }
                .stack {
                    (self.tools("member.tools", ("Tools", "工具"), &member.tools))
                    .pair {
                        (self.provider_and_model("member.model", model.provider.as_deref(), model.model.as_deref()))
                        // Validation names the whole model for a bad temperature.
                        (self.input(
                            "member.model",
                            ("Temperature", "温度"),
                            NO_HINT,
                            &shown(model.temperature),
                        ))
                        (self.input(
                            "member.model.max_tokens",
                            ("Longest reply, in tokens", "回复的最大 token 数"),
                            NO_HINT,
                            &shown(model.max_tokens),
                        ))
                        (self.input(
                            "member.max_turns",
                            ("Most model calls", "最多调用次数"),
                            ("Default: 25", "默认：25"),
                            &shown(member.max_turns),
                        ))
                    }
                }
            }
        }
    }

    fn condition(&self, member: &Member) -> Markup {
        let kinds = [
            ("verdict", ("gives the verdict", "给出的结论是")),
            ("output_contains", ("writes", "输出包含")),
            ("output_not_contains", ("does not write", "输出不含")),
            ("output_matches", ("matches the regex", "输出匹配正则")),
        ];
        let kinds = kinds.map(|(kind, text)| (kind.to_owned(), self.say(text)));
        let node = member
            .condition
            .as_ref()
            .map(|condition| condition.node.as_str());
        html! { .pair.triple #condition {
            (self.one_member(
                "member.condition",
                ("Runs only if", "执行条件"),
                ("No condition", "无条件"),
                self.draft.open,
                node,
            ))
            @if let Some(condition) = &member.condition {
                (self.select("member.condition.type", ("Test", "判断方式"), &kinds, &condition.kind))
                (self.input("member.condition.text", ("Text", "文本"), NO_HINT, &condition.text))
            }
        } }
    }
}
