//! Puts the proxy's addresses in place of the brokers', so that a client never finds a way around it.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use kafka_protocol::messages::{
    ApiKey, DescribeClusterResponse, FindCoordinatorResponse, MetadataResponse, ResponseHeader,
};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, StrBytes};

use super::request::Head;
use super::{HOST, Shared};

/// The reply as `client` gets it.
pub(super) fn rewrite(proxy: &Arc<Shared>, client: &str, head: Head, reply: Bytes) -> io::Result<Bytes> {
    let divert = |host: &mut StrBytes, port: &mut i32| {
        if *port > 0 {
            *port = proxy.port(client, &format!("{}:{port}", host.as_str()))?.into();
            *host = HOST.to_string().into();
        }
        Ok(())
    };
    match head.api {
        Some(ApiKey::Metadata) => edit(reply, head.version, |reply: &mut MetadataResponse| {
            let named = reply.topics.iter().filter(|topic| !topic.topic_id.is_nil());
            let named = named.filter_map(|topic| Some((topic.topic_id, topic.name.as_ref()?.to_string())));
            proxy.topic_names.lock().unwrap().extend(named);
            reply.brokers.iter_mut().try_for_each(|broker| divert(&mut broker.host, &mut broker.port))
        }),
        Some(ApiKey::FindCoordinator) => edit(reply, head.version, |reply: &mut FindCoordinatorResponse| {
            divert(&mut reply.host, &mut reply.port)?;
            reply.coordinators.iter_mut().try_for_each(|broker| divert(&mut broker.host, &mut broker.port))
        }),
        Some(ApiKey::DescribeCluster) => edit(reply, head.version, |reply: &mut DescribeClusterResponse| {
            reply.brokers.iter_mut().try_for_each(|broker| divert(&mut broker.host, &mut broker.port))
        }),
        _ => Ok(reply),
    }
}

fn edit<R: Decodable + Encodable + HeaderVersion>(
    mut frame: Bytes,
    version: i16,
    change: impl FnOnce(&mut R) -> io::Result<()>,
) -> io::Result<Bytes> {
    let whole = frame.clone();
    ResponseHeader::decode(&mut frame, R::header_version(version)).map_err(io::Error::other)?;
    let mut edited = whole[..whole.len() - frame.len()].to_vec();
    let mut reply = R::decode(&mut frame, version).map_err(io::Error::other)?;
    change(&mut reply)?;
    reply.encode(&mut edited, version).map_err(io::Error::other)?;
    Ok(edited.into())
}
