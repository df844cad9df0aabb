//! Keeps a gateway session up, by resuming it or logging in, and passes its events on.

use std::{convert::Infallible, time::Duration};

use futures_util::{FutureExt, StreamExt, stream};
use serde::Deserialize;
use serde_json::Value;
use serenity::all::{ApplicationId, GatewayIntents, Interaction, UserId};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep, sleep_until, timeout_at},
};
use tracing::{info, warn};

use super::{
    connection::{Connection, End, Signal},
    directory::Directory,
    intent, interaction,
    listener::{Job, Listener},
    logins::Logins,
    outage::{Outage, gateway_url},
    reader::Reader,
    rest::Rest,
};
use crate::{Finding, Host, Settings, Status};

/// Discord takes one login in 5 s.
const BETWEEN_LOGINS: Duration = Duration::from_secs(5);
const BETWEEN_RESUMES: Duration = Duration::from_secs(1);
/// After so many failed resumes in a row, a login is tried too.
const RESUMES_BEFORE_LOGIN: u32 = 3;
/// For the first event after a login or a resume.
const FIRST_EVENT_TIME: Duration = Duration::from_secs(30);

/// Hands messages and interactions to `host` until the future is dropped.
pub async fn listen(settings: &Settings, rest: &Rest, host: &dyn Host) {
    let (jobs, queued_jobs) = mpsc::channel(256);
    let (interactions, mut queued_interactions) = mpsc::channel(64);
    let (application, mut signed_in) = mpsc::channel(1);
    let listener = &Listener {
        rest,
        network: &*settings.network,
        host,
        directory: Directory::new(rest),
        jobs,
    };
    let mut session = Session {
        listener,
        settings,
        interactions,
        application,
        logins: Logins::load(host).await,
        intents: GatewayIntents::empty(),
        intent_refused: false,
        resume_point: None,
        failures: 0,
        next_login: Instant::now(),
        next_resume: Instant::now(),
    };
    // An interaction must be answered within 3 s, so it waits for no message and no other interaction.
    let answer = stream::poll_fn(|context| queued_interactions.poll_recv(context))
        .for_each_concurrent(64, |asked: Box<Interaction>| {
            interaction::answer(listener, asked)
        })
        .boxed();
    let register = async {
        if let Some(application) = signed_in.recv().await {
            interaction::register(listener, application).await;
        }
    };
    tokio::join!(
        session.keep_up(),
        Reader::run(listener, queued_jobs),
        answer,
        register
    );
}

struct Session<'a> {
    listener: &'a Listener<'a>,
    settings: &'a Settings,
    interactions: mpsc::Sender<Box<Interaction>>,
    application: mpsc::Sender<ApplicationId>,
    logins: Logins,
    /// Those of the latest login.
    intents: GatewayIntents,
    intent_refused: bool,
    resume_point: Option<ResumePoint>,
    /// Attempts since the session was last up.
    failures: u32,
    next_login: Instant,
    next_resume: Instant,
}

#[derive(Deserialize)]
struct Ready {
    session_id: String,
    resume_gateway_url: String,
    user: Bot,
    application: Application,
}

#[derive(Deserialize)]
struct Bot {
    id: UserId,
    username: String,
}

#[derive(Deserialize)]
struct Application {
    id: ApplicationId,
}

#[derive(Clone)]
struct ResumePoint {
    url: String,
    session: String,
    sequence: u64,
}

