//! Keeps the connection, and reads its messages in their order. Reading makes calls over that same
//! connection, so the two run side by side.

use std::sync::atomic::Ordering;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tracing::warn;

use super::{
    api::{Api, BAD_TOKEN},
    chat::Chat,
    message::{self, Reader},
};
use crate::{
    Finding, Host, SendError, Status,
    bookmarks::{Bookmark, Bookmarks},
    json::{self, Lenient},
    line::Event,
    listening::{Outage, Session, keep_connected},
    websocket::{Heard, SocketError, WebSocket},
};

const WAITING_JOBS: usize = 4096;
const LOGIN: &str = "login";

/// Work for the reader.
enum Job {
    /// A connection has begun, for an account of this name.
    CatchUp(String),
    Message(Value),
}

/// A connection on which the server has named the account.
pub struct SignedIn {
    socket: WebSocket,
    bot_name: String,
    /// The events that came before that answer.
    early: Vec<Value>,
}

pub async fn listen(api: &Api, host: &dyn Host) {
    let (jobs, waiting) = mpsc::channel(WAITING_JOBS);
    let connecting = keep_connected(&*api.settings.network, host, || session(api, host, &jobs));
    tokio::join!(connecting, read(api, host, waiting));
}

pub async fn sign_in(api: &Api) -> Result<SignedIn, Outage> {
    let bearer = HeaderValue::from_str(&format!("Bearer {}", api.settings.token()));
    let headers = HeaderMap::from_iter(bearer.map(|bearer| (AUTHORIZATION, bearer)));
    let mut socket = match WebSocket::open(&*api.settings.network, &api.url, headers).await {
        Err(SocketError::Refused(status)) if status == 401 || status == 403 => {
            return Err(wrong_token());
        }
        opened => opened?,
    };
    let question = json!({"action": "get_login_info", "params": {}, "echo": LOGIN});
    socket.send(question.to_string()).await?;
    let mut early = Vec::new();
    while let Heard::Message(bytes) = socket.hear().await? {
        let frame = json::parse(bytes);
        if frame["retcode"] == BAD_TOKEN {
            return Err(wrong_token());
        }
        if frame["echo"] != LOGIN {
            early.push(frame);
            continue;
        }
        let account = &frame["data"];
        let nickname = account["nickname"].filled().map(String::from);
        return Ok(SignedIn {
            socket,
            bot_name: nickname.unwrap_or_else(|| account["user_id"].id()),
            early,
        });
    }
    Err(Outage::Broken("the server names no account".into()))
}

/// The server gives each event to every connection, so those that come on this one are dropped.
pub async fn call_on_own_connection(
    api: &Api,
    action: &str,
    params: Value,
) -> Result<Value, SendError> {
    let not_sent = |outage: Outage| SendError::NotSent(outage.finding().problem);
    let socket = sign_in(api).await.map_err(not_sent)?.socket;
    let own =
        Api::new(api.settings.clone()).map_err(|finding| SendError::NotSent(finding.problem))?;
    let mut line = own.line.open(socket, |frame| frame["echo"].as_str());
    let hearing = async { while line.hear().await.is_ok() {} };
    tokio::select! {
        answer = own.call(action, params) => answer,
        () = hearing => Err(SendError::TryAgain("the connection ended".into())),
    }
}

async fn session(api: &Api, host: &dyn Host, jobs: &mpsc::Sender<Job>) -> Session {
    let signed_in = sign_in(api).await?;
    api.is_signed_out.store(false, Ordering::Relaxed);
    let mut line = api
        .line
        .open(signed_in.socket, |frame| frame["echo"].as_str());
    host.report(Status::Connected {
        bot_name: signed_in.bot_name.clone(),
        warnings: Vec::new(),
    });
    // The reader lives as long as this does.
    let _ = jobs.send(Job::CatchUp(signed_in.bot_name)).await;

    let mut early = signed_in.early.into_iter().map(Event::Frame);
    let mut is_online = true;
    loop {
        let event = match early.next() {
            Some(event) => event,
            None => line.hear().await?,
        };
        match event {
            Event::Pulse if is_online => host.report(Status::Alive),
            Event::Pulse => {}
            Event::Frame(frame) if frame["post_type"] == "message" => {
                let _ = jobs.send(Job::Message(frame)).await;
            }
            Event::Frame(frame) => {
                is_online = says_online(&frame).unwrap_or(is_online);
                api.is_signed_out.store(!is_online, Ordering::Relaxed);
                if !is_online {
                    host.report(Status::Down(signed_out()));
                }
            }
        }
    }
}

async fn read(api: &Api, host: &dyn Host, mut jobs: mpsc::Receiver<Job>) {
    let mut bookmarks = Bookmarks::load(host).await;
    let mut reader = Reader {
        api,
        bot_name: String::new(),
    };
    while let Some(job) = jobs.recv().await {
        let messages = match job {
            Job::Message(message) => vec![message],
            Job::CatchUp(bot_name) => {
                reader.bot_name = bot_name;
                missed_anywhere(api, &bookmarks.gaps()).await
            }
        };
        for message in messages.iter().filter(|message| !message::is_own(message)) {
            if let Some(incoming) = reader.read(message).await {
                bookmarks.hand_over(incoming).await;
            }
        }
    }
}

async fn missed_anywhere(api: &Api, gaps: &[Bookmark]) -> Vec<Value> {
    let mut messages = Vec::new();
    for gap in gaps {
        match missed(api, gap).await {
            Ok(found) => messages.extend(found),
            Err(error) => warn!("what was missed in {} is not read: {error}", gap.place.chat),
        }
    }
    messages
}

async fn missed(api: &Api, gap: &Bookmark) -> Result<Vec<Value>, SendError> {
    let mut history = api.history(Chat::of(&gap.place)?).await?;
    history.retain(|message| message["time"].whole() >= Some(gap.at.timestamp()));
    Ok(history)
}

/// `None` for a frame that does not say whether QQ has the account signed in.
fn says_online(frame: &Value) -> Option<bool> {
    if frame["notice_type"] == "bot_offline" {
        return Some(false);
    }
    frame["status"]["online"].as_bool()
}

fn wrong_token() -> Outage {
    Outage::Refused(Finding::new(
        "the OneBot server refuses the token",
        "copy it again from the WebSocket server's settings in NapCat",
    ))
}

fn signed_out() -> Finding {
    Finding::new(
        "QQ has signed the account out",
        "sign in again on NapCat's web page",
    )
}
