//! Wires the parts together, starts them and shuts them down.

mod holder;
mod network;
mod reconciler;
mod router;
#[cfg(test)]
mod tests;

use std::{
    io::{ErrorKind, Write},
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use axum::serve::ListenerExt;
use chrono::{TimeDelta, Utc};
pub use holder::{Found, Holder, Note, find, find_existing};
use tokio::{
    net::{TcpListener, TcpSocket},
    sync::mpsc,
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;

pub use self::network::connect;
use self::reconciler::Reconciler;
use crate::{
    api::App,
    assistant::AssistantTools,
    chat::{Bot, Chat, Local},
    config::{Config, ConfigFile, Settings, StoredSettings},
    console::Console,
    engine::Engine,
    model::{Layers, LiveModels, Models},
    run::Address,
    secret::Secret,
    service::{Services, SettingsService, TERMINAL_CHANNEL, WEB_CHANNEL},
    store::Store,
    team,
    tools::Toolbox,
};

/// What is still at work after this is cut off, which loses as little as a kill does.
const CLOSING_TIME: Duration = Duration::from_millis(3500);
const EXPIRE_EVERY: Duration = Duration::from_hours(1);
const WAITING_NEWS: usize = 1024;
/// Past the usual 128, a burst of clients would each wait a second for the system to connect again.
const WAITING_CONNECTIONS: u32 = 4096;

/// Why a process holds the store. Only a server resumes runs and connects channels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Server,
    /// A command that may take long, so it answers other commands meanwhile.
    Host,
    /// A command that is over at once, so others wait for it.
    Brief,
}

pub struct Gateway {
    pub address: SocketAddr,
    pub token: Secret,
    pub settings: SettingsService,
    store: Store,
    engine: Arc<Engine>,
    /// They are on offer for as long as they are held.
    _assistant_tools: Arc<AssistantTools>,
    /// It follows the settings for as long as it is held.
    _reconciler: Arc<Reconciler>,
    holder: Option<Holder>,
    closing: CancellationToken,
    tasks: JoinSet<Result<()>>,
}

impl Gateway {
    pub async fn start(file: &ConfigFile, mut store: Store, role: Role) -> Result<Self> {
        let config = Arc::new(file.over(store.settings().await?)?);
        let serving = role == Role::Server;
        let listener = bind(if serving {
            config.http.listen
        } else {
            (Ipv4Addr::LOCALHOST, 0).into()
        })?;
        let address = listener.local_addr()?;
        let token = token(file)?;
        store.seed(team::starters).await?;
        if serving {
            // Only now, while nothing else uses the store, can it be replaced by a smaller one.
            sweep(&store, config.keep_days).await;
            store = store.shrink().await?;
        }
        let settings = Settings::new(config.clone());
        let models = LiveModels::new(settings.clone(), models(&config, &store, role).await?);
        let (announce, mut news) = mpsc::channel(WAITING_NEWS);
        let toolbox = Arc::new(Toolbox::new(&config)?);

        let engine = Engine::new(
            settings.clone(),
            store.clone(),
            models.clone(),
            toolbox.clone(),
            announce,
        )?;
        let services = Arc::new(Services::new(
            settings.clone(),
            store.clone(),
            models.clone(),
            engine.clone(),
        ));
        // A store that cannot be written is still worth serving, with the starters that it has.
        if let Err(error) = services.teams.update_starters().await {
            tracing::error!("the starter teams are not brought up to date: {error}");
        }
        let assistant_tools = AssistantTools::add_to(&toolbox, Services::clone(&services));
        let web = Local::new(
            WEB_CHANNEL,
            "console",
            store.clone(),
            services.sessions.clone(),
        );
        let terminal = Local::new(
            TERMINAL_CHANNEL,
            "terminal",
            store.clone(),
            services.sessions.clone(),
        );
        let bots = match role {
            Role::Server => [web.bot(), terminal.bot()]
                .into_iter()
                .chain(platform_bots(&config)?)
                .collect(),
            Role::Host => vec![terminal.bot()],
            Role::Brief => Vec::new(),
        };
        let chat = Chat::new(services.clone(), store.clone(), bots);
        engine.set_downloads(chat.downloads());
        let reconciler = Arc::new(Reconciler {
            role,
            models,
            toolbox: toolbox.clone(),
            engine: engine.clone(),
            chat: chat.clone(),
        });
        services
            .settings
            .set_follower(Arc::<Reconciler>::downgrade(&reconciler));
        let closing = CancellationToken::new();
        let mut tasks = JoinSet::new();

        if serving {
            tasks.spawn(keep_watch(services.clone(), chat.clone(), closing.clone()));
        }
        let settings_service = services.settings.clone();
        let api = App {
            services,
            chat: chat.clone(),
            token: token.clone(),
            closing: closing.clone(),
        };
        let console = Console::new(api, web, terminal);
        let router = router::router(&console);
        // Streamed text comes in small pieces, which must not wait for one another.
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let http = axum::serve(
            listener,
            router.into_make_service_with_connect_info::<SocketAddr>(),
        )
        .with_graceful_shutdown(closing.clone().cancelled_owned());
        tasks.spawn(async { Ok(http.await?) });

        if serving {
            reconciler.log_start(&config);
            tracing::info!(
                "listening on http://{address}, with data in {}",
                config.data_dir.display()
            );
            let host = if address.ip().is_unspecified() {
                format!("localhost:{}", address.port())
            } else {
                address.to_string()
            };
            tracing::info!("open the console: http://{host}{}", console.sign_in_path());
            toolbox.start();
            tasks.spawn(expire(store.clone(), settings.clone(), closing.clone()));
        }
        let chat_closing = closing.clone();
        let recovering = engine.clone();
        tasks.spawn(async move {
            if serving {
                recover(&recovering, &mut news, &chat_closing).await?;
            }
            chat.serve(news, chat_closing).await;
            Ok(())
        });
        let holder =
            (role != Role::Brief).then(|| Holder::announce(&config.data_dir, address, serving));
        Ok(Self {
            address,
            token,
            settings: settings_service,
            store,
            engine,
            _assistant_tools: assistant_tools,
            _reconciler: reconciler,
            holder: holder.transpose()?,
            closing,
            tasks,
        })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Returns only if a part gives up, with its reason.
    pub async fn failure(&mut self) -> anyhow::Error {
        loop {
            match self.tasks.join_next().await {
                Some(Ok(Ok(()))) => {}
                Some(Ok(Err(error))) => return error,
                Some(Err(error)) => return error.into(),
                None => return anyhow!("the gateway has ended"),
            }
        }
    }

    /// Whether other commands are using this one's gateway. After `false`, none can begin to.
    pub fn has_guests(&self) -> bool {
        self.holder.as_ref().is_some_and(Holder::has_guests)
    }

    pub async fn close(mut self) {
        self.holder = None;
        self.closing.cancel();
        let tasks = async { while self.tasks.join_next().await.is_some() {} };
        let closed = futures_util::future::join(tasks, self.engine.shut_down());
        if tokio::time::timeout(CLOSING_TIME, closed).await.is_err() {
            tracing::warn!("some work did not end in time, and goes on at the next start");
        }
    }
}

fn platform_bots(config: &Config) -> Result<Vec<Bot>> {
    let channels = config.channels.iter();
    channels
        .map(|(name, settings)| reconciler::bot(name, settings))
        .collect()
}

/// As [`find`], for whoever will start a gateway if the store is free. Invalid settings make no store.
pub async fn find_to_start(file: &ConfigFile) -> Result<Found> {
    if !file.data_dir.exists() {
        file.over(StoredSettings::default())?;
    }
    Ok(find(&file.data_dir).await?)
}

pub fn bind(address: SocketAddr) -> Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() {
            TcpSocket::new_v4()
        } else {
            TcpSocket::new_v6()
        }?;
        // On Windows the flag would let two programs share the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(WAITING_CONNECTIONS)
    };
    listen().map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!(
                "{address} is already in use; stop what listens there, or set another `listen` under [http]"
            )
        }
        _ => anyhow!("cannot listen on {address} ({error}); set another `listen` under [http]"),
    })
}

