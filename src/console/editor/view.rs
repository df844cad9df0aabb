//! The editor's page: the team's own fields, its drawing and the box to try it.

use maud::{Markup, html};

use super::fields::{Editor, NO_HINT, shown};
use crate::{
    console::{graph::Graph, layout::icon, words},
    team::{Mode, Show},
};

impl Editor<'_> {
    pub fn title(&self) -> &str {
        match self.draft.team.name.as_str() {
            "" => self.say(("New team", "新建团队")),
            name => name,
        }
    }

    pub fn draw(&self) -> Markup {
        let team = &self.draft.team;
        let language = self.visit.language;
        html! { form.page #editor method="post" action={ "/teams/" (self.id) } autocomplete="off"
            data-edits data-blocked[self.is_blocked] {
            input type="hidden" name="draft" value=(serde_json::to_string(self.draft).unwrap_or_default());
            header.heading {
                div {
                    a.back href="/teams" { (icon("back")) (self.say(("Teams", "团队"))) } h1 { (self.title()) }
                }
                .actions { button.primary name="do" value="save" { (self.say(("Save team", "保存团队"))) } }
            }
            @if let Some(conflict) = &self.conflict { (conflict.draw(self.visit, self.draft)) }
            .columns {
                .stack {
                    (self.basics())
                    (self.members())
                    (self.own_model())
                    (self.limits())
                    .actions {
                        button.primary name="do" value="save" { (self.say(("Save team", "保存团队"))) }
                        @if let Some(flaw) = &self.flaw {
                            p.hint.error #flaw tabindex="-1" { (self.visit.worded(&flaw.message)) }
                        }
                    }
                }
                aside.stack.beside {
                    section.card.stack {
                        h2 { (self.say(("Who works when", "协作结构"))) }
                        (Graph::of_team(team).draw(language))
                    }
                    section.card.stack data-aside {
                        h2 { (self.say(("Try it", "试一试"))) }
                        (self.area(
                            "goal",
                            ("Task", "交给团队的任务"),
                            (
                                "Runs the team as it stands here, without saving it.",
                                "按当前内容运行，不会保存。",
                            ),
                            "",
                        ))
                        .actions { button name="do" value="try" { (icon("runs")) (self.say(("Run", "运行"))) } }
                        #trial data-own {}
                    }
                }
            }
            script type="module" src="/assets/editor.js" {}
        } }
    }

    fn basics(&self) -> Markup {
        let team = &self.draft.team;
        let language = self.visit.language;
        let shows = [
            (
                String::new(),
                self.say(("As the mode suggests", "按模式的默认做法")),
            ),
            (
                "steps".into(),
                self.say(("Every member's result", "每位成员的结果")),
            ),
            (
                "answer".into(),
                self.say(("Only the answer", "只有最终答案")),
            ),
        ];
        let (lead, no_lead) = match team.mode {
            Mode::Swarm => (
                ("Starts with", "首先接手的成员"),
                ("The first member", "第一位成员"),
            ),
            _ => (("Lead", "负责人"), ("A built-in lead", "内置负责人")),
        };
        html! { section.card.stack {
            .pair {
                (self.input(
                    "name",
                    ("Name", "名称"),
                    ("What people type after @.", "在 @ 之后输入的名称。"),
                    &team.name,
                ))
                (self.input(
                    "aliases",
                    ("Other names", "别名"),
                    ("Separated by commas.", "用逗号分隔。"),
                    &team.aliases.join(", "),
                ))
            }
            (self.area("description", ("Description", "简介"), NO_HINT, &shown(team.description.as_ref())))
            fieldset.field {
                legend { (self.say(("Mode", "模式"))) }
                .modes { @for mode in Mode::ALL { label {
                    input type="radio" name="mode" value=(mode.name()) checked[mode == team.mode];
                    strong { (words::mode(mode, language)) }
                    span.hint { (words::mode_hint(mode, language)) }
                } } }
            }
            .pair {
                (self.select(
                    "show",
                    ("Post to the chat", "发到对话里的内容"),
                    &shows,
                    team.show.map_or("", |show| if show == Show::Steps { "steps" } else { "answer" }),
                ))
                @if matches!(team.mode, Mode::Supervisor | Mode::Swarm | Mode::Mesh) {
                    (self.one_member("lead", lead, no_lead, None, team.lead.as_deref()))
                }
            }
            .checks {
                (self.check("is_active", ("Active", "启用"), team.is_active))
                (self.check("restricted", ("Only for owners, and chats that name it", "仅限所有者和指定了它的聊天"), team.restricted))
                (self.check("enable_skills", ("Members may load skills", "成员可加载技能"), team.enable_skills))
                @if team.mode == Mode::Council {
                    (self.check(
                        "cross_review",
                        ("Members review each other", "成员互相评审"),
                        team.cross_review,
                    ))
                }
            }
        } }
    }

    fn own_model(&self) -> Markup {
        let model = self.draft.model.clone().unwrap_or_default();
        let usual = self.visit.services().models.name_in_effect(None);
        let key_hint = match &model.api_key {
            Some(mask) => words::secret_is_kept(mask.expose(), self.visit.language),
            None => String::new(),
        };
        html! { section.card.stack.switched {
            header {
                h2 { (self.say(("Model", "模型"))) } span.hint {
                    (self.say(("The gateway's: ", "网关默认："))) (usual)
                }
            }
            (self.check(
                "use_custom_model",
                ("Give this team its own model", "为此团队单独设置模型"),
                self.draft.model.is_some(),
            ))
            .pair {
                (self.provider_and_model("model", self.draft.provider.as_deref(), model.model.as_deref()))
                (self.input("model.temperature", ("Temperature", "温度"), NO_HINT, &shown(model.temperature)))
                (self.input(
                    "model.max_tokens",
                    ("Longest reply, in tokens", "回复的最大 token 数"),
                    NO_HINT,
                    &shown(model.max_tokens),
                ))
                (self.input("model.api_base", ("Address", "API 地址"), NO_HINT, &shown(model.api_base)))
                (self.input("model.api_key", ("Key", "密钥"), (&key_hint, &key_hint), ""))
                @if self.draft.has_key() {
                    (self.check("model.remove_key", ("Remove the stored key", "删除已保存的密钥"), false))
                }
            }
        } }
    }

    fn limits(&self) -> Markup {
        let own = self.draft.team.limits;
        let usual = self.visit.services().config().limits.run;
        let mode = self.draft.team.mode;
        let spawns = matches!(mode, Mode::Supervisor | Mode::Mesh);
        let limits = [
            (
                true,
                "calls",
                ("Model calls", "模型调用次数"),
                shown(own.calls.map(words::number)),
                words::number(usual.calls),
            ),
            (
                true,
                "tokens",
                ("Tokens", "Token 数"),
                shown(own.tokens.map(words::number)),
                words::number(usual.tokens),
            ),
            (
                true,
                "minutes",
                ("Minutes", "分钟数"),
                shown(own.minutes),
                usual.minutes.to_string(),
            ),
            (
                true,
                "cost",
                ("Cost", "费用"),
                shown(own.cost),
                words::cost(usual.cost),
            ),
            (
                mode == Mode::Swarm,
                "handoffs",
                ("Hand-offs", "转交次数"),
                shown(own.handoffs),
                usual.handoffs.to_string(),
            ),
            (
                mode == Mode::Mesh,
                "rounds",
                ("Messages to one teammate", "给同一队友的消息数"),
                shown(own.rounds),
                usual.rounds.to_string(),
            ),
            (
                spawns,
                "agents",
                ("Agents", "智能体数"),
                shown(own.agents),
                usual.agents.to_string(),
            ),
        ];
        // A limit of another mode is shown while it has a value, which may be at fault.
        let offered = limits
            .into_iter()
            .filter(|(applies, _, _, value, _)| *applies || !value.is_empty());
        html! { details.card {
            summary { h2 { (self.say(("Limits for one run", "单次运行的上限"))) } }
            .pair { @for (_, key, label, value, usual) in offered {
                (self.input(
                    &format!("limits.{key}"),
                    label,
                    (&format!("Default: {usual}"), &format!("默认：{usual}")),
                    &value,
                ))
            } }
        } }
    }
}
