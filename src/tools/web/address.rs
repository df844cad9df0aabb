//! Which addresses `web_fetch` may connect to. No I/O.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use anyhow::bail;
use ipnet::IpNet;
use url::Host;

/// `[tools] allow_hosts`.
#[derive(Default)]
pub struct Allowed {
    names: Vec<String>,
    ranges: Vec<IpNet>,
}

impl Allowed {
    pub fn parse(entries: &[String]) -> anyhow::Result<Self> {
        let mut allowed = Self::default();
        for entry in entries.iter().map(|entry| entry.trim()) {
            let address = entry.trim_matches(['[', ']']).parse::<IpAddr>();
            if let Ok(range) = address.map(IpNet::from).or_else(|_| entry.parse()) {
                allowed.ranges.push(range);
            } else if let Ok(Host::Domain(name)) = Host::parse(entry)
                && name
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
            {
                allowed.names.push(name.trim_end_matches('.').into());
            } else {
                bail!(
                    "[tools] allow_hosts: `{entry}` is not a host name, an address or a range. \
                     Write it like wiki.lan, 10.0.0.5 or 198.18.0.0/15, without a scheme, port or wildcard."
                );
            }
        }
        Ok(allowed)
    }

    /// `host` is as `Url` spells it, and `address` is one that it resolved to.
    pub fn admits(&self, host: &str, address: IpAddr) -> bool {
        let destination = destination(address);
        is_public(destination)
            || self
                .names
                .iter()
                .any(|name| name == host.trim_end_matches('.'))
            || self
                .ranges
                .iter()
                .any(|range| range.contains(&address) || range.contains(&destination))
    }
}

/// Whether a proxy may be asked for this host: all its addresses are public, or it has none here
/// and its name is not a local one. The proxy looks the name up again.
pub fn is_for_a_proxy(host: &str, addresses: Option<&[SocketAddr]>) -> bool {
    const LOCAL_ENDINGS: [&str; 8] = [
        "localhost",
        "local",
        "localdomain",
        "internal",
        "lan",
        "home",
        "corp",
        "arpa",
    ];
    if let Some(addresses) = addresses {
        return addresses
            .iter()
            .all(|address| is_public(destination(address.ip())));
    }
    let ending = host.trim_end_matches('.').rsplit_once('.');
    ending.is_some_and(|(_, ending)| !LOCAL_ENDINGS.contains(&ending))
}

/// Where packets end up: IPv4-mapped, NAT64 and 6to4 addresses each wrap an IPv4 one.
fn destination(address: IpAddr) -> IpAddr {
    let IpAddr::V6(v6) = address else {
        return address;
    };
    match v6.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into(),
        _ => address,
    }
}

/// `IpAddr::is_global` is not stable yet.
fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(v4) => {
            let special = matches!(
                v4.octets(),
                [0, ..] // this network
                | [100, 64..=127, ..] // carrier-grade NAT
                | [192, 0, 0, _] // protocol assignments
                | [192, 88, 99, _] // 6to4 relays
                | [198, 18 | 19, ..] // benchmarking, and fake-IP proxies
                | [224..=255, ..] // multicast and reserved
            );
            !(special
                || v4.is_private()
                || v4.is_loopback()
                || v4.is_link_local()
                || v4.is_documentation())
        }
        IpAddr::V6(v6) => match v6.segments() {
            // Protocol assignments, Teredo among them, and documentation.
            [0x2001, 0..0x200 | 0xdb8, ..] | [0x3fff, 0..0x1000, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}
