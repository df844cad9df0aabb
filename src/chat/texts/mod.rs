//! The gateway's own words, in English and Chinese. They are Markdown, so a caller escapes what it puts in.

mod conversation;
mod declare;
mod makeshift;
pub mod money;
pub mod rules;
pub mod schedules;
mod table;

pub use makeshift::encrypted_chat;
use teamgate_adapters::{MenuEntry, markdown::escape};

use crate::{
    command::SLASH,
    config::{Config, Language},
    run::{Cause, Delay, Failure, ModelSetting, Refusal, RunId, Status, UnreadFile, excerpt},
    service::StartError,
    store::Result,
};

/// A message's language shows in its opening.
const SAMPLE_CHARS: usize = 2000;

/// The word, its arguments, and what it does in English and Chinese.
const COMMANDS: [(&str, &str, &str, &str); 24] = [
    (
        "team",
        " [NAME] [TASK]",
        "List the teams, or run one",
        "列出团队，或让团队执行任务",
    ),
    ("stop", " [RUN]", "Stop a run", "停止运行"),
    ("status", "", "This chat's runs", "本聊天的运行"),
    ("details", " [RUN]", "A run's whole trace", "运行的完整记录"),
    (
        "retry",
        " [RUN] [MEMBER] [NOTE]",
        "Go on from a failure, or redo a member",
        "从失败处继续，或让某个成员重做",
    ),
    ("continue", " [RUN]", "Lift a pause", "继续已暂停的运行"),
    ("approve", " [RUN]", "Approve what is waiting", "批准"),
    (
        "deny",
        " [RUN] [COMMENT]",
        "Deny it, with a comment",
        "驳回，可附意见",
    ),
    (
        "usage",
        "",
        "Your tokens and cost today",
        "你今天的用量和费用",
    ),
    ("new", "", "Start a new session", "开始新会话"),
    ("list", "", "This chat's sessions", "本聊天的会话"),
    ("switch", " N", "Switch to a session", "切换会话"),
    (
        "clear",
        "",
        "Forget this session's messages",
        "清空当前会话",
    ),
    (
        "model",
        " [PROVIDER] [MODEL]",
        "Show or set this session's model",
        "查看或设置当前会话的模型",
    ),
    (
        "persona",
        " [TEXT]",
        "Show or set the assistant's tone",
        "查看或设置助手的语气",
    ),
    (
        "remember",
        " TEXT",
        "Keep a fact for this chat",
        "为本聊天记住一件事",
    ),
    ("memory", "", "What is remembered here", "查看本聊天的记忆"),
    ("forget", " N", "Forget a fact", "删除一条记忆"),
    (
        "schedules",
        "",
        "This chat's schedules and reminders",
        "本聊天的定时任务和提醒",
    ),
    (
        "rules",
        " [KEY] [VALUE]",
        "Show or change this chat's rules (owners)",
        "查看或修改本聊天的规则（所有者）",
    ),
    (
        "allow",
        " [ID]",
        "Admit this group or a person (owners)",
        "允许本群或某人使用（所有者）",
    ),
    (
        "revoke",
        " [ID]",
        "Take an admission back (owners)",
        "撤销许可（所有者）",
    ),
    ("id", "", "Your id and this chat's", "你的 ID 和本聊天的 ID"),
    ("help", "", "Help", "帮助"),
];

/// By the configuration, else by the message's script, else by the sender's app.
pub fn language(config: &Config, text: &str, platform: Option<&str>) -> Language {
    config.language.unwrap_or_else(|| detect(text, platform))
}

