//! Each text in both languages, side by side. The compiler checks that both use every argument.

use super::declare::texts;

// Teams and help.
texts! {
    help(commands)
        "Write `/team NAME TASK` or `@NAME TASK` to put a team to work, or just talk to me.\n\n{commands}\n\n\
         Reply to a run's card to steer it or go on from it, to a question to answer it, or to a result to ask its author."
        "发送 `/team 团队名 任务` 或 `@团队名 任务` 让团队开始工作，也可以直接和我聊天。\n\n{commands}\n\n\
         回复运行卡片可以补充要求或接着做，回复提问即可作答，回复某个结果可以向该成员追问。"
    unknown_command(word) "I don't know the command {word}. /help lists mine." "没有 {word} 这个命令。发送 /help 查看全部命令。"
    teams(list) "{list}\n\nRun one with `/team NAME TASK`." "{list}\n\n发送 `/team 团队名 任务` 即可运行。"
    no_teams() "There is no active team. Make one in the console." "还没有启用的团队，可以在控制台创建。"
    how_to_call(name) "Run it with: /team {name} TASK" "运行方式：/team {name} 任务"
    no_such_team(name, hint) "No such team: {name}.{hint} /team lists them all." "没有这个团队：{name}。{hint}发送 /team 查看全部团队。"
    did_you_mean(names) " Did you mean {names}?" "你是不是想找 {names}？"
    no_members(team) "{team} has no members yet, so it cannot run." "{team} 还没有成员，无法运行。"
    goal_too_large() "The task is over the limit of 2 MiB." "任务超过了 2 MiB 的上限。"
    queue_full() "Too many requests are queued here. Send it again once some have ended." "排队的请求太多了，请等一部分结束后再发一次。"
    too_old() "This message is over an hour old, so I did not act on it. Send it again if you still want it." "这条消息已超过一小时，没有执行。如仍需要，请重新发送。"
    too_fast(most) "That is over {most} requests a minute, so I am skipping some. Send them again in a minute." "每分钟最多 {most} 个请求，超出的已忽略，请一分钟后重发。"
    internal_error() "That did not work. The gateway's log says why." "处理失败，原因见网关日志。"
    needs_a_chat() "This command does not apply here." "这个命令在这里不适用。"
}

// What a run shows.
texts! {
    stop() "⏹ Stop" "⏹ 停止"
    retry() "↻ Retry" "↻ 重试"
    resume() "▶ Continue" "▶ 继续"
    approve() "Approve" "批准"
    deny() "Deny" "驳回"
    more_steps(count) "… and {count} more" "……还有 {count} 个"
    spent(calls, tokens) "calls {calls} · tokens {tokens}" "调用 {calls} 次 · {tokens} tokens"
    cost(amount) " · cost ${amount}" " · 费用 ${amount}"
    shortened() "✂ shortened at the length limit" "✂ 达到长度上限，内容被截短"
    asks(member) "❓ **{member}** asks" "❓ **{member}** 提问"
    asks_approval(member) "❓ May work go on with the result of **{member}**?" "❓ 是否采用 **{member}** 的结果？"
    wants_tool(member, tool) "❓ **{member}** wants to use {tool}" "❓ **{member}** 请求使用 {tool}"
    how_to_rule() "To deny it with a comment, reply to this message." "如需驳回并附上意见，请回复这条消息。"
    was_approved() "✅ approved" "✅ 已批准"
    was_denied() "🚫 denied" "🚫 已驳回"
    run_failed(run, causes) "❌ {run} failed. {causes}. `/retry {run}` goes on from there." "❌ {run} 失败。{causes}。发送 `/retry {run}` 可从失败处继续。"
    no_such_model(model, setting) "the provider has no model {model}; correct {setting}" "服务商没有 {model} 这个模型，请修改{setting}"
    member_model_setting() "the member's `model`" "该成员的 `model`"
    team_model_setting() "the team's model, or this session's with /model" "团队的模型，或用 /model 修改当前会话的模型"
    gateway_model_setting() "`model` under `[model]`, or `TEAMGATE_MODEL`" "配置中 `[model]` 下的 `model` 或 `TEAMGATE_MODEL`"
    fallback_setting() "`fallback` under `[model]`" "配置中 `[model]` 下的 `fallback`"
    waits_for_provider(provider, cause) "waiting for {provider}: {cause}" "正在等待 {provider}：{cause}"
    waits_for_place(provider) "waiting for a free place at {provider}" "正在排队等待 {provider} 的空位"
    left_out(run, causes) "⚠️ {run} went on without {causes}." "⚠️ {run} 中以下成员失败，未计入结果：{causes}。"
    run_paused(run, limit) "⏸ {run} is paused at its limit, {limit}. /continue from an owner or an approver grants the same again." "⏸ {run} 达到限额（{limit}），已暂停。所有者或审批人发送 /continue 可再给一份同样的额度。"
    whole_text_in_file() "📎 The whole text" "📎 完整内容"
    file_refused(name) "📎 The platform refused the file {name}. The console has it." "📎 平台拒收了文件 {name}，可在控制台查看。"
    text_refused() "The platform refused this message. /details has its text." "平台拒收了这条消息，内容见 /details。"
    unreadable_run(run) "❌ {run} failed: its stored record is damaged." "❌ {run} 失败：存储的记录已损坏。"
}

