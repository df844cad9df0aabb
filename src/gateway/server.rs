//! The HTTP port. A client that says or reads nothing cannot keep a connection.

use std::{io::ErrorKind, net::SocketAddr, time::Duration};

use anyhow::{Result, anyhow};
use axum::{
    BoxError, Extension, Router,
    body::{Body, HttpBody},
    extract::{ConnectInfo, Request},
    middleware::map_request,
    serve::Listener,
};
use futures_util::{StreamExt, stream};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    time::timeout,
};
use tokio_io_timeout::TimeoutStream;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tower_layer::Layer;

/// Past the usual 128, a burst of clients would each wait a second for the system to connect again.
const WAITING_CONNECTIONS: u32 = 4096;
/// For a request's head to arrive, also after an earlier request, for each piece of its body, and for a
/// client to read on.
const PATIENCE: Duration = Duration::from_secs(20);
/// For a request's head, and for what a client has not yet read.
const BUFFER_BYTES: usize = 64 << 10;

/// An error says what to do about it.
pub fn bind(address: SocketAddr) -> Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() {
            TcpSocket::new_v4()
        } else {
            TcpSocket::new_v6()
        }?;
        // On Windows the flag would let two programs share the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(WAITING_CONNECTIONS)
    };
    listen().map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!(
                "{address} is already in use; stop what listens there, or set another `listen` under [http]"
            )
        }
        _ => anyhow!("cannot listen on {address} ({error}); set another `listen` under [http]"),
    })
}

/// Returns once `closing` is cancelled and every request under way has been answered.
pub async fn serve(mut listener: TcpListener, router: Router, closing: CancellationToken) {
    let router = router.layer(map_request(limit_pauses_in_body));
    let connections = TaskTracker::new();
    // axum's `accept` waits out a lack of open files.
    while let Some((socket, peer)) = closing
        .run_until_cancelled(Listener::accept(&mut listener))
        .await
    {
        connections.spawn(converse(socket, peer, router.clone(), closing.clone()));
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

/// A connection that fails concerns only its client, so no error is kept.
async fn converse(socket: TcpStream, peer: SocketAddr, router: Router, closing: CancellationToken) {
    // Streamed text comes in small pieces, which must not wait for one another.
    drop(socket.set_nodelay(true));
    let mut socket = TimeoutStream::new(socket);
    socket.set_write_timeout(Some(PATIENCE));
    let service = TowerToHyperService::new(Extension(ConnectInfo(peer)).layer(router));
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(PATIENCE)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(Box::pin(socket)), service);
    let mut connection = std::pin::pin!(connection);
    if closing
        .run_until_cancelled(connection.as_mut())
        .await
        .is_none()
    {
        connection.as_mut().graceful_shutdown();
        drop(connection.await);
    }
}

async fn limit_pauses_in_body(request: Request) -> Request {
    if request.body().is_end_stream() {
        return request;
    }
    request.map(|body| {
        let pieces = stream::try_unfold(body.into_data_stream(), async |mut pieces| {
            let piece = timeout(PATIENCE, pieces.next()).await?.transpose()?;
            Ok::<_, BoxError>(piece.map(|piece| (piece, pieces)))
        });
        Body::from_stream(pieces)
    })
}

#[cfg(test)]
#[tokio::test(start_paused = true)]
async fn a_connection_that_falls_silent_is_closed() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    let listener = bind(([127, 0, 0, 1], 0).into()).unwrap();
    let router = Router::new()
        .fallback(async |body: String| body)
        .layer(map_request(limit_pauses_in_body));
    for sent in [
        "",
        "POST / HT",
        "POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\n1",
    ] {
        let address = listener.local_addr().unwrap();
        let mut client = TcpStream::connect(address).await.unwrap();
        client.write_all(sent.as_bytes()).await.unwrap();
        let (socket, peer) = listener.accept().await.unwrap();
        let conversation = converse(socket, peer, router.clone(), CancellationToken::new());
        timeout(Duration::from_secs(30), conversation)
            .await
            .unwrap();
        client.read_to_end(&mut Vec::new()).await.unwrap();
    }
}