fn detect(text: &str, platform: Option<&str>) -> Language {
    let sample = excerpt(text, SAMPLE_CHARS);
    let has = |range: std::ops::RangeInclusive<char>| sample.chars().any(|c| range.contains(&c));
    // A command word, a mention or a run's id says nothing of the writer's language.
    let is_word = |word: &&str| {
        word.starts_with(char::is_alphabetic) && !word.contains(|c: char| c.is_ascii_digit())
    };
    let words = sample.split_whitespace().filter(is_word).count();
    let chinese = if has('\u{4e00}'..='\u{9fff}') {
        // Japanese has these characters too, and kana beside them.
        !has('\u{3040}'..='\u{30ff}')
    } else if words > usize::from(sample.starts_with(SLASH)) {
        false
    } else {
        platform.is_some_and(|code| code.to_lowercase().starts_with("zh"))
    };
    if chinese { Language::Zh } else { Language::En }
}

/// The commands that a platform lists, in both languages.
pub fn menu() -> Vec<MenuEntry> {
    let entry = |(command, _, english, chinese): (_, _, &str, &str)| MenuEntry {
        command,
        english: english.into(),
        chinese: chinese.into(),
    };
    COMMANDS.map(entry).into()
}

/// The reply to `/help`.
pub fn help(language: Language) -> String {
    let line = |(word, arguments, english, chinese)| {
        format!(
            "/{word}{} · {}",
            escape(arguments),
            language.pick(english, chinese)
        )
    };
    language.help(COMMANDS.map(line).join("\n"))
}

/// What the assistant is told of its name and the commands.
pub fn briefing(bot_name: &str) -> String {
    let commands = COMMANDS.map(|(word, arguments, ..)| format!("/{word}{arguments}"));
    format!(
        "In this chat you are the bot @{bot_name}. People can send it these commands, which /help explains: {}.",
        commands.join(", ")
    )
}

/// A run's status in a word or two.
pub fn status(status: Status, language: Language) -> String {
    let (english, chinese) = match status {
        Status::Queued => ("queued", "排队中"),
        Status::Running => ("running", "运行中"),
        Status::Waiting => ("waiting for you", "等待回复"),
        Status::Paused => ("paused", "已暂停"),
        Status::Done => ("done", "已完成"),
        Status::Failed => ("failed", "失败"),
        Status::Stopped => ("stopped", "已停止"),
    };
    language.pick(english, chinese).into()
}

/// Why a call failed, without the provider's own text.
pub fn cause(cause: Cause, language: Language) -> String {
    let (english, chinese) = match cause {
        Cause::Misconfigured => ("the model is not set up", "模型未配置好"),
        Cause::Auth => ("the provider refused the key", "服务商拒绝了密钥"),
        Cause::Quota => ("the provider's quota is used up", "服务商额度已用完"),
        Cause::RateLimit => ("the provider's rate limit", "服务商限流"),
        Cause::Unavailable => ("the provider is unavailable", "服务商暂时不可用"),
        Cause::Timeout => ("the model timed out", "模型响应超时"),
        Cause::Filtered => ("the content was refused", "内容被拒绝"),
        Cause::Empty => ("the model's reply was empty", "模型没有给出内容"),
        Cause::CutOff => ("the model's reply was cut off", "模型的回复中断了"),
        Cause::ContextOverflow => ("too long for the model's context", "超出模型的上下文长度"),
        Cause::NoToolSupport => ("the model cannot call tools", "模型不支持工具调用"),
        Cause::CannotSee => ("the model cannot see pictures", "模型不支持图片"),
        Cause::NoSuchModel => ("the provider has no such model", "服务商没有这个模型"),
        Cause::Rejected => ("the provider rejected the request", "服务商拒绝了请求"),
        Cause::TooLarge => (
            "the reply was over a limit (1 MiB of text, 1000 tool calls or 4 MiB in them, 16 MiB in all)",
            "回复超过上限（文本 1 MiB，工具调用 1000 个或 4 MiB，总计 16 MiB）",
        ),
        Cause::TurnLimit => ("no result within its turns", "在允许的轮数内没有给出结果"),
        Cause::Recovery => ("the run could not go on", "运行无法继续"),
    };
    language.pick(english, chinese).into()
}

