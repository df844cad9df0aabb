//! Sees one run through: shows its progress, puts its questions and prints its answer.

use std::{
    io::{self, IsTerminal, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, Result, bail};
use clap::{Args, builder::NonEmptyStringValueParser};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    attach::attachment,
    client::Client,
    output::{self, Output, harmless, note},
    progress::{Progress, Step},
    signals::Signals,
};
use crate::{
    model::HOW_TO_ADD_A_MODEL,
    run::{Limit, Status, Usage},
    team::is_same_verdict,
};

const NEEDS_A_PERSON: u8 = 3;
const OTHER_VERDICT: u8 = 4;
const INTERRUPTED: u8 = 130;

/// What a command reads of a run in the API.
#[derive(Deserialize)]
pub struct Run {
    pub id: String,
    pub team_name: String,
    pub status: Status,
    pub answer: Option<String>,
    verdict: Option<String>,
    error: Option<String>,
    pub steps: Vec<Step>,
    usage: Spent,
    dry_run: bool,
    questions: Vec<Question>,
    paused_at_limit: Option<String>,
    #[serde(default)]
    attachments: Vec<AttachedFile>,
    files: Vec<String>,
}

#[derive(Deserialize)]
struct AttachedFile {
    name: String,
    unread: Option<String>,
}

#[derive(Deserialize)]
struct Spent {
    calls: u64,
    #[serde(flatten)]
    usage: Usage,
}

#[derive(Deserialize)]
struct Question {
    id: Value,
    member: String,
    text: String,
    options: Vec<String>,
    approval: bool,
}

impl Run {
    /// How it stands, what went wrong, and the command that goes on from here.
    pub fn summary(&self) -> String {
        let Self {
            id,
            usage: Spent { calls, usage },
            ..
        } = self;
        let cost = usage
            .cost
            .map(|cost| format!(", cost {cost:.4}"))
            .unwrap_or_default();
        let spent = format!("calls {calls}, tokens {}{cost}", usage.tokens());
        let mut lines = vec![format!("{id} {}: {spent}", self.status)];
        let failures: Vec<_> = self
            .steps
            .iter()
            .filter_map(|step| Some(format!("{}: {}", step.id, step.error.as_ref()?)))
            .collect();
        lines.extend(self.error.clone().filter(|error| !failures.contains(error)));
        lines.extend(failures);
        lines.extend(
            self.files
                .iter()
                .map(|path| format!("It wrote a file: teamgate runs file {id} {path}")),
        );
        match self.status {
            Status::Waiting => lines.extend(self.questions.first().map(|question| {
                let how = if question.approval {
                    "--approve (or --deny COMMENT)"
                } else {
                    "TEXT"
                };
                format!("{question}\nTo answer: teamgate runs answer {id} {how}")
            })),
            Status::Paused => lines.push(format!(
                "{}\nTo go on: teamgate runs continue {id}",
                self.pause()
            )),
            Status::Failed | Status::Stopped => {
                lines.push(format!("To go on: teamgate runs retry {id}"))
            }
            _ => {}
        }
        lines.join("\n")
    }

    fn pause(&self) -> String {
        if self.paused_at_limit.as_deref() == Some(Limit::UnreadFile.key()) {
            let causes = self.attachments.iter().filter_map(|file| {
                Some(format!(
                    "{} is unread: {}.",
                    file.name,
                    file.unread.as_ref()?
                ))
            });
            return causes.collect::<Vec<_>>().join("\n");
        }
        format!(
            "The run has reached its limit on {}.",
            self.paused_at_limit.as_deref().unwrap_or("spending")
        )
    }
}

impl std::fmt::Display for Question {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let asks = if self.approval {
            "needs approval"
        } else {
            "asks"
        };
        write!(f, "{} {asks}: {}", self.member, self.text)?;
        (1..)
            .zip(&self.options)
            .try_for_each(|(number, option)| write!(f, "\n  {number}. {option}"))
    }
}

/// The body that answers the run's oldest question. A number picks an option.
pub fn answer_to(run: &Run, text: &str) -> Value {
    let Some(question) = run.questions.first() else {
        return json!({"text": text});
    };
    let picked = text
        .trim()
        .parse::<usize>()
        .ok()
        .and_then(|number| question.options.get(number.checked_sub(1)?));
    json!({"question": question.id, "text": picked.map_or(text, String::as_str)})
}

/// The arguments of `teamgate run`.
#[derive(Args)]
pub struct NewRun {
    team: String,
    /// `-` reads it from standard input
    #[arg(required = true)]
    task: Vec<String>,
    /// Give the team a file: text, PDF, Office, an image or audio. May be repeated.
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Go on from this run, with its goal, attachments, outputs and files
    #[arg(long, value_name = "RUN")]
    continues: Option<String>,
    /// Also show the run in this chat, as /id names it
    #[arg(long, value_name = "CHANNEL:CHAT")]
    to: Option<String>,
    /// A forum topic or thread of that chat
    #[arg(long, value_name = "ID", requires = "to")]
    topic: Option<String>,
    /// Exit with 4 unless the run ends with this verdict, such as pass
    #[arg(long, value_name = "VERDICT", value_parser = NonEmptyStringValueParser::new())]
    require_verdict: Option<String>,
}

