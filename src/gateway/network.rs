//! Makes a channel's adapter, and hands it the gateway's HTTP client and back-off.

use std::{sync::Arc, time::Duration};

use teamgate_adapters::{Channel, Finding, Network, Settings};

use crate::{
    config,
    net::{self, Backoff},
    secret::Secret,
};

/// It makes no request yet.
pub fn connect(channel: &config::Channel) -> Result<Arc<dyn Channel>, Finding> {
    let credentials = channel.credentials.iter();
    let credentials = credentials.map(|(&key, value)| (key, value.expose().into()));
    let settings = Settings {
        credentials: credentials.collect(),
        api_base: channel.api_base.clone(),
        network: Arc::new(ChannelNetwork {
            proxy: channel.proxy.clone(),
        }),
    };
    (channel.kind.connect)(settings)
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
