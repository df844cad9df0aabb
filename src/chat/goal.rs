//! What comes with a message: the message that it replies to, forwards and files.

use teamgate_adapters::{Attachment as SentFile, Incoming, Quoted, Written};

use super::quotation;
use crate::run::{Attachment, MAX_FILE_BYTES, RemoteFile, Unread};

/// What a run is given for one message. Nothing has been downloaded yet.
#[derive(Debug, Default, PartialEq)]
pub struct Goal {
    pub text: String,
    pub attachments: Vec<Attachment>,
}

impl Goal {
    /// The task, then the quoted message if `quote` is set, then the forwards, and the files of all three.
    pub fn of_message(
        channel: &str,
        incoming: &Incoming,
        written: &Written,
        task: String,
        quote: bool,
    ) -> Self {
        let mut goal = Self::default();
        let has_words = !task.trim().is_empty();
        for file in &written.attachments {
            goal.attachments.push(Attachment {
                is_message: incoming.place.private && !has_words,
                ..attachment(channel, file)
            });
        }
        goal.add_section(has_words.then_some(task));
        // A sticker or the like asks nothing about the message that it replies to.
        let is_a_reaction = !goal.attachments.is_empty() && goal.is_empty();
        if let Some(quoted) = written
            .reply_to
            .as_ref()
            .filter(|_| quote && !is_a_reaction)
        {
            goal.add_section(quotation::of_reply(quoted));
            goal.add_files(channel, quoted);
        }
        goal.add_forwards(channel, written);
        goal
    }

    /// Only what the message forwards.
    pub fn of_forwards(channel: &str, written: &Written) -> Self {
        let mut goal = Self::default();
        goal.add_forwards(channel, written);
        goal
    }

    /// It has no words, and no file that could be read.
    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.attachments.iter().all(|file| file.unread.is_some())
    }

    /// The text, or in place of none a pointer to the files, for an answer or a note.
    pub fn text_or_pointer(&self) -> String {
        if !self.text.is_empty() {
            return self.text.clone();
        }
        let names: Vec<_> = self.attachments.iter().map(|file| &*file.name).collect();
        format!(
            "(The user has sent {}. What it holds now stands with the request.)",
            names.join(", ")
        )
    }

    fn add_forwards(&mut self, channel: &str, written: &Written) {
        for forward in &written.forwards {
            self.add_section(quotation::of_forward(forward));
            self.add_files(channel, forward);
        }
    }

    fn add_section(&mut self, section: Option<String>) {
        let Some(section) = section else { return };
        if !self.text.is_empty() {
            self.text += "\n\n";
        }
        self.text += &section;
    }

    fn add_files(&mut self, channel: &str, message: &Quoted) {
        for file in &message.attachments {
            self.attachments.push(attachment(channel, file));
        }
    }
}

fn attachment(channel: &str, file: &SentFile) -> Attachment {
    let mut attachment = Attachment::named(&file.name);
    match &file.source {
        None => attachment.unread = Some(Unread::Unsupported),
        Some(_) if file.size > Some(MAX_FILE_BYTES as u64) => {
            attachment.unread = Some(Unread::TooLarge);
        }
        Some(source) => {
            attachment.remote = Some(RemoteFile {
                channel: channel.into(),
                source: source.clone(),
                size: file.size,
            });
        }
    }
    attachment
}
