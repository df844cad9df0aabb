//! The gateway against a real Synapse, with its default limits on messages.

use std::{fs, net::TcpListener, process::Stdio, time::Duration};

use reqwest::{Client, Method};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    process::{Child, Command},
    time::sleep,
};

use crate::rig::{
    eventually,
    gateway::Gateway,
    items,
    model::{BUILT_IN, Model, result_of},
};

const BOT: &str = "@gate:localhost";

/// A homeserver on loopback that federates with nobody.
struct Synapse {
    url: String,
    _process: Child,
    _folder: TempDir,
}

struct Account {
    url: String,
    token: String,
    http: Client,
}

impl Synapse {
    async fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let listener = json!({
            "port": port, "bind_addresses": ["127.0.0.1"], "type": "http", "resources": [{"names": ["client"]}],
        });
        let settings = json!({
            "server_name": "localhost", "report_stats": false, "listeners": [listener],
            "database": {"name": "sqlite3", "args": {"database": "hs.db"}},
            "signing_key_path": "signing.key", "macaroon_secret_key": "test",
            "trusted_key_servers": [], "federation_domain_whitelist": [],
            "enable_registration": true, "enable_registration_without_verification": true,
        });
        fs::write(folder.path().join("hs.yaml"), settings.to_string()).unwrap();
        let command = || {
            let mut command = Command::new(std::env::var("PYTHON").unwrap_or("python3".into()));
            command
                .args(["-m", "synapse.app.homeserver", "-c", "hs.yaml"])
                .current_dir(folder.path())
                .stderr(Stdio::null())
                .kill_on_drop(true);
            command
        };
        assert!(
            command()
                .arg("--generate-keys")
                .status()
                .await
                .unwrap()
                .success()
        );
        let process = command().spawn().unwrap();
        let listens = || std::net::TcpStream::connect(("127.0.0.1", port)).ok();
        eventually("Synapse listens", listens).await;
        Self {
            url: format!("http://127.0.0.1:{port}"),
            _process: process,
            _folder: folder,
        }
    }

    async fn register(&self, name: &str) -> Account {
        let mut account = Account {
            url: self.url.clone(),
            token: String::new(),
            http: Client::builder().no_proxy().build().unwrap(),
        };
        let form = json!({"username": name, "password": "test", "auth": {"type": "m.login.dummy"}});
        let registered = account.call(Method::POST, "register", form).await;
        account.token = registered["access_token"].as_str().unwrap().into();
        account
    }
}

impl Account {
    /// It waits out the server's rate limit.
    async fn call(&self, method: Method, path: &str, body: Value) -> Value {
        loop {
            let url = format!("{}/_matrix/client/v3/{path}", self.url);
            let mut request = self.http.request(method.clone(), url).json(&body);
            if !self.token.is_empty() {
                request = request.bearer_auth(&self.token);
            }
            let answer: Value = request.send().await.unwrap().json().await.unwrap();
            let Some(wait) = answer["retry_after_ms"].as_u64() else {
                assert!(answer["errcode"].is_null(), "{path}: {answer}");
                return answer;
            };
            sleep(Duration::from_millis(wait)).await;
        }
    }

    async fn create_room(&self, invited: &[&str]) -> String {
        let room = json!({"preset": "private_chat", "invite": invited});
        let created = self.call(Method::POST, "createRoom", room).await;
        created["room_id"].as_str().unwrap().into()
    }

    async fn send(&self, room: &str, kind: &str, content: Value) {
        let path = format!("rooms/{room}/send/{kind}/{}", fastrand::u64(..));
        self.call(Method::PUT, &path, content).await;
    }

    async fn say(&self, room: &str, text: &str) {
        let content = json!({"msgtype": "m.text", "body": text});
        self.send(room, "m.room.message", content).await;
    }

