use axum::{
    Router,
    body::Body,
    extract::RawQuery,
    http::StatusCode,
    response::{Html, Redirect},
    routing::get,
};

use super::{address::Allowed, *};
use crate::tools::tests::{assert_has, serve, strings};

fn admits(allow_hosts: &[&str], host: &str, address: &str) -> bool {
    Allowed::parse(&strings(allow_hosts))
        .unwrap()
        .admits(host, address.parse().unwrap())
}

#[test]
fn only_public_addresses_are_admitted() {
    let public = "1.1.1.1 100.63.0.1 100.128.0.1 172.32.0.1 198.20.0.1 223.5.5.5 2606:4700::1 2001:4860::1 \
        ::ffff:1.1.1.1 64:ff9b::1.1.1.1 2002:101:101::1";
    let private = "0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 127.9.9.9 169.254.0.9 172.16.0.1 192.0.0.8 \
        192.0.2.1 192.168.1.1 198.18.0.1 198.19.255.255 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255 \
        :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: \
        2001::1 2001:db8::1 3fff::1 fc00::1 fd12::1 fe80::1 fec0::1 ff02::1";
    for (addresses, expected) in [(public, true), (private, false)] {
        for address in addresses.split_whitespace() {
            assert_eq!(admits(&[], "any.test", address), expected, "{address}");
        }
    }
}

#[test]
fn allow_hosts_admits_names_addresses_and_ranges() {
    for (entry, host, address, expected) in [
        (" Wiki.LAN ", "wiki.lan.", "10.0.0.1", true),
        ("wiki.lan", "other.wiki.lan", "10.0.0.1", false),
        ("内网.test", "xn--v6q792i.test", "10.0.0.1", true),
        ("10.0.0.1", "any.test", "::ffff:10.0.0.1", true),
        ("10.0.0.1", "any.test", "10.0.0.2", false),
        ("198.18.0.0/15", "any.test", "198.19.3.4", true),
        ("[::1]", "[::1]", "::1", true),
        ("fd00::/8", "any.test", "fd12::1", true),
    ] {
        assert_eq!(
            admits(&[entry], host, address),
            expected,
            "{entry} {host} {address}"
        );
    }
    for entry in [
        "",
        "*.lan",
        "http://wiki.lan",
        "wiki.lan:80",
        "10.0.0.0/33",
        "10.0.0",
        "a b",
    ] {
        let error = WebFetch::new(&strings(&[entry])).err().expect(entry);
        assert_has(&error.to_string(), &format!("`{entry}`"));
    }
}

#[test]
fn a_body_becomes_text_in_its_declared_charset() {
    let gbk = |text| encoding_rs::GBK.encode(text).0.into_owned();
    let equiv = r#"<META http-equiv="Content-Type" content="text/html; charset=GB2312">中文"#;
    for (content_type, body, expected) in [
        (
            "text/html",
            "<style>p{}</style><script>x()</script><p>a &amp; b</p>".into(),
            Ok("a & b"),
        ),
        (
            "text/html; charset=gbk",
            gbk("<meta charset=utf-8>中文"),
            Ok("中文"),
        ),
        ("text/html", gbk("<meta charset='gbk'>中文"), Ok("中文")),
        ("text/html", gbk(equiv), Ok("中文")),
        (
            "text/html",
            "<script charset=gbk></script>中文".into(),
            Ok("中文"),
        ),
        (
            "text/html",
            "<table><tr><td colspan=999999999>a<td>b</table>".into(),
            Ok("a\nb"),
        ),
        (
            "text/html",
            ("<span>".repeat(500) + "deep").into(),
            Ok("deep"),
        ),
        ("text/html", "<span>".repeat(50_000).into(), Err("nested")),
        ("text/plain; charset=\"gbk\"", gbk("<b>中文"), Ok("<b>中文")),
        (
            "application/json",
            "\u{feff}[\"中\"]".into(),
            Ok("[\"中\"]"),
        ),
        ("application/pdf", "%PDF".into(), Err("not text")),
        ("application/octet-stream", vec![1, 0, 2], Err("not text")),
    ] {
        match (
            page::to_text(content_type, &body, Instant::now() + TIME_LIMIT),
            expected,
        ) {
            (Err(error), Err(expected)) => assert_has(&error, expected),
            (text, _) => assert_eq!(
                text.as_deref().map(str::trim).ok(),
                expected.ok(),
                "{text:?}"
            ),
        }
    }
}

