//! Keeps the long connection. Each event is stored before it is acknowledged.

use reqwest::header::HeaderMap;
use tokio::time::Instant;
use tracing::debug;

use super::{
    api::Api,
    frame::{Frame, Parts},
    message::{Me, Reader},
};
use crate::{
    Host, SendError, Status,
    bookmarks::{Bookmark, Bookmarks},
    json::{self, Lenient},
    listening::{Outage, Session, keep_connected, socket_url},
    websocket::{Heard, WebSocket},
};

pub async fn listen(api: &Api, host: &dyn Host) {
    keep_connected(&*api.settings.network, host, || session(api, host)).await;
}

/// It comes before the connection, whose answer to a wrong secret looks like a passing fault.
pub async fn sign_in(api: &Api) -> Result<Me, Outage> {
    let fix =
        "copy the App ID and App Secret again, give the app the Bot capability, and publish it";
    let bot = api.bot().await;
    let bot = bot.map_err(|error| Outage::of_sign_in(error, "the app's id or secret", fix))?;
    Ok(Me {
        open_id: bot["open_id"].id(),
        name: bot["app_name"].id(),
    })
}

async fn session(api: &Api, host: &dyn Host) -> Session {
    let me = sign_in(api).await?;
    let address = api.socket_address().await;
    let url = socket_url(&address.map_err(|error| Outage::Broken(error.to_string()))?)?;
    let service = url.query_pairs().find(|(key, _)| key == "service_id");
    let service = service.and_then(|(_, id)| id.parse().ok()).unwrap_or(0);
    let mut socket = WebSocket::open(&*api.settings.network, &url, HeaderMap::new()).await?;
    socket.send(Frame::ping(service)).await?;
    host.report(Status::Connected {
        bot_name: me.name.clone(),
        warnings: Vec::new(),
    });

    let mut reader = Reader::new(api, me);
    let mut bookmarks = Bookmarks::load(host).await;
    for gap in bookmarks
        .gaps()
        .iter()
        .filter(|gap| gap.place.topic.is_none())
    {
        // A group's history needs a scope that few apps have. Its events are served again for six hours.
        if let Err(error) = catch_up(api, gap, &mut reader, &mut bookmarks).await {
            debug!("what was missed in {} is not read: {error}", gap.place.chat);
        }
    }

    let mut parts = Parts::default();
    loop {
        let Heard::Message(bytes) = socket.hear().await? else {
            socket.send(Frame::ping(service)).await?;
            host.report(Status::Alive);
            continue;
        };
        let received_at = Instant::now();
        let Some(mut frame) = Frame::with_data(&bytes) else {
            continue;
        };
        let Some(payload) = parts.add(&mut frame) else {
            continue;
        };
        if let Some(incoming) = reader.event(&json::parse(payload)).await {
            bookmarks.hand_over(incoming).await;
        }
        socket
            .send(frame.acknowledgement(received_at.elapsed()))
            .await?;
    }
}

/// Hands over the latest fifty messages since the bookmark, the oldest first.
async fn catch_up(
    api: &Api,
    gap: &Bookmark,
    reader: &mut Reader<'_>,
    bookmarks: &mut Bookmarks<'_>,
) -> Result<(), SendError> {
    let path = format!(
        "im/v1/messages?container_id_type=chat&container_id={}&start_time={}\
         &sort_type=ByCreateTimeDesc&page_size=50",
        gap.place.chat,
        gap.at.timestamp()
    );
    for message in api.read(&path).await?["items"].items().iter().rev() {
        let read = reader.message(message, &message["sender"], gap.place.private);
        if let Some(incoming) = read.await {
            bookmarks.hand_over(incoming).await;
        }
    }
    Ok(())
}
