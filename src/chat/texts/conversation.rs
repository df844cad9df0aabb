//! What the gateway says about files, speech and going on from a run.

use teamgate_adapters::markdown::escape;

use super::declare::texts;
use crate::{
    config::Language,
    run::{Cause, MAX_ATTACHMENTS, Unread, UnreadFile},
};

texts! {
    file_unread(name, cause) "📎 {name} is unread: {cause}." "📎 {name} 未读取：{cause}。"
    waits_at_unread(run)
        "{run} waits. Run it without that (`/continue {run}`), or cancel it (`/stop {run}`)."
        "{run} 已暂停。可以不带它继续（`/continue {run}`），或者取消（`/stop {run}`）。"
    run_anyway() "▶ Run anyway" "▶ 仍然运行"
    cancel() "✕ Cancel" "✕ 取消"
    heard(words) "🎤 Heard: {words}" "🎤 听到：{words}"
    how_to_go_on() "Reply to this card to go on from here." "回复这张卡片，可以在此基础上继续。"
    how_to_answer() "To answer, reply to this message." "请回复这条消息作答。"
    how_to_give_context()
        "Teams see only the message that calls them. `/rules context 20` also gives them this chat's last 20 messages."
        "团队只能看到点名它的那条消息。发送 `/rules context 20`，团队还能看到本聊天最近的 20 条消息。"
    too_many_files(most) "a request takes at most {most} files" "一个请求最多带 {most} 个文件"
    reader_failed(cause) "the model that reads it failed: {cause}" "读取它的模型失败了：{cause}"
}

/// One line that names the file and the cause. `model_cause` words a model's failure.
pub fn unread(
    file: &UnreadFile,
    language: Language,
    model_cause: fn(Cause, Language) -> String,
) -> String {
    let pick = |english: &str, chinese: &str| language.pick(english, chinese).to_owned();
    let cause = match &file.why {
        Unread::TooLarge => pick("it is over 20 MB", "文件超过 20 MB"),
        Unread::TooMany => language.too_many_files(MAX_ATTACHMENTS),
        Unread::Unavailable => pick("it could not be downloaded", "下载失败"),
        Unread::Unsupported => pick(
            "I read text, PDF, DOCX, XLSX, PPTX, images (PNG, JPEG, GIF, WebP) and audio",
            "只能读取文本、PDF、DOCX、XLSX、PPTX、图片（PNG、JPEG、GIF、WebP）和音频",
        ),
        Unread::Empty => pick("it has no text", "其中没有文字"),
        Unread::Broken => pick(
            "it is damaged, or not what its name says",
            "文件已损坏，或与扩展名不符",
        ),
        Unread::Encrypted => pick("it is protected by a password", "文件有密码保护"),
        Unread::TooComplex => pick(
            "reading it takes too much time or memory",
            "读取它需要太多时间或内存",
        ),
        Unread::Internal => pick(
            "the gateway could not read it, and its log says why",
            "网关读取失败，原因见日志",
        ),
        Unread::NoTranscriber => pick(
            "speech needs `transcribe` under `[model]`",
            "识别语音需要在 `[model]` 下配置 `transcribe`",
        ),
        Unread::Silent => pick("no speech was heard in it", "没有听到语音"),
        Unread::CannotSee => pick(
            "the model cannot see it, and no `vision` under `[model]` can describe it",
            "模型看不了这张图片，`[model]` 下也没有能描述它的 `vision`",
        ),
        Unread::ScanNotTaken => pick(
            "the PDF has no text, and neither the model nor a `vision` under `[model]` takes it whole",
            "PDF 中没有文字，模型和 `[model]` 下的 `vision` 都不能直接读取 PDF",
        ),
        Unread::ModelFailed(failure) => {
            language.reader_failed(model_cause(failure.cause, language))
        }
    };
    language.file_unread(escape(&file.name), cause)
}
