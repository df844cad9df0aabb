//! What is worth storing: input that is meant for the bot, from a sender who is not flooding it.

use std::collections::{HashMap, VecDeque};

use chrono::{DateTime, TimeDelta, Utc};
use teamgate_adapters::{Body, Incoming};

use super::{
    forwards::Comment,
    input::is_stop,
    paste::{append, continues},
};
use crate::{command::Command, run::MAX_GOAL_BYTES};

pub const REQUESTS_A_MINUTE: usize = 30;
const MINUTE: TimeDelta = TimeDelta::minutes(1);

/// What each sender has written in the last minute.
#[derive(Default)]
pub struct Senders(HashMap<(String, String), Recent>);

#[derive(Default)]
struct Recent {
    seen_at: DateTime<Utc>,
    /// The id of each, and when it was sent.
    requests: VecDeque<(String, DateTime<Utc>)>,
    warned_at: Option<DateTime<Utc>>,
    /// The last message, if the app may have cut it short, and whether it was stored.
    unfinished: Option<(Incoming, bool)>,
    comment: Option<Comment>,
}

/// What to do with one piece of input.
#[derive(Debug, PartialEq)]
pub enum Verdict {
    Store,
    Ignore(&'static str),
    TooFast { warn: bool },
}

impl Senders {
    /// May put earlier parts of the same paste in front of `incoming`, or tie it to a comment.
    pub fn judge(
        &mut self,
        channel: &str,
        incoming: &mut Incoming,
        command: Option<&Command>,
    ) -> Verdict {
        if incoming.sender.is_bot {
            return Verdict::Ignore("it is from a bot");
        }
        let recent = self.of(channel, incoming);
        if recent.comment.as_mut().is_some_and(|it| it.ties(incoming)) {
            return Verdict::Store;
        }
        let earlier = recent
            .unfinished
            .take()
            .filter(|(earlier, _)| continues(earlier, incoming, command));
        let follows_stored = earlier.as_ref().is_some_and(|(_, stored)| *stored);
        let unmeant = reason_to_ignore(incoming, command).filter(|_| !follows_stored);
        // Group talk is not stored, but its last part may be the one that names a team.
        if let Some((
            Incoming {
                body: Body::Written(mut whole),
                ..
            },
            false,
        )) = earlier
            && let Body::Written(part) = &mut incoming.body
            && whole.text.len() < MAX_GOAL_BYTES
        {
            append(&mut whole, part.clone(), "\n");
            *part = whole;
        }
        let verdict = match unmeant {
            Some(reason) => Verdict::Ignore(reason),
            None if follows_stored || is_stop(incoming, command) => Verdict::Store,
            None => recent.count(&incoming.id, incoming.sent_at),
        };
        if matches!(&incoming.body, Body::Written(written) if written.may_continue) {
            recent.unfinished = Some((incoming.clone(), verdict == Verdict::Store));
        }
        match &mut recent.comment {
            Some(comment) if follows_stored => comment.add_part(incoming),
            _ if verdict == Verdict::Store => recent.comment = Comment::of(incoming, command),
            _ => recent.comment = None,
        }
        verdict
    }

    /// After a restart, the rest of a stored paste may still be on its way.
    pub fn expect_more(&mut self, channel: &str, stored: &Incoming) {
        if matches!(&stored.body, Body::Written(written) if written.may_continue) {
            self.of(channel, stored).unfinished = Some((stored.clone(), true));
        }
    }

