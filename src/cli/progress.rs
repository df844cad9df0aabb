//! A run's progress on standard error: a line for each change, and on a terminal each member's latest words.

use std::{collections::HashMap, time::Duration};

use anyhow::{Result, bail};
use futures_util::{Stream, StreamExt, TryStreamExt};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use reqwest::Method;
use serde::Deserialize;
use sse_core::{SseDecoder, SseEvent, SseStream};

use super::{
    client::{self, Client},
    output::{self, one_line},
};
use crate::run::{Entry, Status, StepStatus};

/// More than fits on a line.
const LATEST_BYTES: usize = 400;

pub enum Event {
    Trace(Entry),
    Text(Text),
    Status(Standing),
    End(Standing),
}

/// One member's part of a run, as the API gives it.
#[derive(Deserialize)]
pub struct Step {
    pub id: String,
    pub status: StepStatus,
    pub error: Option<String>,
    pub waits_for: Option<String>,
}

#[derive(Deserialize)]
pub struct Text {
    step: String,
    text: String,
    restart: bool,
}

#[derive(Deserialize)]
pub struct Standing {
    status: Status,
    steps: Vec<Step>,
}

/// The run's trace so far, its status, and then what happens.
pub async fn events(
    client: &Client,
    id: &str,
) -> Result<impl Stream<Item = Result<Event>> + Unpin> {
    let response = client::send(client.request(Method::GET, &["runs", id, "events"])).await?;
    // The last event holds every result of the run, and the gateway is our own.
    let mut stream = SseStream::with_decoder(SseDecoder::with_limit(std::num::NonZeroUsize::MAX));
    stream.attach(response.bytes_stream());
    let events = stream.err_into().try_filter_map(async |sent| {
        let SseEvent::Message(sent) = sent else {
            return Ok(None);
        };
        let data = sent.data;
        Ok(Some(match &*sent.event {
            "trace" => Event::Trace(serde_json::from_str(&data)?),
            "text" => Event::Text(serde_json::from_str(&data)?),
            "status" => Event::Status(serde_json::from_str(&data)?),
            "end" => Event::End(serde_json::from_str(&data)?),
            _ => return Ok(None),
        }))
    });
    Ok(events.boxed())
}

#[derive(Default)]
pub struct Progress {
    /// It draws nothing unless standard error is a terminal.
    screen: MultiProgress,
    working: HashMap<String, (ProgressBar, String)>,
    reported: HashMap<String, String>,
}

impl Progress {
    /// Returns when the run has ended or needs a person.
    pub async fn show_until_rest(&mut self, client: &Client, id: &str) -> Result<()> {
        let mut events = events(client, id).await?;
        while let Some(event) = events.try_next().await? {
            match event {
                Event::Trace(_) => {}
                Event::Text(text) => self.add(text),
                Event::Status(Standing { status, steps })
                | Event::End(Standing { status, steps }) => {
                    if status == Status::Queued {
                        self.report(id, "queued");
                    }
                    for step in &steps {
                        self.update(step, status.is_moving());
                    }
                    if !status.is_moving() {
                        return Ok(());
                    }
                }
            }
        }
        bail!("the gateway has closed")
    }

    fn update(&mut self, step: &Step, moving: bool) {
        if step.status != StepStatus::Running || !moving {
            self.working.remove(&step.id);
        } else if !self.working.contains_key(&step.id) {
            let style = ProgressStyle::with_template(
                "{spinner:.cyan} {prefix:.bold} {elapsed:.dim} {wide_msg:.dim}",
            );
            let line = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
            let line = self.screen.add(line.with_prefix(one_line(&step.id)));
            if !line.is_hidden() {
                line.enable_steady_tick(Duration::from_millis(120));
            }
            self.working.insert(step.id.clone(), (line, String::new()));
        }
        if let Some(wait) = &step.waits_for {
            self.report(&step.id, &one_line(wait));
        } else if step.status != StepStatus::Pending
            && (step.status != StepStatus::Running || self.screen.is_hidden())
        {
            self.report(&step.id, &step.status.to_string());
        }
    }

    fn report(&mut self, subject: &str, status: &str) {
        if self
            .reported
            .insert(subject.into(), status.into())
            .is_none_or(|before| before != status)
        {
            self.screen.suspend(|| output::note_status(subject, status));
        }
    }

    fn add(
        &mut self,
        Text {
            step,
            text,
            restart,
        }: Text,
    ) {
        let Some((line, latest)) = self.working.get_mut(&step) else {
            return;
        };
        if restart {
            latest.clear();
        }
        *latest += &text;
        latest.drain(..latest.floor_char_boundary(latest.len().saturating_sub(LATEST_BYTES)));
        line.set_message(one_line(
            latest.trim_end().lines().next_back().unwrap_or_default(),
        ));
    }
}
