//! Keeps a gateway session up, and passes its events to those who read them.

use std::time::Duration;

use futures_util::{FutureExt, StreamExt, stream};
use serde::Deserialize;
use serenity::all::{ApplicationId, Event, GatewayIntents, Interaction, Route};
use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};
use tracing::{info, warn};

use super::{
    Discord,
    directory::Directory,
    intent_finding, interaction,
    logins::Logins,
    reader::{Job, Reader},
    rest::token_finding,
    socket::{self, End, Signal, Socket},
};
use crate::{Finding, Host, Status, network::backoff};

/// Logins that are left to other programs with the same token.
const RESERVE: u64 = 100;
const LOGIN_TIME: Duration = Duration::from_secs(30);
/// Over two heartbeats.
const LONGEST_SILENCE: Duration = Duration::from_secs(100);

/// What everything that reads events needs.
pub struct Listener<'a> {
    pub discord: &'a Discord,
    pub host: &'a dyn Host,
    pub directory: Directory<'a>,
    pub jobs: mpsc::Sender<Job>,
}

pub async fn listen(discord: &Discord, host: &dyn Host) {
    let (jobs, queued_jobs) = mpsc::channel(256);
    let (interactions, mut queued_interactions) = mpsc::channel(64);
    let (application, mut signed_in) = mpsc::channel(1);
    let listener = &Listener {
        discord,
        host,
        directory: Directory::new(&discord.rest),
        jobs,
    };
    let logins = Logins::recall(host).await;
    let mut session = Session {
        listener,
        interactions,
        application,
        logins,
        failures: 0,
        intent_refused: false,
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
    interactions: mpsc::Sender<Box<Interaction>>,
    application: mpsc::Sender<ApplicationId>,
    logins: Logins,
    failures: u32,
    intent_refused: bool,
}

/// Why there is no session, and the least time until the next try.
struct Outage(Finding, Duration);

impl Session<'_> {
    async fn keep_up(&mut self) {
        loop {
            if let Err(Outage(finding, wait)) = self.connect().await {
                self.failures += 1;
                self.listener.host.report(Status::Down(finding));
                sleep(wait.max(backoff(self.failures))).await;
            }
        }
    }

    /// `Ok` asks for another session at once.
    async fn connect(&mut self) -> Result<(), Outage> {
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
        let discord = self.listener.discord;
        let (url, may_read) = tokio::join!(self.gateway_url(), discord.may_read_content());
        let mut intents = GatewayIntents::GUILDS
            | GatewayIntents::GUILD_MESSAGES
            | GatewayIntents::DIRECT_MESSAGES;
        intents.set(
            GatewayIntents::MESSAGE_CONTENT,
            may_read && !self.intent_refused,
        );
        let end = match socket::open(url?, discord.rest.authorization.clone(), intents) {
            Ok(socket) => self.follow(socket, intents).await,
            Err(error) => End::Unreachable(error.to_string()),
        };
        let (problem, fix) = match end {
            End::IntentRefused if intents.message_content() => {
                self.intent_refused = true;
                return Ok(());
            }
            End::WrongToken => return Err(Outage(token_finding(), Duration::from_secs(900))),
            End::Unreachable(error) => (
                format!("Discord's websocket cannot be reached: {error}"),
                "allow direct connections to *.discord.gg, since the websocket cannot use a proxy",
            ),
            _ => (
                "the session with Discord ended".into(),
                "if it does not come back, check the network",
            ),
        };
        Err(Outage(Finding::new(problem, fix), Duration::ZERO))
    }

    async fn gateway_url(&self) -> Result<String, Outage> {
        #[derive(Deserialize)]
        struct Gateway {
            url: String,
            session_start_limit: Allowance,
        }
        #[derive(Deserialize)]
        struct Allowance {
            remaining: u64,
            reset_after: u64,
        }
        let gateway: Gateway = self
            .listener
            .discord
            .rest
            .get(Route::GatewayBot)
            .await
            .map_err(|failure| {
                let otherwise = Duration::from_secs(if failure.status == 401 { 60 } else { 0 });
                Outage(failure.finding(), failure.wait.unwrap_or(otherwise))
            })?;
        let Allowance {
            remaining,
            reset_after,
        } = gateway.session_start_limit;
        if remaining < RESERVE {
            let finding = Finding::new(
                format!(
                    "only {remaining} of today's Discord logins are left, and using them up resets the token"
                ),
                "stop whatever else logs in with this token; the gateway connects when the allowance is renewed",
            );
            return Err(Outage(
                finding,
                Duration::from_millis(reset_after.min(3_600_000)),
            ));
        }
        Ok(gateway.url)
    }

    async fn follow(&mut self, mut socket: Socket, intents: GatewayIntents) -> End {
        let host = self.listener.host;
        let mut patience = LOGIN_TIME;
        loop {
            match timeout(patience, socket.recv()).await {
                Ok(Some(Signal::Open(allow))) => {
                    self.logins.count(host).await;
                    let _ = allow.send(());
                }
                Ok(Some(Signal::Event(event))) => {
                    patience = LONGEST_SILENCE;
                    self.route(*event, intents).await;
                }
                Ok(Some(Signal::Heartbeat)) => host.report(Status::Alive),
                Ok(Some(Signal::Ended(end))) => return end,
                Ok(None) => return End::Dropped,
                Err(_) => {
                    return End::Unreachable(format!("no answer in {} s", patience.as_secs()));
                }
            }
        }
    }

    /// The queues close only with this future, so a send cannot fail.
    async fn route(&mut self, event: Event, intents: GatewayIntents) {
        let Listener {
            host,
            directory,
            jobs,
            ..
        } = self.listener;
        directory.learn(&event);
        match event {
            Event::Ready(event) => {
                self.failures = 0;
                let warnings = Vec::from_iter((!intents.message_content()).then(intent_finding));
                host.report(Status::Connected {
                    bot_name: event.ready.user.name.clone(),
                    warnings,
                });
                host.report(Status::Alive);
                let _ = self.application.try_send(event.ready.application.id);
                let _ = jobs.send(Job::CatchUp).await;
            }
            Event::Resumed(_) => host.report(Status::Alive),
            Event::MessageCreate(event) => {
                drop(jobs.send(Job::Message(Box::new(event.message))).await)
            }
            Event::InteractionCreate(event) => {
                drop(self.interactions.send(Box::new(event.interaction)).await)
            }
            Event::MessageUpdate(event)
                if event.author.as_ref().is_some_and(|author| !author.bot) =>
            {
                info!("ignored a Discord event: an edit of an earlier message");
            }
            Event::Unknown(event)
                if matches!(
                    &*event.kind,
                    "READY" | "MESSAGE_CREATE" | "INTERACTION_CREATE"
                ) =>
            {
                warn!(
                    "ignored a Discord event: {} has an unknown shape",
                    event.kind
                );
            }
            _ => {}
        }
    }
}