impl NewRun {
    /// Reads the files, and standard input where it is asked for, which must not wait while the store is held.
    pub fn read_request(&self) -> Result<Value> {
        let attachments = self.attach.iter().map(|path| attachment(path));
        Ok(json!({
            "team_name": self.team,
            "goal": text_or_input(&self.task)?,
            "attachments": attachments.collect::<Result<Vec<_>>>()?,
            "continues": self.continues,
            "deliver_to": self.to,
            "topic": self.topic,
        }))
    }

    /// `body` is from [`Self::read_request`].
    pub async fn execute(self, body: Value, client: &Client, output: Output) -> Result<ExitCode> {
        if self.to.is_some() {
            note_if_unserved(client);
        }
        attend_for(
            self.require_verdict.as_deref(),
            client,
            output,
            &["runs"],
            body,
        )
        .await
    }
}

/// Only `teamgate serve` connects to chats and watches the clock.
pub fn note_if_unserved(client: &Client) {
    if !client.is_served() {
        note("No gateway is serving, so nothing reaches a chat until `teamgate serve` runs.");
    }
}

/// Sets a run going with a `POST` of `body` to `path`, and follows it until it ends or needs an absent person.
pub async fn attend(
    client: &Client,
    output: Output,
    path: &[&str],
    body: Value,
) -> Result<ExitCode> {
    attend_for(None, client, output, path, body).await
}

async fn attend_for(
    required_verdict: Option<&str>,
    client: &Client,
    output: Output,
    path: &[&str],
    body: Value,
) -> Result<ExitCode> {
    let mut signals = Signals::new()?;
    let Run {
        id,
        team_name,
        dry_run,
        ..
    } = client.post(path, &body).await?;
    note(&format!("{id} {team_name}"));
    if dry_run {
        note(&format!(
            "This is a dry run, which calls no model. To add one, {HOW_TO_ADD_A_MODEL}."
        ));
    }
    let interrupted = tokio::select! {
        followed = follow(client, &id) => followed.map(|()| false)?,
        () = signals.next() => true,
    };
    // The run may have ended meanwhile, which the summary then says.
    if interrupted
        && let Err(error) = client
            .post::<Value>(&["runs", &id, "stop"], &json!({}))
            .await
    {
        output::error(&error);
    }
    let whole: Value = client.get(&["runs", &id]).await?;
    let run = Run::deserialize(&whole)?;
    note(&run.summary());
    let answer = run.answer.as_deref().filter(|answer| !answer.is_empty());
    if output.json || answer.is_some() {
        output.show(&whole, || harmless(answer.unwrap_or_default()))?;
    }
    Ok(match run.status {
        Status::Done => {
            required_verdict.map_or(ExitCode::SUCCESS, |required| judge(&run, required))
        }
        _ if interrupted => INTERRUPTED.into(),
        Status::Waiting | Status::Paused => NEEDS_A_PERSON.into(),
        _ => ExitCode::FAILURE,
    })
}

/// A run without a verdict does not pass either.
fn judge(run: &Run, required: &str) -> ExitCode {
    match &run.verdict {
        Some(verdict) if is_same_verdict(verdict, required) => return ExitCode::SUCCESS,
        Some(verdict) => note(&format!(
            "The verdict is {verdict}, and {required} is required."
        )),
        None => note(&format!(
            "No member wrote a `VERDICT:` line, and {required} is required."
        )),
    }
    OTHER_VERDICT.into()
}

async fn follow(client: &Client, id: &str) -> Result<()> {
    let mut progress = Progress::default();
    let attended = io::stdin().is_terminal() && io::stderr().is_terminal();
    let lost = || {
        format!(
            "lost touch with {id}, which goes on when teamgate next serves; see `teamgate runs {id}`"
        )
    };
    loop {
        progress
            .show_until_rest(client, id)
            .await
            .with_context(lost)?;
        let run: Run = client.get(&["runs", id]).await.with_context(lost)?;
        let (order, body) = match (run.status, run.questions.first()) {
            (status, _) if status.is_moving() => continue,
            (Status::Waiting, Some(question)) if attended => {
                note(&question.to_string());
                let prompt = if question.approval {
                    "Type yes to approve, or else say why not:"
                } else {
                    ">"
                };
                let Some(text) = ask(prompt).await? else {
                    return Ok(());
                };
                ("answer", answer_to(&run, &text))
            }
            (Status::Paused, _) if attended => {
                match ask(&format!("{} Go on? [y/n]", run.pause())).await? {
                    Some(text) if text.starts_with(['y', 'Y', '是']) => ("continue", json!({})),
                    _ => return Ok(()),
                }
            }
            _ => return Ok(()),
        };
        // Someone in a chat or the console may have been quicker.
        if let Err(error) = client.post::<Value>(&["runs", id, order], &body).await {
            output::error(&error);
        }
    }
}

/// The next line that is not blank, or `None` at the end of input.
async fn ask(prompt: &str) -> Result<Option<String>> {
    loop {
        write!(io::stderr(), "{prompt} ")?;
        match tokio::task::spawn_blocking(|| io::stdin().lines().next())
            .await?
            .transpose()?
        {
            Some(line) if line.trim().is_empty() => {}
            line => return Ok(line.map(|line| line.trim().into())),
        }
    }
}

/// The words of an argument, or standard input for `-`.
pub fn text_or_input(words: &[String]) -> Result<String> {
    let text = match words {
        [only] if only == "-" => {
            io::read_to_string(io::stdin()).context("standard input cannot be read")?
        }
        _ => words.join(" "),
    };
    match text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .trim_end()
    {
        "" => bail!("the text is empty"),
        text => Ok(text.into()),
    }
}
