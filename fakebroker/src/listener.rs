//! The ways into a cluster.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

/// A port on every broker, with its own security and its own advertised addresses.
///
/// ```
/// use fakebroker::{Cluster, Listener};
///
/// let cluster = Cluster::builder()
///     .user("app", "secret")
///     .listener(Listener::named("ADMIN"))
///     .listener(Listener::named("APPS").sasl())
///     .start()?;
/// assert_ne!(cluster.bootstrap_of("APPS")?, cluster.bootstrap());
/// # Ok::<(), fakebroker::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Listener {
    pub(crate) name: String,
    pub(crate) sasl: bool,
    #[cfg(feature = "tls")]
    pub(crate) tls: Option<crate::Tls>,
    pub(crate) ip: IpAddr,
    pub(crate) first_port: u16,
    pub(crate) advertised_host: Option<String>,
    pub(crate) first_advertised_port: Option<u16>,
}

impl Listener {
    /// A plaintext listener on free loopback ports. Its clients are `User:ANONYMOUS`.
    pub fn named(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            sasl: false,
            #[cfg(feature = "tls")]
            tls: None,
            ip: Ipv4Addr::LOCALHOST.into(),
            first_port: 0,
            advertised_host: None,
            first_advertised_port: None,
        }
    }

    /// Requires a login with PLAIN, SCRAM or OAUTHBEARER. `sasl.enabled.mechanisms` narrows the choice.
    pub fn sasl(self) -> Self {
        Self { sasl: true, ..self }
    }

    /// Serves TLS. It needs the `tls` feature.
    #[cfg(feature = "tls")]
    pub fn tls(self, tls: crate::Tls) -> Self {
        Self { tls: Some(tls), ..self }
    }

    /// Listens on this address instead of 127.0.0.1.
    pub fn bind(self, ip: IpAddr) -> Self {
        Self { ip, ..self }
    }

    /// Gives broker 1 this port, broker 2 the next, and so on.
    pub fn port(self, first_port: u16) -> Self {
        Self { first_port, ..self }
    }

    /// The host that clients are told to connect to.
    pub fn advertised_host(self, host: impl Into<String>) -> Self {
        Self { advertised_host: Some(host.into()), ..self }
    }

    /// The port that clients are told broker 1 has. Broker 2 has the next, and so on.
    pub fn advertised_port(self, first_port: u16) -> Self {
        Self { first_advertised_port: Some(first_port), ..self }
    }
}

/// One broker's port on one listener.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Endpoint {
    /// The listener's name.
    pub listener: String,
    /// The broker's id.
    pub broker: i32,
    /// Where it listens, whatever it advertises.
    pub address: SocketAddr,
}
