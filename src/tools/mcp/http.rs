//! Streamable HTTP on our own reqwest. rmcp's client would bring a second copy of it.

use std::{
    collections::{BTreeMap, HashMap},
    io,
    num::NonZeroUsize,
    sync::Arc,
};

use futures_util::{Stream, StreamExt, TryStream, TryStreamExt};
use reqwest::{
    Client, Method, RequestBuilder, Response, StatusCode,
    header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
    redirect::{Attempt, Policy},
};
use rmcp::{
    model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage},
    transport::{
        common::client_side_sse::BoxedSseResponse,
        common::http_header::{EVENT_STREAM_MIME_TYPE, HEADER_LAST_EVENT_ID, HEADER_SESSION_ID},
        streamable_http_client::{
            HttpStatusError, SseError, StreamableHttpClient, StreamableHttpClientTransport,
            StreamableHttpClientTransportConfig, StreamableHttpError, StreamableHttpPostResponse,
        },
    },
};
use sse_core::{SseDecoder, SseEvent, SseStream};
use tokio_util::bytes::Bytes;

use crate::{
    finding::Finding,
    net::{client_for, root_cause},
    secret::Secret,
};

const MAX_BODY_BYTES: usize = 16 << 20;
const MAX_CALLS_AT_ONCE: usize = 256;

type Error = StreamableHttpError<io::Error>;
type Headers = HashMap<HeaderName, HeaderValue>;
type Events = BoxedSseResponse;
/// A server-sent event in rmcp's terms.
type Event = <Events as TryStream>::Ok;

/// It holds the address and the configured headers, so that rmcp has neither to log.
#[derive(Clone)]
pub struct Http {
    client: Client,
    url: Secret,
}

pub fn transport(
    url: &Secret,
    headers: &BTreeMap<String, Secret>,
) -> Result<StreamableHttpClientTransport<Http>, Finding> {
    let mut defaults = HeaderMap::new();
    for (name, value) in headers {
        let (Ok(name), Ok(mut value)) = (
            HeaderName::try_from(name),
            HeaderValue::try_from(value.expose().trim()),
        ) else {
            return Err(Finding::new(
                format!("the header `{name}` is not valid"),
                "write it as Name = \"one line\"",
            ));
        };
        value.set_sensitive(true);
        defaults.insert(name, value);
    }
    // A call that fails on a stale connection could not be sent again, so none is kept.
    let client = client_for(url.expose(), None)?
        .pool_max_idle_per_host(0)
        .default_headers(defaults)
        .redirect(Policy::custom(|hop| {
            if keeps_call_and_origin(&hop) {
                hop.follow()
            } else {
                hop.stop()
            }
        }))
        .build()
        .map_err(|error| Finding::new(root_cause(&error), "check the proxy variables"))?;
    let config =
        StreamableHttpClientTransportConfig::default().max_concurrent_requests(MAX_CALLS_AT_ONCE);
    Ok(StreamableHttpClientTransport::with_client(
        Http {
            client,
            url: url.clone(),
        },
        config,
    ))
}

/// Servers often redirect `/mcp` to `/mcp/`. Another origin must not get the headers.
fn keeps_call_and_origin(hop: &Attempt) -> bool {
    matches!(
        hop.status(),
        StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
    ) && hop.previous().len() <= 3
        && hop
            .previous()
            .iter()
            .all(|url| url.origin() == hop.url().origin())
}

impl Http {
    fn request(&self, method: Method, session: Option<&str>, headers: Headers) -> RequestBuilder {
        let request = self
            .client
            .request(method, self.url.expose())
            .headers(HeaderMap::from_iter(headers));
        let request = request.header(ACCEPT, "application/json, text/event-stream");
        session
            .into_iter()
            .fold(request, |request, id| request.header(HEADER_SESSION_ID, id))
    }
}

impl StreamableHttpClient for Http {
    type Error = io::Error;

