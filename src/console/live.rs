//! Pages that keep themselves up to date.
//!
//! Asked for as an event stream, such a page sends its content again whenever it changes, and the browser merges
//! that in. A new connection starts with all of it, so a page catches up after any gap.

use std::{
    collections::HashMap,
    convert::Infallible,
    hash::{DefaultHasher, Hash, Hasher},
    mem,
    time::Duration,
};

use axum::response::{
    IntoResponse, Sse,
    sse::{Event, KeepAlive},
};
use futures_util::{StreamExt, stream};
use maud::{Markup, html};
use tokio::time::sleep;

use super::{
    layout::Section,
    sign_in,
    visit::{Answer, Problem, Visit},
};

/// Changes that come faster than this are sent together.
pub const FRAME: Duration = Duration::from_millis(80);
/// For clocks, and for changes that nothing announces.
const TICK: Duration = Duration::from_secs(2);

pub trait Live: Send + 'static {
    fn draw(
        &mut self,
        visit: &Visit,
        memo: &mut Memo,
    ) -> impl Future<Output = Result<Markup, Problem>> + Send;

    /// As [`Self::changed`], but after a [`FRAME`] at the earliest.
    fn next_frame(&mut self) -> impl Future<Output = ()> + Send {
        async {
            tokio::join!(self.changed(), sleep(FRAME));
        }
    }

    /// Returns when there may be something new to draw.
    fn changed(&mut self) -> impl Future<Output = ()> + Send {
        std::future::pending()
    }
}

/// What the browser already has.
#[derive(Default)]
pub struct Memo {
    last: HashMap<String, u64>,
    this: HashMap<String, u64>,
}

impl Memo {
    /// Draws a part only when `version` has changed. Parts do not nest.
    pub fn part(
        &mut self,
        id: String,
        version: impl Hash,
        draw: impl FnOnce() -> Markup,
    ) -> Markup {
        let version = fingerprint(version);
        let kept = self.last.get(&id) == Some(&version);
        let part = html! { div id=(id) data-kept[kept] { @if !kept { (draw()) } } };
        self.this.insert(id, version);
        part
    }
}

pub fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Visit {
    /// The page, or its stream.
    pub async fn live(self, section: Section, title: &str, mut page: impl Live) -> Answer {
        if !self.accepts("text/event-stream") {
            let content = page.draw(&self, &mut Memo::default()).await?;
            return self.page(section, title, html! { .live data-live="" { (content) } });
        }
        let closing = self.console.api.closing.clone().cancelled_owned();
        let by_cookie = sign_in::has_cookie(&self.console, &self.headers).await?;
        let feed = Feed {
            visit: self,
            page,
            memo: Memo::default(),
            sent: None,
            by_cookie,
        };
        let events = stream::unfold(feed, |mut feed| async {
            Some((Ok::<_, Infallible>(feed.next().await?), feed))
        });
        Ok(Sse::new(events.take_until(closing))
            .keep_alive(KeepAlive::default())
            .into_response())
    }
}

struct Feed<P> {
    visit: Visit,
    page: P,
    memo: Memo,
    sent: Option<u64>,
    by_cookie: bool,
}

impl<P: Live> Feed<P> {
    async fn next(&mut self) -> Option<Event> {
        loop {
            if self.sent.is_some() {
                let posted = self.visit.console.posted.notified();
                tokio::select! {
                    () = self.page.next_frame() => {}
                    _ = async { tokio::join!(posted, sleep(FRAME)) } => {}
                    () = sleep(TICK) => {}
                }
            }
            if self.by_cookie
                && !sign_in::has_cookie(&self.visit.console, &self.visit.headers)
                    .await
                    .ok()?
            {
                return None;
            }
            let content = self
                .page
                .draw(&self.visit, &mut self.memo)
                .await
                .ok()?
                .into_string();
            self.memo.last = mem::take(&mut self.memo.this);
            let shows = Some(fingerprint(&content));
            if mem::replace(&mut self.sent, shows) != shows {
                return Event::default().json_data(content).ok();
            }
        }
    }
}
