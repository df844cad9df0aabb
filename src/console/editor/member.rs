//! The list of members, one of which is open.

use maud::{Markup, html};

use super::fields::{Editor, NO_HINT, shown};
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
        } }
    }

    fn row(&self, index: usize, member: &Member) -> Markup {
        let is_open = self.draft.open == Some(index);
        let buttons = [
            ("up", ("Move up", "上移"), index == 0),
            (
                "down",
                ("Move down", "下移"),
                index + 1 == self.draft.team.agents.len(),
            ),
            ("remove", ("Remove", "移除"), false),
        ];
        html! { li.open[is_open] {
            .row {
                button.opener name="do" value={ "open " (index) } aria-expanded=(is_open) {
                    (icon("next")) strong { (member.id) } span.muted { (member.role) }
                }
                @for (verb, label, disabled) in buttons {
                    button.quiet name="do" value={ (verb) " " (index) } disabled[disabled]
                        title=(self.say(label))
                        aria-label={ (self.say(label)) " " (member.id) } { (icon(verb)) }
                }
            }
            @if is_open {
                .stack id={ "member-" (self.draft.revision) } { (self.fields(member)) }
            } @else if let Some(flaw) = self.flaw.as_ref().filter(|flaw| flaw.member == Some(index)) {
                p.hint.error { (flaw.message) }
            }
        } }
    }

    fn fields(&self, member: &Member) -> Markup {
        let mode = self.draft.team.mode;
        let leads = self.draft.team.lead.as_ref() == Some(&member.id);
        let commas = ("Separated by commas.", "用逗号分隔。");
        let model = member.model.clone().unwrap_or_default();
        let config = self.visit.services().config();
        let servers = config.mcp.keys().map(|server| format!(", {server}.*"));
        let tools = format!(
            "read_file, write_file, list_files, web_fetch, ask_user{}",
            servers.collect::<String>()
        );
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
                    (self.input(
                        "member.tools",
                        ("Tools", "工具"),
                        (&format!("Any of: {tools}"), &format!("可选：{tools}")),
                        &member.tools.join(", "),
                    ))
                    .pair {
                        (self.input(
                            "member.model.provider",
                            ("Provider", "服务商"),
                            NO_HINT,
                            &shown(model.provider),
                        ))
                        (self.input("member.model.model", ("Model", "模型"), NO_HINT, &shown(model.model)))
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
