//! The words and figures that several pages share.

use crate::{
    config::Language,
    run::{EntryKind, Status, StepStatus},
    team::Mode,
};

pub fn mode(mode: Mode, language: Language) -> &'static str {
    let (english, chinese) = match mode {
        Mode::Pipeline => ("Pipeline", "流水线"),
        Mode::Graph => ("Graph", "依赖图"),
        Mode::Council => ("Council", "评议会"),
        Mode::Supervisor => ("Supervisor", "主管"),
        Mode::Swarm => ("Swarm", "接力"),
        Mode::Mesh => ("Mesh", "协作网"),
    };
    language.pick(english, chinese)
}

pub fn mode_hint(mode: Mode, language: Language) -> &'static str {
    let (english, chinese) = match mode {
        Mode::Pipeline => ("One after another", "成员依次工作"),
        Mode::Graph => ("By dependency and condition", "按依赖和条件执行"),
        Mode::Council => ("All answer, then a synthesis", "各自作答，再作综合"),
        Mode::Supervisor => ("A lead hands out tasks", "由主管分派任务"),
        Mode::Swarm => ("Handed on until answered", "逐个转交，直到解决"),
        Mode::Mesh => ("Members write to each other", "成员之间直接通信"),
    };
    language.pick(english, chinese)
}

pub fn status(status: Status, language: Language) -> &'static str {
    let (english, chinese) = match status {
        Status::Queued => ("Queued", "排队中"),
        Status::Running => ("Running", "运行中"),
        Status::Waiting => ("Waiting", "等待答复"),
        Status::Paused => ("Paused", "已暂停"),
        Status::Done => ("Done", "已完成"),
        Status::Failed => ("Failed", "失败"),
        Status::Stopped => ("Stopped", "已停止"),
    };
    language.pick(english, chinese)
}

pub fn step(status: StepStatus, language: Language) -> &'static str {
    let (english, chinese) = match status {
        StepStatus::Pending => ("pending", "未开始"),
        StepStatus::Running => ("running", "进行中"),
        StepStatus::Done => ("done", "完成"),
        StepStatus::Skipped => ("skipped", "跳过"),
        StepStatus::Failed => ("failed", "失败"),
        StepStatus::Blocked => ("blocked", "受阻"),
        StepStatus::Stopped => ("stopped", "已停止"),
    };
    language.pick(english, chinese)
}

pub fn entry(kind: EntryKind, language: Language) -> &'static str {
    use EntryKind as K;
    let (english, chinese) = match kind {
        K::Created => ("request", "请求"),
        K::Queued => ("queued", "排队"),
        K::Started => ("started", "开始"),
        K::FileRead => ("attachment", "读取附件"),
        K::FileUnread => ("unread attachment", "附件未读取"),
        K::Spawned => ("task", "分派"),
        K::Briefed => ("more work", "追加任务"),
        K::Skipped => ("skipped", "跳过"),
        K::Blocked => ("blocked", "受阻"),
        K::Called => ("model call", "调用模型"),
        K::Summarising => ("summary", "摘要"),
        K::Replied => ("reply", "回复"),
        K::AgentFailed | K::Failed => ("failed", "失败"),
        K::Finished => ("result", "结果"),
        K::ToolStarted => ("tool call", "调用工具"),
        K::ToolReturned => ("tool result", "工具结果"),
        K::FileWritten => ("file", "写入文件"),
        K::RosterOpened => ("roster opened", "组建团队"),
        K::RosterClosed => ("roster closed", "解散团队"),
        K::Mailed => ("mail", "消息"),
        K::Dismissed => ("dismissed", "要求结束"),
        K::Closed => ("closed", "已结束"),
        K::Asked => ("question", "提问"),
        K::Answered => ("answer", "回答"),
        K::Approved => ("approved", "批准"),
        K::Denied => ("denied", "驳回"),
        K::Steered => ("note", "补充说明"),
        K::Paused => ("paused", "暂停"),
        K::Continued => ("continued", "继续"),
        K::Interrupted => ("gateway restarted", "网关重启"),
        K::Retried => ("retried", "重试"),
        K::Stopped => ("stopped", "停止"),
        K::Done => ("done", "完成"),
    };
    language.pick(english, chinese)
}

/// The hint under a secret's field, which is always empty.
pub fn secret_is_kept(mask: &str, language: Language) -> String {
    language.pick(
        format!("{mask} is stored. An empty field keeps it."),
        format!("已保存 {mask}，留空则保持不变。"),
    )
}

/// `1,234,567`
pub fn number(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// `1,234.50`, and `0.0042` for less than 1. Prices name no currency, so neither does this.
pub fn cost(cost: Option<f64>) -> String {
    match cost {
        None => "–".into(),
        Some(cost) if cost < 1.0 => format!("{cost:.4}"),
        Some(cost) => {
            let cents = (cost * 100.0).round() as u64;
            format!("{}.{:02}", number(cents / 100), cents % 100)
        }
    }
}

pub fn duration(time: std::time::Duration, language: Language) -> String {
    let [h, m, s] = language.pick(["h", "m", "s"], ["小时", "分", "秒"]);
    match time.as_secs() {
        ..10 => format!("{:.1}{s}", time.as_secs_f64()),
        seconds @ 10..60 => format!("{seconds}{s}"),
        seconds @ 60..3600 => format!("{}{m} {}{s}", seconds / 60, seconds % 60),
        seconds => format!("{}{h} {}{m}", seconds / 3600, seconds / 60 % 60),
    }
}
