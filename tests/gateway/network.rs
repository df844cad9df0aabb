//! The gateway behind a proxy, and before servers whose certificates a private authority signed.

use std::{
    fs,
    sync::{Arc, Mutex},
};

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use rustls::{ServerConfig, pki_types::PrivateKeyDer};
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;

use crate::rig::{
    Platform,
    discord::Discord,
    eventually,
    gateway::Gateway,
    services::{SCRIPTS, Service},
};

/// A loopback port that is served until this is dropped.
struct Port {
    address: String,
    _task: AbortOnDropHandle<()>,
}

async fn listen<F>(serve: impl Fn(TcpStream) -> F + Send + 'static) -> Port
where
    F: Future<Output = std::io::Result<()>> + Send + 'static,
{
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let task = tokio::spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((socket, _)) = listener.accept().await {
            connections.spawn(serve(socket));
        }
    });
    Port {
        address,
        _task: AbortOnDropHandle::new(task),
    }
}

/// Serves the stand-in at `url` over TLS as `name`. Also gives the new authority's PEM.
async fn behind_tls(url: &str, name: &str) -> (Port, String) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority
        .distinguished_name
        .push(DnType::CommonName, "Test authority");
    let authority_key = KeyPair::generate().unwrap();
    let pem = authority.self_signed(&authority_key).unwrap().pem();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new([name.to_owned()])
        .unwrap()
        .signed_by(&key, &Issuer::new(authority, authority_key))
        .unwrap();
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    #[expect(deprecated, reason = "it takes the one provider that is built")]
    let config = ServerConfig::builder()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.der().clone()], key)
        .unwrap();
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let backend = url.split('/').nth(2).unwrap().to_owned();
    let port = listen(move |socket| {
        let handshake = acceptor.accept(socket);
        let backend = TcpStream::connect(backend.clone());
        async move {
            copy_bidirectional(&mut handshake.await?, &mut backend.await?).await?;
            Ok(())
        }
    });
    (port.await, pem)
}

/// A proxy that notes each request line, and tunnels to `target` whatever host was asked for.
async fn proxy(target: &Port, asked: Arc<Mutex<Vec<String>>>) -> Port {
    let target = target.address.clone();
    listen(move |socket| {
        let target = TcpStream::connect(target.clone());
        let asked = asked.clone();
        async move {
            let mut socket = BufReader::new(socket);
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") && socket.read_line(&mut head).await? > 0 {}
            asked
                .lock()
                .unwrap()
                .extend(head.lines().next().map(String::from));
            socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            copy_bidirectional(&mut socket, &mut target.await?).await?;
            Ok(())
        }
    })
    .await
}

#[tokio::test]
async fn discords_websocket_goes_through_the_proxy() {
    for from_environment in [false, true] {
        let discord = Discord::start().await;
        let (port, pem) = behind_tls(discord.url(), "*.discord.test").await;
        let asked = Arc::<Mutex<Vec<String>>>::default();
        let proxy = proxy(&port, asked.clone()).await;
        discord.account().url = "https://gateway.discord.test".into();

        let mut gateway = Gateway::dry();
        fs::write(gateway.path("authority.pem"), pem).unwrap();
        gateway.env = vec![("SSL_CERT_FILE", "authority.pem".into())];
        gateway.config["channels"]["discord"] = json!({
            "token": Discord::TOKEN, "api_base": "https://api.discord.test", "owners": ["11"],
        });
        let proxy_url = format!("http://{}", proxy.address);
        if from_environment {
            gateway.env.push(("HTTPS_PROXY", proxy_url));
        } else {
            gateway.config["channels"]["discord"]["proxy"] = json!(proxy_url);
        }
        gateway.start().await;
        eventually("the login", || discord.is_connected().then_some(())).await;
        discord.drop_socket();
        discord.say("/help");
        eventually("the reply", || discord.shown().pop()).await;

        let asked = asked.lock().unwrap();
        let is_websocket = |line: &&String| line.starts_with("CONNECT gateway.discord.test:443");
        assert_eq!(asked.iter().filter(is_websocket).count(), 2, "{asked:?}");
        assert_eq!(discord.account().logins.len(), 1);
    }
}

/// The stand-in's name resolves nowhere, so whatever arrives has come through the proxy.
#[tokio::test]
async fn the_other_platforms_calls_and_websockets_go_through_the_proxy() {
    for script in SCRIPTS {
        let service = Service::start(script).await;
        let (port, pem) = behind_tls(&service.address, "platform.test").await;
        let proxy = proxy(&port, Arc::default()).await;
        service.stage().url = "https://platform.test".into();

        let mut gateway = Gateway::dry();
        fs::write(gateway.path("authority.pem"), pem).unwrap();
        gateway.env = vec![("SSL_CERT_FILE", "authority.pem".into())];
        let mut table = service.settings();
        table["api_base"] = json!(format!("{}s://platform.test", script.scheme));
        table["proxy"] = json!(format!("http://{}", proxy.address));
        gateway.config["channels"]["work"] = table;
        gateway.start().await;
        service.connects(0).await;
        service.write(service.in_group("/id"));
        service.sees("Your id").await;
    }
}