// Orders to a run.
texts! {
    no_runs() "There is no run in this chat yet." "本聊天还没有运行记录。"
    no_such_run(run) "There is no run {run} in this chat." "本聊天没有 {run} 这个运行。"
    not_a_run(words) "{words} is not a run's id. /status lists them." "{words} 不是运行编号。发送 /status 查看。"
    not_yours(run) "Only the person who started {run}, or an owner, may do that." "只有 {run} 的发起人或所有者可以这样做。"
    stopped(run) "⏹ {run} is stopped. Finished work is kept." "⏹ {run} 已停止，已完成的部分会保留。"
    goes_on(run) "▶ {run} goes on." "▶ {run} 继续运行。"
    steered(run) "Noted. Every later call of {run} will see it." "已记下，{run} 之后的每次调用都会看到。"
    busy() "That run is busy. Try again in a moment." "该运行正忙，请稍后再试。"
    has_ended(run) "{run} has ended." "{run} 已经结束。"
    not_ended(run) "{run} has not ended. /stop it first." "{run} 还没有结束，请先 /stop。"
    not_paused(run) "{run} is not paused." "{run} 没有暂停。"
    nothing_failed(run) "Nothing failed in {run}. To redo a member: `/retry {run} MEMBER`." "{run} 没有失败的步骤。要让某个成员重做：`/retry {run} 成员`。"
    no_such_member(run, members) "No such member has worked in {run}. These have: {members}." "{run} 中没有这个成员。可选：{members}。"
    no_question(run) "{run} has no open question." "{run} 没有待回答的问题。"
    already_answered() "That question has been answered." "这个问题已经有人回答了。"
    trace_of(run) "📎 The trace of {run}" "📎 {run} 的完整记录"
    usage_today(spent) "Your usage today: {spent}" "你今天的用量：{spent}"
    allowance_left(tokens) "Left of your daily allowance: {tokens} tokens." "今日剩余额度：{tokens} tokens。"
}

// Sessions.
texts! {
    session_started() "A new session has started. /list shows the earlier ones." "已开始新会话。发送 /list 查看以前的会话。"
    sessions(list) "{list}\n\n`/switch N` goes back to one." "{list}\n\n发送 `/switch 编号` 切换会话。"
    unnamed_session() "(empty)" "（空会话）"
    no_such_session() "There is no such session. /list shows their numbers." "没有这个会话。发送 /list 查看编号。"
    switched(name) "Switched to: {name}" "已切换到：{name}"
    cleared() "This session's messages are forgotten." "当前会话已清空。"
    model_is(model, providers)
        "This session uses {model}.\nChange it with `/model PROVIDER MODEL`, or `/model default`. Providers: {providers}"
        "当前会话使用 {model}。\n发送 `/model 服务商 模型` 更换，`/model default` 恢复默认。可用服务商：{providers}"
    model_set(model) "This session now uses {model}." "当前会话已改用 {model}。"
    unusable_model(providers) "That is not set up. Use `/model PROVIDER MODEL` with one of: {providers}" "该模型未配置。请发送 `/model 服务商 模型`，可用服务商：{providers}"
    no_persona() "No tone is set. Set one with `/persona TEXT`." "还没有设置语气。发送 `/persona 描述` 设置。"
    persona_is(tone) "The assistant's tone: {tone}\n`/persona default` removes it." "助手的语气：{tone}\n发送 `/persona default` 取消。"
    persona_set() "The assistant's tone is changed for this session." "已更改当前会话中助手的语气。"
    persona_too_long(most) "A tone has at most {most} characters." "语气描述最多 {most} 个字符。"
}

