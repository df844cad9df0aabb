//! Schedules on a real engine and store, with the clock in the test's hands.

mod clock;
mod rules;

use chrono::{DateTime, TimeDelta, Utc};
use parking_lot::Mutex;
use serde_json::json;
use tokio::{sync::Notify, time::Instant};

use super::*;
use crate::{
    assistant,
    config::Language,
    engine::tests::rig::{Rig, at_rest},
    identity::PersonId,
    run::{Address, RunId, tests::team},
    service::Admit,
    store::{Job, Timing},
    team::{Mode, Team},
};

const SETTINGS: &str = r#"
[channels.telegram]
token = "1:a"
owners = [1]
allow_users = [2, 3]
[chats."telegram:-5"]
approvers = [2]
"#;
const GROUP: &str = "telegram:-5";

/// Notes each report with the time at which it was made.
#[derive(Default)]
struct Listener {
    now: Mutex<DateTime<Utc>>,
    heard: Mutex<Vec<String>>,
}

impl ScheduleHost for Listener {
    fn word(&self, _schedule: &Schedule, report: Report) -> String {
        let line = format!("{} {report:?}", self.now.lock().format("%m-%d %R"));
        self.heard.lock().push(line.clone());
        line
    }

    fn deliver(&self, _address: &Address) {}

    fn assistant(&self, _origin: &Origin) -> Team {
        assistant::team(None)
    }
}

struct Scene {
    rig: Rig,
    listener: Listener,
}

/// A time of 2027 in UTC, such as `03-28 01:00`.
fn at(time: &str) -> DateTime<Utc> {
    format!("2027-{}:00Z", time.replace(' ', "T"))
        .parse()
        .unwrap()
}

fn operator() -> Origin {
    Origin::operator(Language::En)
}

fn crew() -> Job {
    Job::Team("crew".into())
}

impl Scene {
    /// An admitted group, and the team `crew` of one member.
    async fn new() -> Self {
        let mut rig = Rig::new(SETTINGS).await;
        rig.news.close();
        let admitting = rig
            .services
            .access
            .admit("telegram", Admit::Chat("-5".into()), None);
        admitting.await.unwrap();
        let crew = team(Mode::Pipeline, json!(["a"]), json!({"name": "crew"}));
        rig.services.teams.create(crew).await.unwrap();
        let listener = Listener::default();
        Self { rig, listener }
    }

    fn schedules(&self) -> &Schedules {
        &self.rig.services.schedules
    }

    async fn group(&self) -> Address {
        self.rig
            .services
            .chats
            .admitted_address(GROUP, None)
            .await
            .unwrap()
    }

    async fn person(&self, id: &str) -> Origin {
        Origin {
            person: PersonId::new("telegram", id),
            address: Some(self.group().await),
            ..Origin::default()
        }
    }

    async fn create(
        &self,
        by: &Origin,
        timing: Timing,
        job: Job,
    ) -> Result<Schedule, ScheduleError> {
        let draft = ScheduleDraft {
            timing,
            timezone: Some("Europe/Berlin".into()),
            job,
            goal: "GOAL".into(),
            address: self.group().await,
            is_topic_a_number: false,
            asked_at: at("01-01 00:00"),
        };
        self.schedules().create(by, draft, None).await
    }

    /// The operator's schedule, as if it had been made at `since`.
    async fn standing(&self, line: &str, job: Job, since: &str) -> Schedule {
        let mut schedule = self.create(&operator(), cron(line), job).await.unwrap();
        schedule.next_at = Calendar::of(&schedule).unwrap().next_after(at(since));
        self.put(&schedule).await;
        schedule
    }

    async fn put(&self, schedule: &Schedule) {
        let replacing = self
            .rig
            .store
            .replace_schedule(schedule.clone(), Vec::new(), None);
        replacing.await.unwrap();
    }

    async fn stored(&self, schedule: &Schedule) -> Schedule {
        self.schedules()
            .get(&operator(), schedule.id)
            .await
            .unwrap()
    }

    /// What the chat is told when the keeper looks at this time.
    async fn look(&self, time: &str) -> Vec<String> {
        *self.listener.now.lock() = at(time);
        self.schedules().attend_all(&self.listener, at(time)).await;
        std::mem::take(&mut self.listener.heard.lock())
    }

    /// What the chat is told while the keeper is at work on tokio's clock.
    async fn keep_time(&self, from: &str, to: &str) -> Vec<String> {
        let began = Instant::now();
        let is_over = Notify::new();
        let clock = || {
            let now = at(from) + began.elapsed();
            *self.listener.now.lock() = now;
            if now > at(to) {
                is_over.notify_one();
            }
            now
        };
        tokio::select! {
            () = self.schedules().keep_time(&self.listener, clock) => {}
            () = is_over.notified() => {}
        }
        std::mem::take(&mut self.listener.heard.lock())
    }

    async fn runs(&self) -> usize {
        let room = self.group().await.room;
        self.rig
            .services
            .runs
            .recent(Some(&room))
            .await
            .unwrap()
            .len()
    }

    async fn end_of(&self, run: u64) {
        at_rest(&mut self.rig.engine.watch_stored(RunId(run)).await.unwrap()).await;
    }
}

fn cron(line: &str) -> Timing {
    Timing::Cron(line.into())
}
