//! What stands in for edits, buttons and safe repeats on a platform that lacks them.

use super::declare::texts;

texts! {
    has_started(team) "▶ **{team}** has started" "▶ **{team}** 已开始"
    how_to_stop(run) "`/stop {run}` stops it." "发送 `/stop {run}` 可停止。"
    how_to_retry(run) "`/retry {run}` goes on from here." "发送 `/retry {run}` 可从这里继续。"
    how_to_approve(run) "Send `/approve {run}` or `/deny {run}`." "发送 `/approve {run}` 批准，或 `/deny {run}` 驳回。"
    how_to_choose() "Reply to this message with a number." "回复这条消息并写上编号即可。"
    may_be_a_repeat() "↻ This may be a repeat." "↻ 这条消息可能重复。"
    repeated_file(name) "repeat-{name}" "可能重复-{name}"
}
