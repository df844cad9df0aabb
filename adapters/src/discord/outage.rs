//! Why the bot is not connected, in words for the operator, and when to try again.

use std::time::Duration;

use serde::Deserialize;

use super::{
    connection::End,
    rest::{Rest, token_finding},
    route::Route,
};
use crate::Finding;

/// Logins that are left to other programs with the same token.
const RESERVE: u64 = 100;
/// After a refusal that only the bot's owner can mend.
const AFTER_REFUSAL: Duration = Duration::from_mins(15);
const DISALLOWED_INTENTS: u16 = 4014;

pub struct Outage {
    pub finding: Finding,
    /// The least time until the next try.
    pub wait: Duration,
}

impl Outage {
    pub fn after(end: End) -> Self {
        let wait = match end {
            End::Interrupted(_) | End::SessionLost => Duration::ZERO,
            End::WrongToken | End::IntentRefused | End::LoginRefused(_) => AFTER_REFUSAL,
        };
        let finding = match end {
            End::Interrupted(reason) => Finding::new(
                format!("Discord's websocket cannot be reached: {reason}"),
                "check the network and `proxy`, which must let *.discord.gg through",
            ),
            End::SessionLost => Finding::new(
                "the session with Discord ended",
                "if it does not come back, check the network",
            ),
            End::WrongToken => token_finding(),
            End::IntentRefused => login_refused(DISALLOWED_INTENTS),
            End::LoginRefused(code) => login_refused(code),
        };
        Self { finding, wait }
    }
}

/// The address to log in at, unless too few of the day's logins are left.
pub async fn gateway_url(rest: &Rest) -> Result<String, Outage> {
    #[derive(Deserialize)]
    struct Gateway {
        url: String,
        session_start_limit: Allowance,
    }
    #[derive(Deserialize)]
    struct Allowance {
        remaining: u64,
        reset_after: u64,
    }
    let gateway: Gateway = rest.get(Route::GatewayBot).await.map_err(|failure| {
        let otherwise = Duration::from_secs(if failure.status == 401 { 60 } else { 0 });
        Outage {
            finding: failure.finding(),
            wait: failure.wait.unwrap_or(otherwise),
        }
    })?;
    let allowance = gateway.session_start_limit;
    if allowance.remaining < RESERVE {
        let finding = Finding::new(
            format!(
                "only {} of today's Discord logins are left, and using them up resets the token",
                allowance.remaining
            ),
            "stop whatever else logs in with this token; the gateway connects when the allowance is renewed",
        );
        let wait = Duration::from_millis(allowance.reset_after).min(Duration::from_hours(1));
        return Err(Outage { finding, wait });
    }
    Ok(gateway.url)
}

fn login_refused(code: u16) -> Finding {
    Finding::new(
        format!("Discord refuses the login with close code {code}"),
        "look the code up in Discord's documentation; 4011 means that the bot is in too many servers for one connection",
    )
}
