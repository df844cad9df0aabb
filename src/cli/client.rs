//! Every command speaks HTTP to whoever holds the store. If nobody does, it starts a gateway of its own.

use std::{fs::File, net::SocketAddr, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{output, signals::Signals};
use crate::{
    config::ConfigFile,
    gateway::{self, Found, Gateway, Role},
    net,
    secret::Secret,
};

/// For a reply that is not a stream.
const REPLY_TIME: Duration = Duration::from_secs(60);

/// Calls the API of the gateway that holds the store.
pub struct Client {
    http: reqwest::Client,
    base: Url,
    token: Secret,
    is_served: bool,
}

enum Stay {
    Own(Gateway),
    Guest { _lock: File },
}

/// Does `work` with a client, and then closes the gateway if it is this command's own.
pub async fn with_client<T>(
    file: ConfigFile,
    role: Role,
    work: impl AsyncFnOnce(&Client) -> Result<T>,
) -> Result<T> {
    let found = gateway::find_to_start(&file).await?;
    let is_served_here = matches!(&found, Found::Held(note, _) if note.serving);
    let (address, token, stay) = match found {
        Found::Held(note, _lock) => (note.address, gateway::token(&file)?, Stay::Guest { _lock }),
        Found::Store(store) => {
            let own = Gateway::start(&file, store, role).await?;
            (own.address, own.token.clone(), Stay::Own(own))
        }
    };
    let client = Client {
        is_served: is_served_here || matches!(&stay, Stay::Own(own) if own.has_serving_node()),
        ..Client::new(address, token)?
    };
    let outcome = work(&client).await;
    if let Stay::Own(gateway) = stay {
        see_guests_out(&gateway).await?;
        gateway.close().await;
    }
    outcome
}

async fn see_guests_out(gateway: &Gateway) -> Result<()> {
    let mut signals = Signals::new()?;
    let mut looks = 0;
    while gateway.has_guests() {
        looks += 1;
        if looks == 20 {
            output::note(
                "Waiting for other teamgate commands, which use this one's hold on the store.",
            );
        }
        if tokio::time::timeout(Duration::from_millis(50), signals.next())
            .await
            .is_ok()
        {
            break;
        }
    }
    Ok(())
}

impl Client {
    pub fn new(address: SocketAddr, token: Secret) -> Result<Self> {
        let http = net::direct_client().build()?;
        Ok(Self {
            http,
            base: format!("http://{address}").parse()?,
            token,
            is_served: true,
        })
    }

    /// Whether `teamgate serve` runs on this store, and not only a command's own gateway.
    pub fn is_served(&self) -> bool {
        self.is_served
    }

    /// `path` is the parts after `/api/`, each of which may hold any text.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        url.path_segments_mut()
            .expect("an HTTP address has a path")
            .push("api")
            .extend(path);
        self.http
            .request(method, url)
            .bearer_auth(self.token.expose())
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T> {
        read(self.request(Method::GET, path)).await
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &[&str],
        body: &impl Serialize,
    ) -> Result<T> {
        read(self.request(Method::POST, path).json(body)).await
    }

    pub async fn put<T: DeserializeOwned>(
        &self,
        path: &[&str],
        body: &impl Serialize,
    ) -> Result<T> {
        read(self.request(Method::PUT, path).json(body)).await
    }

    pub async fn delete(&self, path: &[&str]) -> Result<()> {
        send(self.request(Method::DELETE, path)).await.map(drop)
    }
}

/// Sends the request, and reads its reply as JSON.
pub async fn read<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    let response = send(request.timeout(REPLY_TIME)).await?;
    response
        .json()
        .await
        .context("the gateway's reply cannot be read; is it another version?")
}

/// A refusal becomes an error with the gateway's own words.
pub async fn send(request: RequestBuilder) -> Result<Response> {
    let response = request
        .send()
        .await
        .context("the gateway does not answer")?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    } else if status == StatusCode::UNAUTHORIZED {
        bail!(
            "the running gateway has another API token; use its configuration, or restart it with this one"
        );
    }
    let body: Value = response.json().await.unwrap_or_default();
    Err(match &body["detail"] {
        Value::String(detail) => anyhow!("{detail}"),
        Value::Array(flaws) => {
            anyhow!(
                "{}",
                flaws
                    .iter()
                    .filter_map(|flaw| flaw["msg"].as_str())
                    .collect::<Vec<_>>()
                    .join("; ")
            )
        }
        _ => anyhow!("the gateway answered {status}"),
    })
}
