//! Someone in one chat: what they write and press, and what they see there.

use chrono::Utc;
use teamgate_adapters::{File, Place};

use super::venue::{Message, Venue};
use crate::rig::{Shown, eventually};

pub struct Person<'a, P: Venue> {
    platform: &'a P,
    id: &'a str,
    pub place: Place,
}

impl<'a, P: Venue> Person<'a, P> {
    pub fn at(platform: &'a P, id: &'a str, place: Place) -> Self {
        Self {
            platform,
            id,
            place,
        }
    }

    pub fn in_private(platform: &'a P, id: &'a str) -> Self {
        Self::at(platform, id, P::private(id))
    }

    pub fn in_group(platform: &'a P, id: &'a str) -> Self {
        Self::at(platform, id, P::group())
    }

    pub fn message<'m>(&'m self, text: &'m str) -> Message<'m> {
        Message {
            by: self.id,
            place: &self.place,
            text,
            reply_to: None,
            sent_at: Utc::now(),
            by_a_bot: false,
        }
    }

    /// Returns the message's id.
    pub fn say(&self, text: &str) -> String {
        self.platform.post(self.message(text))
    }

    pub fn reply(&self, to: &Shown, text: &str) -> String {
        self.platform.post(Message {
            reply_to: Some(to),
            ..self.message(text)
        })
    }

    /// The text of the bot's reply. A chat is served in order, so all earlier messages have been dealt with too.
    pub async fn ask(&self, text: &str) -> String {
        self.reply_to(&self.say(text)).await.text
    }

    pub async fn reply_to(&self, id: &str) -> Shown {
        self.find("a reply", |message| message.reply_to.as_deref() == Some(id))
            .await
    }

    /// The latest message with this text.
    pub async fn sees(&self, text: &str) -> Shown {
        self.find(text, |message| message.text.contains(text)).await
    }

    /// The same, once the gateway has surely heard of the message, so that a reply to it is understood.
    pub async fn reads(&self, text: &str) -> Shown {
        let message = self.sees(text).await;
        self.ask("/id").await;
        message
    }

    /// A run's card, once it shows this status.
    pub async fn card(&self, run: &str, status: &str) -> Shown {
        self.sees(&format!("{run} · {status}")).await
    }

    /// Waits for the last text of the run `r1` and for its receipt, after which it sends nothing more.
    pub async fn sees_the_end(&self, last_text: &str) -> Shown {
        self.sees(last_text).await;
        self.card("r1", "done").await
    }

    pub async fn file(&self, name: &str) -> File {
        let is_it = |message: &Shown| {
            message
                .file
                .as_ref()
                .is_some_and(|file| file.name.ends_with(name))
        };
        self.find(name, is_it).await.file.unwrap()
    }

    /// The latest message with a button of this label.
    pub async fn button(&self, label: &str) -> Shown {
        self.find(label, |message| {
            message
                .buttons
                .iter()
                .any(|button| button.label.contains(label))
        })
        .await
    }

    pub fn press(&self, message: &Shown, label: &str) {
        let button = message
            .buttons
            .iter()
            .find(|button| button.label.contains(label))
            .unwrap();
        self.platform.click(self.id, message, &button.data);
    }

    /// Of the whole chat, with its topics and threads.
    pub fn messages(&self) -> Vec<Shown> {
        self.platform
            .shown()
            .into_iter()
            .filter(|message| message.chat == self.place.chat)
            .collect()
    }

    pub fn screen(&self) -> String {
        self.messages()
            .into_iter()
            .map(|message| message.text + "\n")
            .collect()
    }

    pub fn count(&self, text: &str) -> usize {
        self.screen().matches(text).count()
    }

    async fn find(&self, what: &str, is_it: impl Fn(&Shown) -> bool) -> Shown {
        eventually(&format!("{what} is shown"), || {
            self.messages().into_iter().rfind(&is_it)
        })
        .await
    }
}

impl<P: Venue> Drop for Person<'_, P> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("Chat {} shows:\n{}", self.place.chat, self.screen());
        }
    }
}