/// The cause, and for a model that does not exist also its name and the setting that names it.
pub fn failure(failure: &Failure, language: Language) -> String {
    let Some(unknown) = &failure.unknown_model else {
        return cause(failure.cause, language);
    };
    let setting = match unknown.setting {
        ModelSetting::Member => language.member_model_setting(),
        ModelSetting::TeamOrSession => language.team_model_setting(),
        ModelSetting::Gateway => language.gateway_model_setting(),
        ModelSetting::Fallback => language.fallback_setting(),
    };
    language.no_such_model(escape(&excerpt(&unknown.name, 100)), setting)
}

/// A line for each of the first files, with its cause.
pub fn unread(files: &[UnreadFile], language: Language) -> String {
    const LISTED_FILES: usize = 10;
    let listed = files.iter().take(LISTED_FILES);
    let mut lines: Vec<_> = listed
        .map(|file| conversation::unread(file, language, cause))
        .collect();
    if files.len() > lines.len() {
        lines.push(language.more_steps(files.len() - lines.len()));
    }
    lines.join("\n")
}

/// What a call waits for, as plain text.
pub fn delay(delay: &Delay, language: Language) -> String {
    let provider = excerpt(&delay.provider, 40);
    match delay.fault {
        Some(fault) => language.waits_for_provider(provider, cause(fault, language)),
        None => language.waits_for_place(provider),
    }
}

/// Offers the `nearest` names, if there are any.
pub fn no_such_team(typed: &str, nearest: &[String], language: Language) -> String {
    let hint = if nearest.is_empty() {
        String::new()
    } else {
        language.did_you_mean(escape(&nearest.join(", ")))
    };
    language.no_such_team(escape(&excerpt(typed, 40)), hint)
}

/// Why the run did not take an order.
pub fn refusal(refusal: &Refusal, id: RunId, language: Language) -> String {
    match refusal {
        Refusal::Ended => language.has_ended(id),
        Refusal::NotEnded => language.not_ended(id),
        Refusal::NotPaused => language.not_paused(id),
        Refusal::NothingFailed => language.nothing_failed(id),
        Refusal::NoSuchMember(members) => {
            language.no_such_member(id, escape(&excerpt(&members.join(", "), 500)))
        }
        Refusal::NoQuestion => language.no_question(id),
        Refusal::AlreadyAnswered => language.already_answered(),
    }
}

/// A store's error is not the sender's to hear.
pub fn start_error(error: StartError, language: Language) -> Result<String> {
    Ok(match error {
        StartError::Store(error) => return Err(error),
        StartError::NoMembers(team) => language.no_members(escape(&team)),
        StartError::GoalTooLarge => language.goal_too_large(),
        StartError::QueueFull => language.queue_full(),
        StartError::NoSuchTeam { name, nearest } => no_such_team(&name, &nearest, language),
        StartError::NotAllowed(rule) => rules::not_allowed(&rule, language),
        StartError::Cap(cap) => money::cap_reached(&cap, language),
        other => escape(&other.to_string()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        command::{Command, parse},
        team::Names,
    };

    #[test]
    fn the_script_decides_and_then_the_app() {
        use Language::{En, Zh};
        let cases = [
            ("/team dev-review 看看这个", "en", Zh),
            ("/team dev-review fix the bug", "zh-hans", En),
            ("hello", "zh-CN", En),
            ("/status", "zh-hans", Zh),
            ("/retry r12 coder", "zh-hans", Zh),
            ("/help", "de", En),
            ("これは日本語です", "ja", En),
            ("", "zh-TW", Zh),
        ];
        for (text, app, expected) in cases {
            assert_eq!(detect(text, Some(app)), expected, "{text}");
        }
    }

    #[test]
    fn the_parser_knows_every_command_on_the_menu() {
        for entry in menu() {
            let command = parse(&format!("/{}", entry.command), "", &Names::default());
            assert!(
                matches!(command, Command::Word { .. } | Command::ListTeams),
                "{}",
                entry.command
            );
        }
    }
}