    async fn post_message(
        &self,
        _: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Error> {
        let request = self
            .request(Method::POST, session.as_deref(), headers)
            .json(&message);
        let response = send(request, session.is_some()).await?;
        let status = response.status();
        let JsonRpcMessage::Request(request) = message else {
            return if status.is_success() {
                Ok(StreamableHttpPostResponse::Accepted)
            } else {
                Err(refused(status))
            };
        };
        if status == StatusCode::ACCEPTED {
            return Ok(StreamableHttpPostResponse::Accepted);
        }
        let session = header(&response, HEADER_SESSION_ID).map(String::from);
        if is_event_stream(&response) {
            return Ok(StreamableHttpPostResponse::Sse(events(response), session));
        }
        let body = body(response).try_collect::<Vec<_>>().await?.concat();
        let reply = serde_json::from_slice::<ServerJsonRpcMessage>(&body);
        let answers =
            matches!(&reply, Ok(JsonRpcMessage::Error(error)) if error.id == Some(request.id));
        if !status.is_success() && !answers {
            return Err(refused(status));
        }
        let reply = reply
            .map_err(|_| Error::UnexpectedServerResponse("it is not an MCP message".into()))?;
        Ok(StreamableHttpPostResponse::Json(reply, session))
    }

    async fn get_stream(
        &self,
        _: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Events, Error> {
        let request = self.request(Method::GET, session.as_deref(), headers);
        let request = last_event.into_iter().fold(request, |request, id| {
            request.header(HEADER_LAST_EVENT_ID, id)
        });
        // Servers without this optional stream answer 404 too, so here it does not mean a lost session.
        let response = send(request, false).await?;
        if is_event_stream(&response) {
            Ok(events(response))
        } else {
            Err(Error::ServerDoesNotSupportSse)
        }
    }

    async fn delete_session(
        &self,
        _: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), Error> {
        send(self.request(Method::DELETE, Some(&session), headers), false)
            .await
            .map(drop)
    }
}

/// A server that has lost the session has not run the call, so rmcp may open another and send it there.
async fn send(request: RequestBuilder, needs_session: bool) -> Result<Response, Error> {
    let response = request.send().await.map_err(without_url)?;
    if needs_session && response.status() == StatusCode::NOT_FOUND {
        return Err(Error::SessionExpired);
    }
    Ok(response)
}

fn without_url(error: reqwest::Error) -> io::Error {
    io::Error::other(root_cause(&error.without_url()))
}

fn refused(status: StatusCode) -> Error {
    HttpStatusError::new(status.as_u16(), None).into()
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn is_event_stream(response: &Response) -> bool {
    response.status().is_success()
        && header(response, CONTENT_TYPE.as_str())
            .is_some_and(|kind| kind.starts_with(EVENT_STREAM_MIME_TYPE))
}

fn events(response: Response) -> Events {
    // `body` keeps to the limit.
    let mut events = SseStream::with_decoder(SseDecoder::with_limit(NonZeroUsize::MAX));
    events.attach(body(response));
    events
        .map_ok(for_rmcp)
        .map_err(|error| SseError::Body(error.into()))
        .boxed()
}

fn for_rmcp(event: SseEvent) -> Event {
    match event {
        SseEvent::Message(message) => {
            let event = Event::default().event(message.event).data(message.data);
            match message.last_event_id {
                Some(id) => event.id(&*id),
                None => event,
            }
        }
        SseEvent::Retry(millis) => Event::default().retry(millis.into()),
    }
}

fn body(response: Response) -> impl Stream<Item = io::Result<Bytes>> {
    let mut total = 0;
    response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(without_url)?;
        total += chunk.len();
        if total > MAX_BODY_BYTES {
            return Err(io::Error::other(format!(
                "the answer is larger than {} MiB",
                MAX_BODY_BYTES >> 20
            )));
        }
        Ok(chunk)
    })
}
