//! Makes a channel's adapter, and hands it the gateway's HTTP client and back-off.

use std::{sync::Arc, time::Duration};

use teamgate_adapters::{Channel, Discord, Finding, Network, Settings, Telegram};

use crate::{
    config::{self, ChannelKind},
    net::{self, Backoff},
    secret::Secret,
};

/// It makes no request yet.
pub fn connect(channel: &config::Channel) -> Result<Arc<dyn Channel>, Finding> {
    let settings = Settings {
        token: channel.token.expose().into(),
        api_base: channel.api_base.clone(),
        network: Arc::new(ChannelNetwork {
            proxy: channel.proxy.clone(),
        }),
    };
    Ok(match channel.kind {
        ChannelKind::Telegram => Arc::new(Telegram::new(settings)?),
        ChannelKind::Discord => Arc::new(Discord::new(settings)?),
    })
}

/// The network as one channel sees it.
pub struct ChannelNetwork {
    pub proxy: Option<Secret>,
}

impl Network for ChannelNetwork {
    fn client_for(&self, url: &str) -> Result<reqwest::Client, Finding> {
        net::client_for(url, self.proxy.as_ref().map(Secret::expose))
            .map_err(|finding| Finding::new(finding.problem, finding.fix))?
            .build()
            .map_err(|error| Finding::new(net::root_cause(&error), "check the proxy settings"))
    }

    fn pause_after(&self, failures: u32) -> Duration {
        Backoff::CHAT.spread_after(failures)
    }
}
