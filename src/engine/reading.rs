//! The steps that read a run's files. Each ends in the event that records what it has found.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine as _};

use super::Engine;
use super::action::longest_wait;
use crate::{
    media,
    model::Outcome,
    run::{
        Attachment, Blob, Cause, Content, Event, Message, Picture, Prompt, Reading, ReadingStep,
        RemoteFile, Run, Unread, Usage, fenced, shorten,
    },
    store::{Result, past_outages},
};

/// How much of the goal a describing model is told.
const GOAL_TOKENS: u64 = 500;

/// Fetches the files that people have sent in chats.
#[async_trait]
pub trait Downloads: Send + Sync {
    /// It tries again by itself while that may help.
    async fn download(&self, name: &str, file: &RemoteFile) -> Result<Vec<u8>, Unread>;
}

/// Takes one step on the run's attachment of this number.
pub async fn read(engine: Arc<Engine>, run: Arc<Run>, file: usize, step: ReadingStep) -> Event {
    let attachment = &run.attachments[file];
    let mut usage = Usage::default();
    let reading = if step.is_call() {
        let asked = engine.ask_reader(&run, attachment, step).await;
        asked.and_then(|outcome| {
            usage = outcome.usage;
            words_of(outcome)
        })
    } else {
        engine.fetch_and_open(attachment).await
    };
    Event::Read {
        file,
        reading: reading.unwrap_or_else(Reading::Unread),
        usage,
    }
}

fn words_of(outcome: Outcome) -> Result<Reading, Unread> {
    match outcome.result {
        Ok(reply) if reply.text.is_empty() => Err(Unread::Silent),
        Ok(reply) => Ok(Reading::Words {
            text: reply.text,
            model: reply.model,
        }),
        Err(failure) if failure.cause == Cause::CannotSee => Err(Unread::CannotSee),
        Err(failure) => {
            tracing::warn!("a file is unread: {}", failure.detail);
            Err(Unread::ModelFailed(failure))
        }
    }
}

impl Engine {
    /// Until it is called, and once `downloads` is gone, no chat's file can be fetched.
    pub fn set_downloads(&self, downloads: Weak<dyn Downloads>) {
        *self.downloads.lock() = Some(downloads);
    }

    /// Finds what the file is, and stores its bytes if a model will need them.
    pub async fn open_file(&self, name: &str, bytes: Arc<[u8]>) -> Result<Reading> {
        let content = match media::open(name, bytes.clone()).await {
            Ok(content) => content,
            Err(why) => return Ok(Reading::Unread(why)),
        };
        let blob = match content {
            Content::Text { .. } => None,
            _ => Some(self.store.put_blob(bytes).await?),
        };
        Ok(Reading::Opened { content, blob })
    }

    /// Gives the prompt's pictures their bytes. One that is lost becomes a note.
    pub(super) async fn load_pictures(&self, prompt: &mut Prompt) {
        for message in &mut prompt.messages {
            if let Message::Picture(picture) = message
                && self.load_picture(picture).await.is_err()
            {
                *message = Message::User("(Its content is not available.)".into());
            }
        }
    }

    async fn load_picture(&self, picture: &mut Picture) -> Result<(), Unread> {
        let bytes = self.bytes_of(&picture.blob).await?;
        let encoding = tokio::task::spawn_blocking(|| BASE64_STANDARD.encode(bytes));
        picture.data = encoding.await.map_err(|_| Unread::Internal)?.into();
        Ok(())
    }

    async fn fetch_and_open(&self, file: &Attachment) -> Result<Reading, Unread> {
        let downloads = self.downloads.lock().as_ref().and_then(Weak::upgrade);
        let (downloads, remote) = downloads
            .zip(file.remote.as_ref())
            .ok_or(Unread::Unavailable)?;
        let bytes: Arc<[u8]> = downloads.download(&file.name, remote).await?.into();
        let opened = past_outages(|| self.open_file(&file.name, bytes.clone())).await;
        opened.map_err(|_| Unread::Internal)
    }

    async fn ask_reader(
        &self,
        run: &Run,
        file: &Attachment,
        step: ReadingStep,
    ) -> Result<Outcome, Unread> {
        let models = self.models.now();
        if let (Some(Content::Speech { format }), Some(blob)) = (&file.content, &file.blob) {
            let layers = models.reader(step).ok_or(Unread::NoTranscriber)?;
            let audio = self.bytes_of(blob).await?;
            return Ok(models
                .transcribe(layers, &audio, format, longest_wait(run))
                .await);
        }
        let layers = models.reader(step).ok_or(Unread::CannotSee)?;
        let mut picture = file.picture().ok_or(Unread::Internal)?;
        self.load_picture(&mut picture).await?;
        let goal = fenced(&shorten(&run.own_words(), GOAL_TOKENS));
        let request = format!("It came with this request:\n{goal}");
        Ok(models
            .describe_picture(layers, picture, &request, longest_wait(run))
            .await)
    }

    async fn bytes_of(&self, blob: &Blob) -> Result<Vec<u8>, Unread> {
        match past_outages(|| self.store.blob(blob)).await {
            Ok(bytes) => bytes.ok_or(Unread::Internal),
            Err(damage) => {
                tracing::error!("{damage}");
                Err(Unread::Internal)
            }
        }
    }
}
