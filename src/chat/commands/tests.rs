//! Input that is acted on again, as it is after a kill before it was marked done.

use std::sync::Arc;

use chrono::Utc;
use serde_json::json;
use teamgate_adapters::{Body, Incoming, Place, Sender, Written};
use tempfile::TempDir;

use crate::{
    chat::{
        Bot, Chat, Local,
        input::{address_of, request_id},
    },
    run::{RunId, Status},
    service::{Services, tests::wire},
    store::Store,
    team::Team,
};

const CHANNEL: &str = "platform";
const ROOM: &str = "platform:100";
const OWNER: &str = "1";

struct Scene {
    chat: Arc<Chat>,
    services: Arc<Services>,
    bot: Bot,
    _folder: TempDir,
}

/// A message in channel 100 of server 900.
fn message(sender: &str, text: &str) -> Incoming {
    Incoming {
        id: uuid::Uuid::new_v4().to_string(),
        place: Place {
            chat: "100".into(),
            server: Some("900".into()),
            ..Place::default()
        },
        chat_title: None,
        sender: Sender {
            id: sender.into(),
            ..Sender::default()
        },
        sent_at: Utc::now(),
        message: None,
        body: Body::Written(Written {
            text: text.into(),
            ..Written::default()
        }),
    }
}

impl Scene {
    /// Its team `crew` comes to rest waiting for an approval.
    async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        // Nothing is posted, so nobody reads the engine's news.
        let (services, _) = wire(&store);
        services
            .access
            .add_owner(CHANNEL, OWNER.into())
            .await
            .unwrap();
        let crew = json!({"name": "crew", "agents": [{"id": "a", "approval": true}]});
        services
            .teams
            .create(Team::from_json(crew).unwrap())
            .await
            .unwrap();
        let channel = Local::new(CHANNEL, "unused", store.clone(), services.sessions.clone());
        let mut bot = channel.bot();
        bot.is_local = false;
        bot.kind = teamgate_adapters::kind_named("discord");
        Self {
            chat: Chat::new(services.clone(), store, Vec::new()),
            services,
            bot,
            _folder: folder,
        }
    }

    async fn act_on(&self, input: &Incoming) -> String {
        let address = address_of(&self.services, &self.bot, input).await.unwrap();
        let earlier = self
            .chat
            .store
            .effect_of(&request_id(CHANNEL, input))
            .await
            .unwrap();
        let replies = self
            .chat
            .commands
            .respond(&self.bot, input, address, earlier)
            .await
            .unwrap();
        replies.into_iter().map(|reply| reply.text).collect()
    }

    async fn ask(&self, text: &str) -> String {
        self.act_on(&message(OWNER, text)).await
    }

    async fn status_at_rest(&self, run: u64) -> Status {
        let mut watch = self.services.runs.watch(RunId(run)).await.unwrap().unwrap();
        watch.at_rest().await.status()
    }
}

#[tokio::test]
async fn a_replayed_order_means_the_same_run() {
    for (command, outcome) in [("/approve", Status::Done), ("/stop", Status::Stopped)] {
        let scene = Scene::new().await;
        for run in [1, 2] {
            scene.ask("/team crew go").await;
            assert_eq!(scene.status_at_rest(run).await, Status::Waiting);
        }
        let input = message(OWNER, command);
        let reply = scene.act_on(&input).await;
        assert_eq!(scene.status_at_rest(2).await, outcome);
        assert_eq!(scene.act_on(&input).await, reply);
        assert_eq!(scene.status_at_rest(1).await, Status::Waiting, "{command}");
    }
}

#[tokio::test]
async fn a_replayed_change_gets_its_reply_and_undoes_nothing_that_came_after() {
    let scene = Scene::new().await;
    let state = async || {
        let sessions = &scene.services.sessions;
        (
            sessions.current(&ROOM.into()).await.unwrap(),
            sessions.all_in(&ROOM.into()).await.unwrap(),
            scene.services.access.admissions(CHANNEL).await.unwrap(),
        )
    };
    for (command, later) in [
        ("/new", "/new"),
        ("/switch 1", "/switch 2"),
        ("/clear", "/persona plain"),
        ("/persona dry", "/persona warm"),
        ("/model ollama first", "/model ollama second"),
        ("/allow 7", "/revoke 7"),
        ("/allow", "/allow 8"),
        ("/revoke", "/allow"),
    ] {
        let input = message(OWNER, command);
        let reply = scene.act_on(&input).await;
        scene.ask(later).await;
        let before = state().await;
        assert_eq!(scene.act_on(&input).await, reply, "{command}");
        assert_eq!(state().await, before, "{command}");
    }
}

#[tokio::test]
async fn a_stranger_still_gets_their_notice_from_a_replay() {
    let scene = Scene::new().await;
    let input = message("2", "/status");
    let notice = scene.act_on(&input).await;
    assert!(notice.contains("not admitted"), "{notice}");
    assert_eq!(scene.act_on(&input).await, notice);
    assert_eq!(scene.act_on(&message("2", "/status")).await, "");
}

#[tokio::test]
async fn revoke_names_what_it_took_back() {
    for (admitted, command, named, unnamed) in [
        ("900", "/revoke", "server 900 is no longer", "100"),
        ("100", "/revoke", "100 is no longer", "900"),
        ("900", "/revoke 100", "through its server, 900", "no longer"),
        ("7", "/revoke", "100 was not admitted", "no longer"),
        ("7", "/revoke 1", "1 stays admitted", "no longer"),
    ] {
        let scene = Scene::new().await;
        scene.ask(&format!("/allow {admitted}")).await;
        let reply = scene.ask(command).await;
        assert!(reply.contains(named) && !reply.contains(unnamed), "{reply}");
    }
}
