//! `/api/chats`: the addresses that rules and deliveries can name.

use axum::{Json, extract::State};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{App, Result, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_chats))
}

#[derive(Serialize, ToSchema)]
struct ListedChat {
    /// `CHANNEL:CHAT`.
    address: String,
    /// A group's title, or the name of the person in a private chat. Empty if the platform gave none.
    title: String,
    private: bool,
}

/// The chats in which someone who is admitted has written, by address.
#[utoipa::path(get, path = "/api/chats", responses((status = OK, body = [ListedChat])))]
async fn list_chats(State(app): State<App>) -> Result<Json<Vec<ListedChat>>> {
    let known = app.services.chats.all().await?;
    let listed = known.into_iter().map(|chat| ListedChat {
        address: chat.address(),
        title: chat.title,
        private: chat.place.private,
    });
    Ok(Json(listed.collect()))
}
