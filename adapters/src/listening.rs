//! What listeners share: the loop that connects again, and the hand-over that outlasts the store's outages.

use std::time::Duration;

use reqwest::Url;
use tokio::time::{Instant, sleep};
use tracing::{debug, warn};

use crate::{
    Acceptance, Finding, Host, Incoming, Network, SendError, Status, websocket::SocketError,
};

/// No attempt to connect takes this long, so a session that has lasted so long was sound.
const SOUND_AFTER: Duration = Duration::from_secs(90);
/// After a refusal that only the operator can mend.
const AFTER_REFUSAL: Duration = Duration::from_secs(60);
const STORE_RETRY: Duration = Duration::from_secs(1);

/// Why a connection has ended, or never began.
pub enum Outage {
    /// The network or the platform has failed, which may pass. It holds the cause.
    Broken(String),
    /// The platform does not let the bot in.
    Refused(Finding),
    /// The platform asks for a new connection.
    Renewed,
}

impl Outage {
    /// For the failure of a request that tries `credentials`.
    pub fn of_sign_in(error: SendError, credentials: &str, fix: &str) -> Self {
        match error {
            SendError::Unauthorized(reason) | SendError::Refused(reason) => {
                let problem = format!("the platform refuses {credentials}: {reason}");
                Self::Refused(Finding::new(problem, fix))
            }
            other => Self::Broken(other.to_string()),
        }
    }

    /// In words for the operator.
    pub fn finding(self) -> Finding {
        match self {
            Self::Broken(cause) => Finding::new(
                format!("the platform cannot be reached: {cause}"),
                "check the network, `api_base` and `proxy`",
            ),
            Self::Refused(finding) => finding,
            Self::Renewed => Finding::new(
                "the platform ends each connection as soon as it is made",
                "check that the app is switched on, and that no other program uses it",
            ),
        }
    }
}

impl From<SocketError> for Outage {
    fn from(error: SocketError) -> Self {
        Self::Broken(format!("its websocket failed: {error}"))
    }
}

/// The result of a session, which ends only with an outage.
pub type Session = Result<std::convert::Infallible, Outage>;

/// Runs one session after another, for ever. The end of a sound one is routine, and is not reported.
pub async fn keep_connected<F: Future<Output = Session>>(
    network: &dyn Network,
    host: &dyn Host,
    session: impl Fn() -> F,
) {
    let mut failures = 0_u32;
    loop {
        let began_at = Instant::now();
        let Err(outage) = session().await;
        failures = failures.saturating_add(1);
        let pause = match outage {
            Outage::Refused(finding) => {
                host.report(Status::Down(finding));
                AFTER_REFUSAL
            }
            _ if began_at.elapsed() >= SOUND_AFTER => {
                debug!("the connection is made again");
                failures = 0;
                Duration::ZERO
            }
            Outage::Renewed if failures == 1 => Duration::ZERO,
            _ => {
                host.report(Status::Down(outage.finding()));
                network.pause_after(failures)
            }
        };
        sleep(pause).await;
    }
}

/// The address that a platform has named for one connection. The error does not quote it, as it holds a ticket.
pub fn socket_url(address: &str) -> Result<Url, Outage> {
    Url::parse(address).map_err(|_| Outage::Broken("it names no address to connect to".into()))
}

/// Offers the input until the store takes it, as a platform may not serve it again.
pub async fn hand_over(host: &dyn Host, incoming: Incoming) -> Acceptance {
    loop {
        match host.accept(incoming.clone()).await {
            Ok(reception) => return reception,
            Err(error) => warn!("the input {} waits: {error}", incoming.id),
        }
        sleep(STORE_RETRY).await;
    }
}