    /// The bot's messages whose latest version has this text, once there is one.
    async fn sees(&self, room: &str, text: &str) -> Vec<Value> {
        for _ in 0..300 {
            let path = format!("rooms/{room}/messages?dir=b&limit=200");
            let page = self.call(Method::GET, &path, Value::Null).await;
            let shows_it = |event: &&Value| {
                let edit =
                    &event["unsigned"]["m.relations"]["m.replace"]["content"]["m.new_content"];
                let content = if edit.is_object() {
                    edit
                } else {
                    &event["content"]
                };
                event["sender"] == BOT
                    && event["content"]["m.new_content"].is_null()
                    && content["body"]
                        .as_str()
                        .is_some_and(|body| body.contains(text))
            };
            let found: Vec<_> = items(&page["chunk"]).filter(shows_it).cloned().collect();
            if !found.is_empty() {
                return found;
            }
            sleep(Duration::from_millis(300)).await;
        }
        panic!("{room} never shows {text}");
    }

    async fn upload(&self, text: &'static str) -> Value {
        let request = self
            .http
            .post(format!("{}/_matrix/media/v3/upload", self.url));
        let answer = request
            .bearer_auth(&self.token)
            .body(text)
            .send()
            .await
            .unwrap();
        answer.json::<Value>().await.unwrap()["content_uri"].take()
    }
}

#[tokio::test]
#[ignore = "needs Python with the package matrix-synapse"]
async fn invitations_threads_files_and_a_kill_on_a_real_synapse() {
    let synapse = Synapse::start().await;
    let bot = synapse.register("gate").await;
    let owner = synapse.register("owner").await;
    let stranger = synapse.register("stranger").await;
    let model = Model::start().await;
    let mut gate = Gateway::new(&model);
    gate.config["channels"]["matrix"] =
        json!({"token": bot.token, "api_base": synapse.url, "owners": ["@owner:localhost"]});
    gate.start().await;
    gate.team("crew", &["a", "b"], json!({})).await;
    eventually("the sign-in", || {
        gate.log().contains("is connected as").then_some(())
    })
    .await;

    // While the gateway is down, so that the message stands between the invitation and the join.
    gate.kill();
    let strangers_room = stranger.create_room(&[BOT]).await;
    let private = owner.create_room(&[]).await;
    owner.say(&private, "BEFORE").await;
    let invitation = json!({"user_id": BOT});
    owner
        .call(Method::POST, &format!("rooms/{private}/invite"), invitation)
        .await;
    owner.say(&private, "INVITED").await;
    gate.start().await;
    owner.sees(&private, &result_of(BUILT_IN)).await;
    let first = model.called(BUILT_IN, 1).await;
    assert!(first.was_told("INVITED") && !first.was_told("BEFORE"));

    let address = owner.upload("FILEWORDS").await;
    let file = json!({"msgtype": "m.file", "body": "read it", "filename": "a.txt", "url": address});
    owner.send(&private, "m.room.message", file).await;
    assert!(model.called(BUILT_IN, 2).await.was_told("FILEWORDS"));
    let sealed = json!({"algorithm": "m.megolm.v1.aes-sha2", "ciphertext": "AwgA"});
    owner.send(&private, "m.room.encrypted", sealed).await;
    owner.sees(&private, "is encrypted").await;

    let group = owner.create_room(&["@stranger:localhost", BOT]).await;
    stranger
        .call(Method::POST, &format!("rooms/{group}/join"), json!({}))
        .await;
    let held = model.hold("b");
    owner.say(&group, "@crew go").await;
    let step = owner.sees(&group, &result_of("a")).await;
    assert_eq!(step[0]["content"]["m.relates_to"]["rel_type"], "m.thread");
    gate.kill();
    held.open();
    gate.start().await;
    owner.sees(&group, "· done").await;
    assert_eq!(owner.sees(&group, &result_of("b")).await.len(), 1);
    owner.say(&group, "/details").await;
    assert_eq!(
        owner.sees(&group, ".md").await[0]["content"]["msgtype"],
        "m.file"
    );

    let joined = bot.call(Method::GET, "joined_rooms", Value::Null).await;
    assert!(items(&joined["joined_rooms"]).all(|room| *room != *strangers_room));
}
