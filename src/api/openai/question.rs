//! A team's question as the assistant's message, and the user's next message as its answer.
//!
//! A client sends the whole conversation with each request, so the message itself says which question it was.

use std::sync::LazyLock;

use regex::Regex;

use super::request::CompletionRequest;
use crate::{
    api::{App, Result, run_view::question_text},
    engine::Watch,
    identity::RequestId,
    run::{Order, Phase, Response, Run, RunId},
};

/// The end of a message that asks: the run, and the question's number in it.
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\((r[0-9]+)/([0-9]+)\)\s*$").expect("the pattern is fixed"));

/// The oldest open question of a run that waits for nothing else, in Markdown.
pub fn message(run: &Run) -> Option<String> {
    if run.has_ended() || run.status().is_moving() || matches!(run.phase, Phase::Paused(_)) {
        return None;
    }
    let (number, _) = run.open_questions().next()?;
    wording(run, number)
}

fn wording(run: &Run, number: usize) -> Option<String> {
    let (question, _) = run.questions.get(number)?;
    let language = run.spec.origin.language;
    let member = &run.agents[question.agent].name;
    let mut paragraphs = Vec::new();
    if question.is_approval() {
        let asks = language.pick("needs your approval for this:", "需要你批准以下内容：");
        paragraphs.push(format!("**{member}** {asks}"));
    } else {
        paragraphs.push(format!("**{member}** {}", language.pick("asks:", "想问：")));
    }
    paragraphs.push(question_text(run, question));
    if !question.options.is_empty() {
        paragraphs.push(format!("- {}", question.options.join("\n- ")));
    }
    paragraphs.push(closing_line(run, number)?);
    Some(paragraphs.join("\n\n"))
}

fn closing_line(run: &Run, number: usize) -> Option<String> {
    let (question, _) = run.questions.get(number)?;
    let language = run.spec.origin.language;
    let how = if question.is_approval() {
        language.pick(
            "Reply “yes” to approve. Anything else denies it, and is passed on as your comment.",
            "回复“同意”即批准；其他回复视为驳回，并作为你的意见转达。",
        )
    } else {
        language.pick(
            "Your next message is the answer.",
            "你的下一条消息就是回答。",
        )
    };
    Some(format!("{how} ({}/{number})", run.id))
}

/// If the request follows a question, answers that and gives its run. A repeated request gets the same run.
///
/// `None` if it is an ordinary request, or its question can no longer take this answer.
pub async fn answer(app: &App, request: &CompletionRequest) -> Result<Option<Watch>> {
    let Some((asked, text)) = request.last_exchange() else {
        return Ok(None);
    };
    let Some((id, number)) = reference_in(&asked) else {
        return Ok(None);
    };
    let runs = &app.services.runs;
    let Some(run) = runs.watch(id).await?.map(|watch| watch.run()) else {
        return Ok(None);
    };
    // A run of a chat is never asked about here, and an answer that happens to end in a reference asks nothing.
    let was_asked_here = run.spec.origin.address.is_none()
        && closing_line(&run, number).is_some_and(|line| asked.trim_end().ends_with(&line));
    if !was_asked_here || matches!(run.phase, Phase::Stopped | Phase::Failed) {
        return Ok(None);
    }
    let key = RequestId::of_answer(id, number, &digest(&text));
    let is_open = run.open_questions().any(|(open, _)| open == number);
    if !is_open && !run.has_obeyed(&key) {
        return Ok(None);
    }
    let by = app.operator(&text);
    let order = Order::Answer {
        question: Some(number),
        response: Response::Text(text),
    };
    runs.order(id, &by, order, Some(key)).await?;
    Ok(runs.watch(id).await?)
}

fn reference_in(message: &str) -> Option<(RunId, usize)> {
    let found = REFERENCE.captures(message)?;
    Some((found[1].parse().ok()?, found[2].parse().ok()?))
}

fn digest(text: &str) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, text.as_bytes());
    let bytes = digest.as_ref().iter().take(16);
    bytes.map(|byte| format!("{byte:02x}")).collect()
}
