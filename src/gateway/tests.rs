//! Who gets in, over real HTTP. What the pages do is tested in a browser.

use std::{net::SocketAddr, sync::Arc};

use reqwest::{Method, Response, StatusCode, header};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::router::router;
use crate::{
    api::App,
    chat::{Chat, Local},
    console::Console,
    secret::Secret,
    service::tests::wire,
    store::Store,
};

const HOST: &str = "gateway.test:8000";
const OWN: (&str, &str) = ("origin", "http://gateway.test:8000");

struct Site {
    console: Arc<Console>,
    address: SocketAddr,
}

fn store() -> (tempfile::TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    (folder, store)
}

impl Site {
    async fn start(store: &Store, token: &str) -> Self {
        let (services, _news) = wire(store);
        let app = App {
            services: services.clone(),
            chat: Chat::new(services.clone(), store.clone(), Vec::new()),
            token: Secret::new(token),
            closing: CancellationToken::new(),
            traces: Default::default(),
        };
        let local = |name| Local::new(name, name, store.clone(), services.sessions.clone());
        let console = Console::new(app, local("web"), local("terminal"));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(axum::serve(listener, router(&console)).into_future());
        Self { console, address }
    }

    /// With a form, a POST.
    async fn ask(
        &self,
        path: &str,
        headers: &[(&str, &str)],
        form: Option<&[(&str, &str)]>,
    ) -> Response {
        let client = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .unwrap();
        let method = if form.is_some() {
            Method::POST
        } else {
            Method::GET
        };
        let mut request = client
            .request(method, format!("http://{}{path}", self.address))
            .header("host", HOST);
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        request.form(form.unwrap_or_default()).send().await.unwrap()
    }

    async fn cookie(&self) -> String {
        let response = self.ask(&self.console.sign_in_path(), &[], None).await;
        response.headers()[header::SET_COOKIE]
            .to_str()
            .unwrap()
            .split(';')
            .next()
            .unwrap()
            .into()
    }

    async fn admits(&self, cookie: &str) -> bool {
        let page = self
            .ask("/teams", &[("cookie", cookie)], None)
            .await
            .status();
        assert_eq!(
            self.ask("/api/runs", &[("cookie", cookie)], None)
                .await
                .status(),
            page
        );
        page == StatusCode::OK
    }
}

#[tokio::test]
async fn the_link_signs_in_one_browser() {
    let (_folder, store) = store();
    let site = Site::start(&store, "the-token").await;
    let link = site.console.sign_in_path();
    for wrong in ["/sign-in", "/sign-in?code=", "/sign-in?code=the-token"] {
        assert_eq!(
            site.ask(wrong, &[], None).await.status(),
            StatusCode::UNAUTHORIZED
        );
    }
    let first = site.ask(&link, &[], None).await;
    let cookie = first.headers()[header::SET_COOKIE].to_str().unwrap();
    assert!(
        cookie.ends_with("; HttpOnly; SameSite=Lax") && !cookie.contains("the-token"),
        "{cookie}"
    );
    let second = site.ask(&link, &[], None).await;
    assert!(
        second.status() == StatusCode::UNAUTHORIZED
            && !second.headers().contains_key(header::SET_COOKIE)
    );
}

#[tokio::test]
async fn the_token_signs_in_and_leads_only_to_our_pages() {
    let (_folder, store) = store();
    let site = Site::start(&store, "the-token").await;
    for (token, next, expected) in [
        (" the-token\n", "/runs/r1", Some("/runs/r1")),
        ("the-token", "//elsewhere.test", Some("/")),
        ("the-token", "/\\elsewhere", Some("/")),
        ("the-toke", "/", None),
        ("", "/", None),
    ] {
        let response = site
            .ask(
                "/sign-in",
                &[OWN],
                Some(&[("token", token), ("next", next)]),
            )
            .await;
        assert_eq!(
            response
                .headers()
                .get(header::LOCATION)
                .map(|it| it.to_str().unwrap()),
            expected
        );
        assert_eq!(
            response.headers().contains_key(header::SET_COOKIE),
            expected.is_some()
        );
    }
}

#[tokio::test]
async fn a_cookie_outlives_a_restart_but_not_a_new_token_or_signing_out() {
    let (_folder, store) = store();
    let site = Site::start(&store, "the-token").await;
    let (cookie, other) = (site.cookie().await, site.cookie().await);
    assert!(!site.admits("teamgate_8000=the-token").await);
    assert!(Site::start(&store, "the-token").await.admits(&cookie).await);
    assert!(
        !Site::start(&store, "a-new-token")
            .await
            .admits(&cookie)
            .await
    );
    site.ask("/sign-out", &[("cookie", &cookie), OWN], Some(&[]))
        .await;
    assert_eq!(
        (site.admits(&cookie).await, site.admits(&other).await),
        (false, true)
    );
}

#[tokio::test]
async fn a_change_needs_a_same_origin_request() {
    let (_folder, store) = store();
    let site = Site::start(&store, "the-token").await;
    let cookie = site.cookie().await;
    for (header, is_ours) in [
        (OWN, true),
        (("sec-fetch-site", "same-origin"), true),
        (("sec-fetch-site", "same-site"), false),
        (("origin", "http://gateway.test:9000"), false),
        (("origin", "null"), false),
        (("accept", "*/*"), false),
    ] {
        let status = async |path| {
            site.ask(path, &[("cookie", &cookie), header], Some(&[]))
                .await
                .status()
                .as_u16()
        };
        let expected = if is_ours { (204, 404) } else { (403, 401) };
        assert_eq!(
            (status("/chat").await, status("/api/runs/r9/stop").await),
            expected,
            "{header:?}"
        );
    }
}

#[tokio::test]
async fn only_static_files_are_open_and_all_carries_the_policy() {
    let (_folder, store) = store();
    let site = Site::start(&store, "the-token").await;
    for path in [
        "/",
        "/teams/export",
        "/teams/new",
        "/runs/r1",
        "/channels",
        "/usage",
        "/assets/main.js",
    ] {
        let response = site.ask(path, &[], None).await;
        assert_eq!(
            response.status().is_success(),
            path.starts_with("/assets/"),
            "{path}"
        );
        assert_eq!(
            response.headers()[header::CONTENT_SECURITY_POLICY],
            crate::console::POLICY
        );
    }
}

#[tokio::test]
async fn health_is_degraded_once_the_stores_writer_has_died() {
    let (_folder, store) = store();
    let site = Site::start(&store, "the-token").await;
    let health = async || {
        let response = site.ask("/api/health", &[], None).await;
        response.json::<serde_json::Value>().await.unwrap()
    };
    assert_eq!(health().await["status"], "ok");

    let kill = store.update_admissions(
        "bot",
        |_| -> bool { panic!("the test kills the writer") },
        None,
    );
    kill.await.unwrap_err();
    // This fails only once the thread has let go of its queue.
    store.sign_out(String::new()).await.unwrap_err();
    let health = health().await;
    assert_eq!(health["status"], "degraded");
    assert!(
        health["reason"]
            .as_str()
            .unwrap()
            .contains("writer has stopped")
    );
    assert!(store.needs_restart().await);
}
