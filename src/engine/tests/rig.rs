//! An engine on a real store, and a loopback provider whose every reply the test gives by hand.

use std::{sync::Arc, time::Duration};

use axum::{Json, Router, routing::post};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    assistant::AssistantTools,
    config::{Config, Language, Settings},
    engine::{Engine, Watch},
    model::{LiveModels, Models},
    run::{Address, Order, Origin, Run},
    service::{Request, Services, StartError, Work},
    store::{Store, StoredTeam},
    team::Team,
    tools::Toolbox,
};

pub struct Rig {
    pub engine: Arc<Engine>,
    pub services: Services,
    pub store: Store,
    pub assistant_tools: Arc<AssistantTools>,
    pub news: mpsc::Receiver<Address>,
    calls: mpsc::Receiver<Call>,
    _server: AbortOnDropHandle<()>,
    _folder: TempDir,
}

pub struct Call {
    /// The request's body.
    pub text: String,
    pub reply: oneshot::Sender<(u16, Value)>,
}

/// Turns a hang into a failure.
pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(30), future)
        .await
        .expect("it hangs")
}

pub async fn at_rest(watch: &mut Watch) -> Arc<Run> {
    soon(watch.at_rest()).await
}

/// From someone who is no owner.
pub fn from(room: &str) -> Request {
    let address = Some(Address {
        room: room.into(),
        ..Address::default()
    });
    let origin = Origin {
        person: "ada".into(),
        address,
        ..Origin::default()
    };
    Request {
        origin,
        session: None,
        key: None,
    }
}

fn wire(
    config: Arc<Config>,
    store: Store,
    news: mpsc::Sender<Address>,
) -> (Arc<Engine>, Services, Arc<AssistantTools>) {
    let toolbox = Arc::new(Toolbox::new(&config).unwrap());
    let settings = Settings::new(config);
    let models = LiveModels::new(settings.clone(), Models::new(&settings.now()));
    let engine = Engine::new(
        settings.clone(),
        store.clone(),
        models.clone(),
        toolbox.clone(),
        news,
    )
    .unwrap();
    let services = Services::new(settings, store, models, engine.clone());
    let assistant_tools = AssistantTools::add_to(&toolbox, services.clone());
    (engine, services, assistant_tools)
}

impl Rig {
    /// `settings` are lines of `config.toml`.
    pub async fn new(settings: &str) -> Self {
        let (sender, calls) = mpsc::channel(64);
        let answer = async move |text: String| {
            let (reply, replied) = oneshot::channel();
            sender.send(Call { text, reply }).await.unwrap();
            let Ok((status, body)) = replied.await else {
                return std::future::pending().await;
            };
            (
                axum::http::StatusCode::from_u16(status).unwrap(),
                Json(body),
            )
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let provider = format!(
            "{{ protocol = 'openai', api_base = 'http://{}' }}",
            listener.local_addr().unwrap()
        );
        let router = Router::new().route("/chat/completions", post(answer));
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });

        let folder = tempfile::tempdir().unwrap();
        let model = format!(
            "model = {{ provider = 'mock', model = 'm' }}\nproviders.mock = {provider}\n{settings}"
        );
        let text = if settings == DRY { "" } else { &model };
        let config = Config::parse(text, folder.path(), &|_| None).unwrap();
        let (sender, news) = mpsc::channel(64);
        let store = Store::open(folder.path()).unwrap();
        let (engine, services, assistant_tools) = wire(config.into(), store.clone(), sender);
        Self {
            engine,
            services,
            store,
            assistant_tools,
            news,
            calls,
            _server: AbortOnDropHandle::new(server),
            _folder: folder,
        }
    }

    /// Shuts the engine down, and recovers with a new one whose news nobody reads.
    pub async fn restart(&mut self) {
        soon(self.engine.shut_down()).await;
        let (sender, news) = mpsc::channel(1);
        let (engine, services, assistant_tools) =
            wire(self.engine.settings.now(), self.store.clone(), sender);
        self.engine = engine;
        self.services = services;
        self.assistant_tools = assistant_tools;
        self.news = news;
        soon(self.engine.recover()).await.unwrap();
    }

    pub async fn start(
        &self,
        team: &Team,
        goal: &str,
        request: Request,
    ) -> Result<Watch, StartError> {
        let work = Work::Team {
            stored: &StoredTeam::new(team.clone()),
            goal: goal.into(),
        };
        soon(self.services.runs.start(work, request)).await
    }

    pub async fn order(&self, watch: &Watch, order: Order) -> Arc<Run> {
        soon(
            self.services
                .runs
                .order(watch.run().id, &Origin::operator(Language::En), order, None),
        )
        .await
        .unwrap()
    }

    /// The next call, which must hold every one of `marks`.
    pub async fn call(&mut self, marks: &[&str]) -> Call {
        let call = soon(self.calls.recv()).await.unwrap();
        marks
            .iter()
            .for_each(|mark| assert!(call.text.contains(mark), "{mark} in {}", call.text));
        call
    }
}

/// The settings of a gateway with no model.
pub const DRY: &str = "dry";

impl Call {
    pub fn say(self, text: &str) {
        self.answer(json!({"content": text}));
    }

    pub fn tool(self, name: &str, arguments: Value) {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        self.answer(json!({"tool_calls": [{"id": "c", "type": "function", "function": function}]}));
    }

    fn answer(self, message: Value) {
        let usage = json!({"prompt_tokens": 90, "completion_tokens": 10});
        let body =
            json!({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage});
        self.reply.send((200, body)).unwrap();
    }
}
