//! Wires the parts together, starts them and shuts them down.

mod chores;
mod holder;
mod network;
mod reconciler;
mod router;
mod server;
#[cfg(test)]
mod tests;
mod token;

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use futures_util::FutureExt;
pub use holder::{Found, Holder, Note, find, find_existing};
use tokio::{sync::mpsc, task::JoinSet};
use tokio_util::sync::CancellationToken;

use self::reconciler::Reconciler;
pub use self::{network::connect, server::bind, token::token};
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
/// The same where other nodes wait to take the work over.
const HANDOVER_TIME: Duration = Duration::from_millis(1200);
const WAITING_NEWS: usize = 1024;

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
        if let Some(cluster) = store.cluster() {
            std::fs::create_dir_all(&config.data_dir)
                .with_context(|| format!("cannot make {}", config.data_dir.display()))?;
            cluster.join(node_name(address), serving).await?;
        }
        let token = token::shared_token(file, &store).await?;
        store.seed(team::starters).await?;
        if serving && !store.cluster().is_some_and(|cluster| cluster.has_peers()) {
            // Only now, while nothing else uses the store, can it be replaced by a smaller one.
            chores::sweep(&store, config.keep_days).await;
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

        if role != Role::Brief {
            let watching = keep_watch(role, services.clone(), chat.clone(), store.clone());
            tasks.spawn(
                closing
                    .clone()
                    .run_until_cancelled_owned(watching)
                    .map(|_| Ok(())),
            );
        }
        let settings_service = services.settings.clone();
        let api = App {
            services,
            chat: chat.clone(),
            token: token.clone(),
            closing: closing.clone(),
            traces: Default::default(),
        };
        let console = Console::new(api, web, terminal);
        let router = router::router(&console);
        tasks.spawn(server::serve(listener, router, closing.clone()).map(Ok));

        if serving {
            reconciler.log_start(&config);
            tracing::info!(
                "listening on http://{address}, with data in {}",
                file.store_name()
            );
            let host = if address.ip().is_unspecified() {
                format!("localhost:{}", address.port())
            } else {
                address.to_string()
            };
            tracing::info!("open the console: http://{host}{}", console.sign_in_path());
            console.share_link().await?;
            toolbox.start();
        }
        let chat_closing = closing.clone();
        let recovering = engine.clone();
        tasks.spawn(async move {
            if serving {
                recover(&recovering, &mut news, &chat_closing).await?;
            }
            recovering.join_other_nodes();
            chat.serve(news, chat_closing).await;
            Ok(())
        });
        let answers_commands = serving || role == Role::Host && file.database.is_none();
        let holder = answers_commands.then(|| Holder::announce(&config.data_dir, address, serving));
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
        let cluster = self.store.cluster();
        let has_peers = cluster.as_ref().is_some_and(|cluster| cluster.has_peers());
        let time = if has_peers {
            HANDOVER_TIME
        } else {
            CLOSING_TIME
        };
        if tokio::time::timeout(time, closed).await.is_err() {
            tracing::warn!("some work did not end in time, and goes on as after a kill");
        }
        if let Some(cluster) = cluster
            && !matches!(
                tokio::time::timeout(HANDOVER_TIME, cluster.leave()).await,
                Ok(Ok(()))
            )
        {
            tracing::warn!(
                "the database does not answer, so the other nodes take over as after a kill"
            );
        }
    }

    /// Whether any process on this store is `teamgate serve`.
    pub fn has_serving_node(&self) -> bool {
        let nodes = self.store.cluster().map(|cluster| cluster.nodes());
        nodes.unwrap_or_default().iter().any(|node| node.serves)
    }
}

/// A server that is started again has the same.
fn node_name(address: SocketAddr) -> String {
    format!(
        "{}:{}",
        whoami::hostname().unwrap_or_default(),
        address.port()
    )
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
    Ok(find(file).await?)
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

/// Follows the settings of other nodes. A server also does the chores, and warns
/// of approvals that guard nothing.
async fn keep_watch(role: Role, services: Arc<Services>, chat: Arc<Chat>, store: Store) {
    let serving = async {
        if role == Role::Server {
            tokio::join!(
                chores::do_chores(&services, &chat, &store),
                services.operations.watch_approvals()
            );
        }
    };
    tokio::join!(services.settings.follow_other_nodes(), serving);
}
