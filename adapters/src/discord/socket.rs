//! One gateway session: serenity's shard runner, on a thread and runtime of its own.
//!
//! serenity's `Client` logs in again whenever it likes, hands each event to its own task and leaves tasks behind.
//! On one thread those tasks keep their order, and dropping the runtime ends them all. The runner resumes by
//! itself but returns where it would have to log in, so one [`Socket`] is exactly one login.

use std::{sync::Arc, thread, time::Duration};

use async_trait::async_trait;
use secrecy::{ExposeSecret, SecretString};
use serenity::{
    all::{
        ConnectionStage, Context, Event, GatewayError, GatewayIntents, HttpBuilder,
        RawEventHandler, Shard, ShardId, ShardInfo, ShardManager, ShardManagerOptions, ShardRunner,
        ShardRunnerInfo, ShardRunnerOptions,
    },
    prelude::{Mutex, RwLock, TypeMap},
};
use tokio::sync::{
    mpsc::{self, error::TrySendError},
    oneshot,
};

const SHARD: ShardId = ShardId(0);

pub enum Signal {
    /// The websocket is open. The login follows once this is answered.
    Open(oneshot::Sender<()>),
    Event(Box<Event>),
    Heartbeat,
    Ended(End),
}

pub enum End {
    WrongToken,
    IntentRefused,
    Unreachable(String),
    Dropped,
}

/// The session ends when this is dropped.
pub type Socket = mpsc::Receiver<Signal>;

pub fn open(url: String, token: SecretString, intents: GatewayIntents) -> std::io::Result<Socket> {
    let (signals, socket) = mpsc::channel(256);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    thread::Builder::new()
        .name("discord".into())
        .spawn(move || {
            let end = runtime.block_on(async {
                tokio::select! {
                    end = run(url, token, intents, &signals) => end,
                    () = signals.closed() => End::Dropped,
                }
            });
            runtime.shutdown_background();
            // Nobody may be left to hear it.
            let _ = signals.blocking_send(Signal::Ended(end));
        })?;
    Ok(socket)
}

async fn run(
    url: String,
    token: SecretString,
    intents: GatewayIntents,
    signals: &mpsc::Sender<Signal>,
) -> End {
    let url = Arc::new(Mutex::new(url));
    let info = ShardInfo {
        id: SHARD,
        total: 1,
    };
    let shard = match Shard::new(url.clone(), token.expose_secret(), info, intents, None).await {
        Ok(shard) => shard,
        Err(error) => return End::Unreachable(error.to_string()),
    };
    let (allow, allowed) = oneshot::channel();
    if signals.send(Signal::Open(allow)).await.is_err() || allowed.await.is_err() {
        return End::Dropped;
    }
    // The runner needs a manager and a REST client. Neither gets a token or an address to act on.
    let (data, http) = (
        Arc::new(RwLock::new(TypeMap::new())),
        Arc::new(HttpBuilder::new("").build()),
    );
    let (manager, _verdicts) = ShardManager::new(ShardManagerOptions {
        data: data.clone(),
        event_handlers: Vec::new(),
        raw_event_handlers: Vec::new(),
        shard_index: 0,
        shard_init: 1,
        shard_total: 1,
        ws_url: Arc::default(),
        http: http.clone(),
        intents,
        presence: None,
    });
    // Said beforehand, or the runner would wait 5 s for it before it returns.
    manager.shutdown_finished(SHARD);
    let forwarder = Forwarder {
        signals: signals.clone(),
        manager: manager.clone(),
        url,
    };
    let mut runner = ShardRunner::new(ShardRunnerOptions {
        data,
        event_handlers: Vec::new(),
        raw_event_handlers: vec![Arc::new(forwarder)],
        manager: manager.clone(),
        shard,
        http,
    });
    let result = tokio::select! {
        result = runner.run() => result,
        () = report_heartbeats(&manager, signals) => Ok(()),
    };
    // The tasks of the last events have yet to run.
    tokio::time::sleep(Duration::from_millis(20)).await;
    match result {
        Err(serenity::Error::Gateway(GatewayError::InvalidAuthentication)) => End::WrongToken,
        Err(serenity::Error::Gateway(GatewayError::DisallowedGatewayIntents)) => End::IntentRefused,
        _ => End::Dropped,
    }
}

/// The only trace of an acknowledged heartbeat is the latency that the runner leaves with the manager.
async fn report_heartbeats(manager: &ShardManager, signals: &mpsc::Sender<Signal>) {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let latency = manager
            .runners
            .lock()
            .await
            .get_mut(&SHARD)
            .and_then(|runner| runner.latency.take());
        if latency.is_some() && signals.send(Signal::Heartbeat).await.is_err() {
            return;
        }
    }
}

struct Forwarder {
    signals: mpsc::Sender<Signal>,
    manager: Arc<ShardManager>,
    url: Arc<Mutex<String>>,
}

#[async_trait]
impl RawEventHandler for Forwarder {
    async fn raw_event(&self, context: Context, event: Event) {
        let resume_url = match &event {
            Event::Ready(event) => Some(event.ready.resume_gateway_url.clone()),
            _ => None,
        };
        // Blocking the thread stops the reading. Awaiting would pile up a task for each further event.
        let mut signal = Signal::Event(Box::new(event));
        while let Err(TrySendError::Full(unsent)) = self.signals.try_send(signal) {
            signal = unsent;
            thread::sleep(Duration::from_millis(10));
        }
        if let Some(resume_url) = resume_url {
            *self.url.lock().await = resume_url;
            let runner = ShardRunnerInfo {
                latency: None,
                runner_tx: context.shard,
                stage: ConnectionStage::Connected,
            };
            self.manager.runners.lock().await.insert(SHARD, runner);
        }
    }
}