/// The configured API token, or else the one that is made once and kept in `data_dir`.
pub fn token(config: &ConfigFile) -> Result<Secret> {
    if let Some(token) = &config.token {
        return Ok(token.clone());
    }
    let path = config.data_dir.join("token");
    let read_or_make = || {
        match std::fs::read_to_string(&path) {
            Ok(kept) if !kept.trim().is_empty() => return Ok(Secret::new(kept.trim())),
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        let token = uuid::Uuid::new_v4().simple().to_string();
        // A temporary file has mode 0600 from the start.
        let mut file = tempfile::NamedTempFile::new_in(&config.data_dir)?;
        writeln!(file, "{token}")?;
        file.persist(&path)?.sync_all()?;
        Ok(Secret::new(token))
    };
    read_or_make().with_context(|| format!("the API token in {}", path.display()))
}

/// The first start binds the keys that 0.1 stored to the addresses that are then in effect.
async fn models(config: &Config, store: &Store, role: Role) -> Result<Models> {
    let mut models = Models::new(config);
    if let Some(first) = store.first_addresses().await? {
        models.key_rule.set_first_addresses(first);
        return Ok(models);
    }
    // A command may be run from a shell that lacks the server's variables.
    if role == Role::Server || !models.is_dry_run(Layers::default()) {
        let present = models.key_rule.present_addresses();
        store.save_first_addresses(present.clone()).await?;
    }
    Ok(models)
}

/// Runs that were under way get their places in the queue before a chat can start new ones.
async fn recover(
    engine: &Arc<Engine>,
    news: &mut mpsc::Receiver<Address>,
    closing: &CancellationToken,
) -> Result<()> {
    // Their news must not fill the queue. The chat reads from the store what it owes when it starts.
    let dropping_news = async { while news.recv().await.is_some() {} };
    tokio::select! {
        recovered = engine.recover() => Ok(recovered?),
        _ = closing.run_until_cancelled(dropping_news) => Ok(()),
    }
}

/// Serves the schedules, and warns of approvals that guard nothing, until the gateway closes.
async fn keep_watch(
    services: Arc<Services>,
    chat: Arc<Chat>,
    closing: CancellationToken,
) -> Result<()> {
    let watching = async {
        tokio::join!(
            services.schedules.keep_time(&*chat, Utc::now),
            services.operations.watch_approvals()
        )
    };
    closing.run_until_cancelled(watching).await;
    Ok(())
}

async fn sweep(store: &Store, keep_days: u32) {
    let sweeping = async {
        let now = Utc::now();
        if let Some(cutoff) = now.checked_sub_signed(TimeDelta::days(keep_days.into()))
            && keep_days > 0
            && let removed @ 1.. = store.expire_runs(cutoff).await?
        {
            tracing::info!(removed, "runs older than keep_days are gone");
        }
        store.expire_traces(now).await
    };
    if let Err(error) = sweeping.await {
        tracing::warn!("old data could not be removed: {error}");
    }
}

async fn expire(store: Store, settings: Settings, closing: CancellationToken) -> Result<()> {
    let sweeping = async {
        loop {
            tokio::time::sleep(EXPIRE_EVERY).await;
            sweep(&store, settings.now().keep_days).await;
        }
    };
    closing.run_until_cancelled(sweeping).await;
    Ok(())
}
