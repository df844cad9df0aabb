//! What is said on a platform that lacks edits, buttons, safe repeats or slash commands.

use super::declare::texts;
use crate::config::Language;

/// Nothing of the message can be read, so it comes in both languages unless one is configured.
pub fn encrypted_chat(configured: Option<Language>) -> String {
    match configured {
        Some(language) => language.is_encrypted(),
        None => format!(
            "{}\n\n{}",
            Language::En.is_encrypted(),
            Language::Zh.is_encrypted()
        ),
    }
}

texts! {
    has_started(team) "▶ **{team}** has started" "▶ **{team}** 已开始"
    how_to_stop(run) "`/stop {run}` stops it." "发送 `/stop {run}` 可停止。"
    how_to_retry(run) "`/retry {run}` goes on from here." "发送 `/retry {run}` 可从这里继续。"
    how_to_approve(run) "Send `/approve {run}` or `/deny {run}`." "发送 `/approve {run}` 批准，或 `/deny {run}` 驳回。"
    how_to_choose() "Reply to this message with a number." "回复这条消息并写上编号即可。"
    without_slashes(bot) "\n\nHere, mention me in place of the slash: @{bot} status." "\n\n在这里请用提及代替斜杠：@{bot} status。"
    is_encrypted()
        "This room is encrypted, so I cannot read it. Create a room with encryption switched off, and invite me there."
        "这个房间已加密，我无法读取消息。请新建一个未启用加密的房间，再邀请我加入。"
    may_be_a_repeat() "↻ This may be a repeat." "↻ 这条消息可能重复。"
    repeated_file(name) "repeat-{name}" "可能重复-{name}"
}