#[tokio::test]
async fn every_hop_is_checked_and_the_download_is_capped() {
    let endless =
        || futures_util::stream::repeat_with(|| Ok::<_, std::io::Error>("x".repeat(9999)));
    let site = Router::new()
        .route("/page", get(Html("<h1>Title</h1><a href='/next'>more</a>")))
        .route("/to", get(async |RawQuery(to)| Redirect::to(&to.unwrap())))
        .route("/loop", get(Redirect::to("/loop")))
        .route("/gone", get((StatusCode::GONE, "moved away")))
        .route("/endless", get(async move || Body::from_stream(endless())));
    let by_address = serve(site).await;
    let by_name = by_address.replace("127.0.0.1", "localhost");
    for (allowed, url, expected) in [
        (
            "127.0.0.0/8",
            format!("{by_address}/page"),
            "# Title\n\n[more][1]\n\n[1]: /next",
        ),
        (
            "localhost",
            format!("{by_name}/to?/page"),
            &format!("URL: {by_name}/page\n"),
        ),
        (
            "localhost",
            format!("{by_name}/to?{by_address}/page"),
            "127.0.0.1 is not a public address",
        ),
        (
            "localhost",
            format!("{by_name}/to?ftp://localhost/"),
            "only http and https",
        ),
        ("localhost", format!("{by_name}/loop"), "more than 10 times"),
        ("localhost", format!("{by_name}/gone"), "HTTP 410 Gone"),
        ("localhost", format!("{by_name}/endless"), "cut at 2 MiB"),
        ("localhost", "page".into(), "full http(s) address"),
        (
            "wiki.lan",
            format!("{by_name}/page"),
            "localhost is not a public address",
        ),
        (
            "wiki.lan",
            by_address.replace("127.0.0.1", "0x7f.1"),
            "not a public address",
        ),
    ] {
        let (Ok(text) | Err(text)) = WebFetch::new(&strings(&[allowed]))
            .unwrap()
            .fetch(&url)
            .await;
        assert_has(&text, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_silent_server_times_out() {
    let origin = serve(Router::new().fallback(std::future::pending::<()>)).await;
    assert_has(
        &WebFetch::new(&strings(&["127.0.0.1"]))
            .unwrap()
            .fetch(&origin)
            .await
            .unwrap_err(),
        "timed out",
    );
}

#[test]
fn a_proxy_is_asked_only_for_what_looks_public() {
    let at = |address: &str| vec![std::net::SocketAddr::new(address.parse().unwrap(), 0)];
    for (host, addresses, expected) in [
        ("example.com", None, true),
        ("example.com", Some(at("93.184.215.14")), true),
        (
            "example.com",
            Some([at("93.184.215.14"), at("10.0.0.1")].concat()),
            false,
        ),
        ("127.0.0.1", Some(at("127.0.0.1")), false),
        ("wiki", None, false),
        ("db.internal.", None, false),
    ] {
        assert_eq!(
            super::address::is_for_a_proxy(host, addresses.as_deref()),
            expected,
            "{host}"
        );
    }
}

#[test]
fn an_article_comes_without_what_stands_around_it() {
    let menu: String = (0..200)
        .map(|n| format!("<li><a href='/{n}'>MENU {n}</a></li>"))
        .collect();
    let paragraphs =
        "<p>BODY: the tide comes in twice a day, and the boats wait for it.</p>".repeat(40);
    let text_of = |content: &str| {
        let html = format!(
            "<title>Tides</title><nav><ul>{menu}</ul></nav>{content}<footer>FOOTER</footer>"
        );
        let deadline = std::time::Instant::now() + std::time::Duration::from_secs(60);
        super::page::to_text("text/html", html.as_bytes(), deadline).unwrap()
    };
    let article = text_of(&format!("<article>{paragraphs}</article>"));
    assert!(
        article.starts_with("Tides") && article.matches("BODY").count() == 40,
        "{article}"
    );
    assert!(
        !article.contains("MENU") && !article.contains("FOOTER"),
        "{article}"
    );
    assert!(text_of("<p>An index.</p>").contains("MENU 199"));
}