    fn of(&mut self, channel: &str, incoming: &Incoming) -> &mut Recent {
        let now = Utc::now();
        if self.0.len() == self.0.capacity() {
            self.0.retain(|_, recent| now - recent.seen_at < MINUTE);
        }
        let recent = self
            .0
            .entry((channel.into(), incoming.sender.id.clone()))
            .or_default();
        recent.seen_at = now;
        recent
    }
}

impl Recent {
    /// By the time of sending, so that a backlog after an outage is not taken for a flood.
    /// A request that is offered again, as it is while the store fails, counts once.
    fn count(&mut self, id: &str, sent_at: DateTime<Utc>) -> Verdict {
        self.requests
            .retain(|(earlier, at)| earlier != id && (sent_at - *at).abs() < MINUTE);
        if self.requests.len() < REQUESTS_A_MINUTE {
            self.requests.push_back((id.into(), sent_at));
            return Verdict::Store;
        }
        let warn = self
            .warned_at
            .is_none_or(|warned| sent_at - warned >= MINUTE);
        if warn {
            self.warned_at = Some(sent_at);
        }
        Verdict::TooFast { warn }
    }
}

fn reason_to_ignore(incoming: &Incoming, command: Option<&Command>) -> Option<&'static str> {
    let Body::Written(written) = &incoming.body else {
        return None;
    };
    let to_the_bot = incoming.place.private
        || written
            .reply_to
            .as_ref()
            .is_some_and(|quoted| quoted.by_this_bot);
    match command? {
        Command::ForAnotherBot => Some("it is for another bot"),
        Command::Unknown {
            addressed: false, ..
        } if !to_the_bot => Some("the command is not ours"),
        Command::Talk {
            addressed: false, ..
        } if !to_the_bot => Some("it names neither the bot nor a team"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use teamgate_adapters::{Sender, Written};

    use super::*;
    use crate::{command::parse, team::Names};

    fn judge(
        senders: &mut Senders,
        second: i64,
        text: &str,
        may_continue: bool,
    ) -> (Verdict, String) {
        let written = Written {
            text: text.into(),
            bot_name: "Bot".into(),
            may_continue,
            ..Written::default()
        };
        let mut incoming = Incoming {
            id: format!("{second}/{text}"),
            place: Default::default(),
            chat_title: None,
            sender: Sender::default(),
            sent_at: DateTime::UNIX_EPOCH + TimeDelta::seconds(second),
            message: None,
            body: Body::Written(written),
        };
        let mut names = Names::default();
        names.insert("crew", "1");
        let verdict = senders.judge("telegram", &mut incoming, Some(&parse(text, "Bot", &names)));
        let Body::Written(written) = incoming.body else {
            unreachable!()
        };
        (verdict, written.text)
    }

    #[test]
    fn a_group_is_heard_only_when_it_speaks_to_the_bot() {
        let stored = |text| judge(&mut Senders::default(), 0, text, false).0 == Verdict::Store;
        assert!(
            ["/team", "@crew go", "hi @Bot", "/what@Bot", "/status"]
                .into_iter()
                .all(stored)
        );
        assert!(
            !["lunch?", "/what", "/team@Other crew go", "`@crew` go"]
                .into_iter()
                .any(stored)
        );
    }

    #[test]
    fn a_sender_gets_thirty_requests_a_minute_and_one_warning_but_may_always_stop() {
        let senders = &mut Senders::default();
        assert!(
            (0..30)
                .all(|n| judge(senders, 0, &format!("/details r{n}"), false).0 == Verdict::Store)
        );
        assert_eq!(
            judge(senders, 0, "/details r0", false).0,
            Verdict::Store,
            "offered again"
        );
        assert_eq!(
            judge(senders, 1, "/status", false).0,
            Verdict::TooFast { warn: true }
        );
        assert_eq!(
            judge(senders, 2, "/status", false).0,
            Verdict::TooFast { warn: false }
        );
        assert_eq!(judge(senders, 3, "/stop", false).0, Verdict::Store);
        assert_eq!(judge(senders, 60, "/status", false).0, Verdict::Store);
    }

    #[test]
    fn a_paste_is_kept_whichever_part_names_the_team() {
        let senders = &mut Senders::default();
        judge(senders, 0, "@crew first", true);
        assert_eq!(
            judge(senders, 1, "second", true),
            (Verdict::Store, "second".into())
        );
        assert!(matches!(
            judge(senders, 9, "much later", true).0,
            Verdict::Ignore(_)
        ));
        assert_eq!(
            judge(senders, 9, "@crew check", false),
            (Verdict::Store, "much later\n@crew check".into())
        );
    }
}
