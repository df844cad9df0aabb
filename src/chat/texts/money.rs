//! What is said of caps and totals, and what the owners hear in private.

use teamgate_adapters::markdown::escape;

use super::declare::texts;
use crate::{
    config::Language,
    engine::{CapAlert, CapReached},
    run::{Cause, Limit, excerpt},
    service::Alert,
};

texts! {
    cap_is_reached(cap, day, zone) "{cap} is reached. It resets when {day} begins ({zone}), or an owner can raise it." "已达到{cap}，将于 {day} 零点（{zone}）重置，所有者也可以调高。"
    run_paused_at_cap(run, cap) "⏸ {run} is paused. {cap} is reached. The run goes on by itself when that resets or is raised." "⏸ {run} 已暂停：已达到{cap}。重置或调高后会自动继续。"
    unpriced_left_out(calls) " (leaves out unpriced calls: {calls})" "（不含 {calls} 次未定价的调用）"
    against_cap(counted, cap) " · ${counted} of a cap of ${cap}" " · 上限 ${cap}，已计 ${counted}"
    chat_today(spent) "This chat today: {spent}" "本聊天今天：{spent}"
    gateway_today(spent) "The gateway today: {spent}" "整个网关今天：{spent}"
    gateway_this_month(spent) "The gateway this month: {spent}" "整个网关本月：{spent}"
    alert_cap_near(cap, dollars) "⚠️ {cap} of ${dollars} is 80% spent." "⚠️ {cap}（${dollars}）已用去 80%。"
    alert_cap_reached(cap, dollars, day)
        "⛔ {cap} of ${dollars} is reached. New work is refused and running work waits until {day}, or until you raise it."
        "⛔ 已达到{cap}（${dollars}）。在 {day} 之前新任务会被拒绝，运行中的任务会暂停，除非你调高上限。"
    alert_chat(chat) " The chat is {chat}." "该聊天是 {chat}。"
    alert_key_refused(provider) "🔑 {provider} has refused a key. Calls with it fail until it is replaced." "🔑 {provider} 拒绝了密钥，更换之前使用它的调用都会失败。"
    alert_quota_empty(provider) "💳 The quota at {provider} is used up. Calls fail until it is topped up." "💳 {provider} 的额度已用完，充值之前调用都会失败。"
    alert_own_key() " It is a team's or a session's own key." "这是某个团队或会话自己的密钥。"
    alert_bot_down(channel) "📵 The bot {channel} has been down for five minutes. `teamgate doctor` says why." "📵 机器人 {channel} 已离线五分钟，可运行 `teamgate doctor` 查看原因。"
}

/// A cap's name with its key, which can open an English sentence.
pub fn cap_name(limit: Limit, language: Language) -> &'static str {
    match limit {
        Limit::MonthlyCost => language.pick(
            "The gateway's monthly cap (`monthly_cost`)",
            "网关的每月上限（`monthly_cost`）",
        ),
        Limit::ChatDailyCost => language.pick(
            "The chat's daily cap (`daily_cost`)",
            "聊天的每日上限（`daily_cost`）",
        ),
        Limit::DailyTokens => language.pick(
            "The daily allowance of tokens (`daily_tokens`)",
            "每人每日的 token 额度（`daily_tokens`）",
        ),
        _ => language.pick(
            "The gateway's daily cap (`daily_cost`)",
            "网关的每日上限（`daily_cost`）",
        ),
    }
}

/// Names the cap, and says when it resets.
pub fn cap_reached(cap: &CapReached, language: Language) -> String {
    language.cap_is_reached(
        cap_name(cap.limit, language),
        cap.resets,
        escape(cap.timezone.name()),
    )
}

/// What the owners read.
pub fn alert(alert: &Alert, language: Language) -> String {
    match alert {
        Alert::Cap(CapAlert { cap, is_reached }, title) => {
            let name = cap_name(cap.limit, language);
            let mut text = if *is_reached {
                language.alert_cap_reached(name, cap.dollars(), cap.resets)
            } else {
                language.alert_cap_near(name, cap.dollars())
            };
            if let Some(chat) = cap.chat() {
                text += &language.alert_chat(titled(title.as_deref(), &chat.to_string()));
            }
            text
        }
        Alert::Refused(account, cause) => {
            let provider = escape(&account.provider);
            let mut text = match cause {
                Cause::Quota => language.alert_quota_empty(provider),
                _ => language.alert_key_refused(provider),
            };
            if account.is_own {
                text += &language.alert_own_key();
            }
            text
        }
        Alert::BotDown(channel) => language.alert_bot_down(escape(channel)),
    }
}

/// A chat's or a person's name with their id, as Markdown.
pub fn titled(name: Option<&str>, id: &str) -> String {
    match name {
        Some(name) => escape(&format!("{} ({id})", excerpt(name, 60))),
        None => escape(id),
    }
}
