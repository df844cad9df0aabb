//! What a chat's rules say and refuse, and what its memory answers.

use teamgate_adapters::markdown::escape;

use super::declare::texts;
use crate::{
    config::Language,
    run::excerpt,
    service::{Decider, NotAllowed},
};

const NAMED_DECIDERS: usize = 5;

texts! {
    chat_address(address) "\nThis chat's address: {address}" "\n本聊天的地址：{address}"
    rules_of(chat, list)
        "The rules of {chat}:\n{list}\n\n`/rules KEY VALUE` changes one, and `/rules KEY default` takes that back. Write a list as `a, b`."
        "{chat} 的规则：\n{list}\n\n发送 `/rules 键 值` 修改，`/rules 键 default` 恢复默认。列表写作 `a, b`。"
    rule_not_set() "not set" "未设置"
    rule_changed(line) "The rule is now:\n{line}" "规则已更新：\n{line}"
    no_such_rule(name, all) "There is no rule {name}. These exist: {all}." "没有 {name} 这条规则。可用的有：{all}。"
    rule_locked(name) "{name} is set in config.toml, so it can be changed only there." "{name} 写在 config.toml 中，只能在那里修改。"
    rule_invalid(problem) "That value does not fit, so nothing has changed: {problem}" "这个值无效，未作更改：{problem}"
    rule_names_no_team(names) "\n\n⚠️ No team has this name yet: {names}" "\n\n⚠️ 还没有叫这个名字的团队：{names}"
    deciders_only() "Only an owner or an approver may do that." "只有所有者或审批人可以这样做。"
    ask_one_of(people) " Ask {people}." "请联系 {people}。"
    team_not_allowed(team) "This chat's rules do not allow the team {team}." "本聊天的规则不允许使用团队 {team}。"
    made_up_team_not_allowed() "Only the teams that /team lists can run in this chat." "本聊天只能运行 /team 列出的团队。"
    assistant_is_off() "The assistant is switched off in this chat." "本聊天已关闭助手。"
    model_in_use(model) "This session uses {model}." "当前会话使用 {model}。"
    models_on_offer(models) " Anyone may choose with /model: {models}" "所有人都可以用 /model 选择：{models}"
    needs_an_approver() "An owner or an approver decides." "由所有者或审批人决定。"
    asked_by(person, chat) "Asked for by {person} in {chat}." "由 {person} 在 {chat} 发起。"

    remembered() "🧠 Remembered for this chat. /memory lists what I keep." "🧠 已为本聊天记住。发送 /memory 查看。"
    remembered_everywhere() "🧠 Remembered for all chats and the API. /memory lists what I keep." "🧠 已记住，对所有聊天和 API 生效。发送 /memory 查看。"
    forgotten(number) "🧠 Fact {number} is forgotten." "🧠 已忘记第 {number} 条。"
    how_to_remember() "Add the fact: `/remember TEXT`." "请写上要记住的内容：`/remember 内容`。"
    how_to_forget() "Send `/forget N` with a number that /memory lists." "请发送 `/forget 编号`，编号见 /memory。"
    fact_too_long(most) "A fact has at most {most} characters." "每条最多 {most} 个字符。"
    memory_is_full(most) "This chat holds {most} facts, which is the most. /forget one first." "本聊天已有 {most} 条记忆，达到上限，请先用 /forget 删除一条。"
    no_facts() "Nothing is remembered here. `/remember TEXT` keeps a fact." "这里还没有记忆。发送 `/remember 内容` 记住一件事。"
    facts_of_chat(list) "Remembered for this chat (`/forget N` removes one):\n{list}" "本聊天的记忆（发送 `/forget 编号` 删除）：\n{list}"
    facts_for_everywhere(list) "Remembered everywhere (`/forget everywhere N` removes one):\n{list}" "全局记忆（发送 `/forget everywhere 编号` 删除）：\n{list}"
}

/// One line that says who may do what the sender may not.
pub fn whom_to_ask(deciders: &[Decider], language: Language) -> String {
    let named = deciders
        .iter()
        .take(NAMED_DECIDERS)
        .map(|decider| match &decider.name {
            Some(name) if *name != decider.id => format!("{} ({})", excerpt(name, 40), decider.id),
            _ => decider.id.clone(),
        });
    let people = named.collect::<Vec<_>>().join(", ");
    if people.is_empty() {
        return language.deciders_only();
    }
    language.deciders_only() + &language.ask_one_of(escape(&people))
}

/// Which rule keeps the work from running.
pub fn not_allowed(rule: &NotAllowed, language: Language) -> String {
    match rule {
        NotAllowed::Team(name) => language.team_not_allowed(escape(name)),
        NotAllowed::MadeUpTeam => language.made_up_team_not_allowed(),
        NotAllowed::Assistant => language.assistant_is_off(),
    }
}