// Access.
texts! {
    ids(sender, chat) "Your id: {sender}\nThis chat's id: {chat}" "你的 ID：{sender}\n本聊天的 ID：{chat}"
    server_id(server) "\nThis server's id: {server}" "\n本服务器的 ID：{server}"
    not_admitted(sender, chat)
        "You are not admitted to this bot. Give its owner your id, {sender}, or this chat's, {chat}. \
         If the bot is yours, its log has a pairing line to send in a private chat."
        "你还不能使用这个机器人。请把你的 ID {sender} 或本聊天的 ID {chat} 告诉它的所有者。\
         如果你就是部署者，请在私聊中发送日志里的配对命令。"
    paired() "You own this bot. Send /team to see the teams, and /allow in a group to admit it." "你已是这个机器人的所有者。发送 /team 查看团队；在群里发送 /allow 即可允许该群使用。"
    wrong_code() "That code is wrong. The gateway's log shows the current one." "配对码不正确，当前的配对码见网关日志。"
    locked_out() "Too many wrong codes. Try again in an hour." "配对码错误次数过多，请一小时后再试。"
    cannot_pair() "Pairing works only in a private chat, while the bot has no owner." "只有在机器人还没有所有者时，才能在私聊中配对。"
    owners_only() "Only an owner may do that." "只有所有者可以这样做。"
    needs_an_id() "Send it in a group, or add the person's id, which /id shows them." "请在群里发送，或附上对方的 ID（对方发送 /id 可查看）。"
    admitted(id) "{id} is admitted." "已允许 {id} 使用。"
    revoked(id) "{id} is no longer admitted." "已撤销 {id} 的许可。"
    server_revoked(id) "The server {id} is no longer admitted, in this channel or any other that is not admitted by itself."
        "已撤销整个服务器 {id} 的许可，其中未单独获得许可的频道都不能再使用。"
    admitted_by_server(id) "This channel stays admitted through its server, {id}." "此频道所在的服务器 {id} 已获许可，因此仍然可以使用。"
    was_not_admitted(id) "{id} was not admitted, so nothing has changed." "{id} 本来就没有许可，未作更改。"
    still_admitted(id) "{id} stays admitted, as an owner or by config.toml." "{id} 是所有者或写在 config.toml 中，仍然可以使用。"
}

// The trace.
texts! {
    trace_answer() "Answer" "答案"
    trace_created(person, team) "{person} gave {team} this goal" "{person} 向 {team} 提出目标"
    trace_file_read(name) "The attachment {name} was read" "已读取附件 {name}"
    trace_file_unread(name) "The attachment {name} could not be read" "附件 {name} 无法读取"
    trace_starts(agent) "{agent} started" "{agent} 开始工作"
    trace_spawned(by, agent, member) "{by} started {agent} (member {member})" "{by} 启动了 {agent}（成员 {member}）"
    trace_briefed(agent) "{agent} got more work" "{agent} 收到新任务"
    trace_skipped(agent) "{agent} was skipped" "{agent} 被跳过"
    trace_blocked(agent) "{agent} was blocked by a failure" "{agent} 因上游失败而受阻"
    trace_summarising(agent) "The older turns of {agent} are being summarised" "正在总结 {agent} 较早的对话"
    trace_replied(agent, model, input, output) "{agent} replied ({model}, {input} + {output} tokens)" "{agent} 回复（{model}，{input} + {output} tokens）"
    trace_agent_failed(agent, cause) "{agent} failed: {cause}" "{agent} 失败：{cause}"
    trace_tool(agent, tool) "{agent} got the result of {tool}" "{agent} 得到 {tool} 的结果"
    trace_file(agent, path) "{agent} wrote the file {path}" "{agent} 写入文件 {path}"
    trace_roster_opened(name) "The team {name} was opened" "团队 {name} 已建立"
    trace_roster_closed() "The team is shutting down" "团队开始解散"
    trace_mailed(from, to, kind) "{from} → {to} ({kind})" "{from} → {to}（{kind}）"
    trace_dismissed(agent) "{agent} was told to shut down" "{agent} 被要求退出"
    trace_closed(agent) "{agent} shut down" "{agent} 已退出"
    trace_asked(agent, tool) "{agent} waits for the user {tool}" "{agent} 等待用户回复 {tool}"
    trace_answered(person, agent) "{person} answered {agent}" "{person} 回答了 {agent}"
    trace_approved(person, agent) "{person} gave {agent} approval" "{person} 批准了 {agent}"
    trace_denied(person, agent) "{person} denied {agent} approval" "{person} 驳回了 {agent}"
    trace_steered(person) "{person} added a note" "{person} 补充了要求"
    trace_paused(limit) "Paused at {limit}" "达到限额 {limit}，已暂停"
    trace_continued(person) "{person} let it go on" "{person} 让运行继续"
    trace_interrupted() "The gateway restarted; calls in flight are made again" "网关重启，未完成的调用将重新发起"
    trace_retried(person) "{person} retried it" "{person} 发起重试"
    trace_stopped(person) "{person} stopped it" "{person} 停止了运行"
}
