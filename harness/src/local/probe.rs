//! Blocking questions to the loopback interface, for use before any runtime exists.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::messages::{ApiKey, MetadataRequest, MetadataResponse, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable};

/// A free port below the range that the kernel gives to outgoing connections, so that none of those takes it
/// while its broker starts or is down.
pub(super) fn free_port() -> io::Result<u16> {
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let mut given = GIVEN.lock().unwrap_or_else(PoisonError::into_inner);
    std::iter::repeat_with(|| fastrand::u16(12_000..32_000))
        .take(1000)
        .find(|&port| given.insert(port) && TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        .ok_or_else(|| io::Error::other("no free port on 127.0.0.1 for a broker"))
}

/// The brokers that the one on `port` knows.
pub(super) fn broker_ids(port: u16) -> io::Result<Vec<i32>> {
    const VERSION: i16 = 4;
    let mut request = Vec::new();
    RequestHeader::default()
        .with_request_api_key(ApiKey::Metadata as i16)
        .with_request_api_version(VERSION)
        .encode(&mut request, 1)
        .and_then(|()| MetadataRequest::default().with_topics(Some(Vec::new())).encode(&mut request, VERSION))
        .map_err(io::Error::other)?;

    let mut socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    socket.set_read_timeout(Some(Duration::from_secs(5)))?;
    socket.write_all(&[&(request.len() as u32).to_be_bytes(), &request[..]].concat())?;
    let mut length = [0; 4];
    socket.read_exact(&mut length)?;
    let mut reply = Vec::new();
    socket.take(u32::from_be_bytes(length).into()).read_to_end(&mut reply)?;

    let mut reply = Bytes::from(reply);
    let metadata = ResponseHeader::decode(&mut reply, 0)
        .and_then(|_| MetadataResponse::decode(&mut reply, VERSION))
        .map_err(io::Error::other)?;
    Ok(metadata.brokers.iter().map(|broker| broker.node_id.0).collect())
}