impl Session<'_> {
    async fn keep_up(&mut self) {
        loop {
            if let Err(outage) = self.connect().await {
                self.listener.host.report(Status::Down(outage.finding));
                let pause = self.listener.network.pause_after(self.failures);
                sleep(pause.max(outage.wait)).await;
            }
        }
    }

    /// Follows one connection to its end. `Ok` asks for the next one at once.
    async fn connect(&mut self) -> Result<(), Outage> {
        self.failures = self.failures.saturating_add(1);
        if let Some(point) = self.resume_point.clone() {
            let Err(end) = self.resume(point).await;
            // A resume replays what was missed, so each round tries it first.
            if self.failures < RESUMES_BEFORE_LOGIN || !matches!(end, End::Interrupted(_)) {
                return self.judge(end);
            }
        }
        let url = self.prepare_login().await?;
        let Err(end) = self.log_in(&url).await;
        self.judge(end)
    }

    /// Decides what follows the end of a connection.
    fn judge(&mut self, end: End) -> Result<(), Outage> {
        if !matches!(end, End::Interrupted(_)) {
            self.resume_point = None;
        }
        let was_up = self.failures == 0;
        match end {
            End::Interrupted(reason) if was_up => {
                info!("the connection to Discord ended and is resumed: {reason}");
                Ok(())
            }
            End::IntentRefused if self.intents.contains(GatewayIntents::MESSAGE_CONTENT) => {
                self.intent_refused = true;
                // The refused login started no session.
                self.next_login = Instant::now();
                Ok(())
            }
            end => Err(Outage::after(end)),
        }
    }

    async fn resume(&mut self, point: ResumePoint) -> Result<Infallible, End> {
        sleep_until(self.next_resume).await;
        self.next_resume = Instant::now() + BETWEEN_RESUMES;
        let mut connection = Connection::open(self.listener.network, &point.url).await?;
        let token = self.settings.token();
        connection
            .resume(&token, &point.session, point.sequence)
            .await?;
        Err(self.follow(connection).await)
    }

    /// Waits until a login is allowed, chooses its intents and returns the gateway's address.
    async fn prepare_login(&mut self) -> Result<String, Outage> {
        let wait = self.logins.wait();
        if !wait.is_zero() {
            self.listener.host.report(Status::Down(Finding::new(
                format!(
                    "there were many Discord logins in the last hour; the next is in {} s",
                    wait.as_secs()
                ),
                "find out why the gateway keeps restarting or losing its connection",
            )));
            sleep(wait).await;
        }
        sleep_until(self.next_login).await;
        let rest = self.listener.rest;
        let (url, may_read) = tokio::join!(gateway_url(rest), intent::may_read_content(rest));
        self.intents = GatewayIntents::GUILDS
            | GatewayIntents::GUILD_MESSAGES
            | GatewayIntents::DIRECT_MESSAGES;
        if may_read && !self.intent_refused {
            self.intents |= GatewayIntents::MESSAGE_CONTENT;
        }
        url
    }

    async fn log_in(&mut self, url: &str) -> Result<Infallible, End> {
        let mut connection = Connection::open(self.listener.network, url).await?;
        self.resume_point = None;
        self.logins.count(self.listener.host).await;
        self.next_login = Instant::now() + BETWEEN_LOGINS;
        connection
            .identify(&self.settings.token(), self.intents)
            .await?;
        Err(self.follow(connection).await)
    }

    async fn follow(&mut self, mut connection: Connection) -> End {
        let Err(end) = self.pass_on_events(&mut connection).await;
        if let Some(point) = &mut self.resume_point {
            point.sequence = connection.sequence.unwrap_or(point.sequence);
        }
        connection.close().await;
        end
    }

    async fn pass_on_events(&mut self, connection: &mut Connection) -> Result<Infallible, End> {
        let mut first_event_by = Some(Instant::now() + FIRST_EVENT_TIME);
        loop {
            let signal = match first_event_by {
                Some(deadline) => timeout_at(deadline, connection.next())
                    .await
                    .map_err(|_| End::Interrupted("the login was not answered".into()))??,
                None => connection.next().await?,
            };
            match signal {
                Signal::Event { name, data } => {
                    first_event_by = None;
                    if name == "READY" {
                        self.begin(data).await?;
                    } else {
                        connection
                            .keep_alive_during(self.pass_on(&name, data))
                            .await;
                    }
                }
                Signal::Alive if first_event_by.is_none() => {
                    self.listener.host.report(Status::Alive)
                }
                Signal::Alive => {}
            }
        }
    }

    /// Takes up the new session that a `READY` describes.
    async fn begin(&mut self, ready: Value) -> Result<(), End> {
        let ready: Ready = serde_json::from_value(ready)
            .map_err(|_| End::Interrupted("its READY has an unknown shape".into()))?;
        self.failures = 0;
        self.resume_point = Some(ResumePoint {
            url: ready.resume_gateway_url,
            session: ready.session_id,
            sequence: 0,
        });
        let listener = self.listener;
        listener
            .directory
            .set_bot(ready.user.id, ready.user.username.clone());
        let mut warnings = Vec::new();
        if !self.intents.contains(GatewayIntents::MESSAGE_CONTENT) {
            warnings.push(intent::switched_off());
        }
        listener.host.report(Status::Connected {
            bot_name: ready.user.username,
            warnings,
        });
        listener.host.report(Status::Alive);
        // Only the first session registers the commands.
        let _ = self.application.try_send(ready.application.id);
        let _ = listener.jobs.send(Job::CatchUp).await;
        Ok(())
    }

    /// Waits while a queue is full. The queues close only with this future, so a send cannot fail.
    async fn pass_on(&mut self, event: &str, data: Value) {
        let listener = self.listener;
        let unknown_shape = || warn!("ignored a Discord event: {event} has an unknown shape");
        match event {
            "RESUMED" => {
                self.failures = 0;
                listener.host.report(Status::Alive);
            }
            "MESSAGE_CREATE" => match serde_json::from_value(data) {
                Ok(message) => drop(listener.jobs.send(Job::Message(message)).await),
                Err(_) => unknown_shape(),
            },
            "INTERACTION_CREATE" => match serde_json::from_value(data) {
                Ok(interaction) => drop(self.interactions.send(interaction).await),
                Err(_) => unknown_shape(),
            },
            "MESSAGE_UPDATE" if data["author"].is_object() && data["author"]["bot"] != true => {
                info!("ignored a Discord event: an edit of an earlier message");
            }
            _ => listener.directory.learn(event, &data),
        }
    }
}
