//! What the proxy reads of a request.

use std::io;

use bytes::{Buf, Bytes};
use kafka_protocol::messages::{ApiKey, ProduceRequest, RequestHeader};
use kafka_protocol::protocol::Decodable;

use super::Shared;
use crate::scenario::RequestKind;

/// The fixed start of every request.
#[derive(Clone, Copy)]
pub(super) struct Head {
    pub api: Option<ApiKey>,
    pub version: i16,
    pub correlation: i32,
}

impl Head {
    pub(super) fn of(mut frame: &[u8]) -> io::Result<Self> {
        let api = ApiKey::try_from(frame.try_get_i16()?).ok();
        Ok(Self { api, version: frame.try_get_i16()?, correlation: frame.try_get_i32()? })
    }

    /// The request's kind, and the topics that it writes to. The handshake has no kind.
    pub(super) fn classify(self, frame: &Bytes, proxy: &Shared) -> Option<(RequestKind, Vec<String>)> {
        let kind = match self.api? {
            ApiKey::ApiVersions | ApiKey::SaslHandshake | ApiKey::SaslAuthenticate => return None,
            ApiKey::Produce => {
                let topics = self.written_topics(frame.clone(), proxy)?;
                let is_data = topics.iter().any(|topic| proxy.topics.contains(topic));
                return Some((if is_data { RequestKind::Produce } else { RequestKind::State }, topics));
            }
            ApiKey::WriteTxnMarkers => RequestKind::Markers,
            ApiKey::Fetch => RequestKind::Fetch,
            ApiKey::ListOffsets => RequestKind::ListOffsets,
            ApiKey::Metadata => RequestKind::Metadata,
            ApiKey::CreateTopics => RequestKind::CreateTopics,
            ApiKey::DeleteRecords => RequestKind::DeleteRecords,
            ApiKey::AlterConfigs | ApiKey::IncrementalAlterConfigs => RequestKind::AlterConfigs,
            ApiKey::CreateAcls => RequestKind::CreateAcls,
            ApiKey::OffsetCommit => RequestKind::OffsetCommit,
            ApiKey::JoinGroup => RequestKind::JoinGroup,
            ApiKey::Heartbeat => RequestKind::Heartbeat,
            _ => RequestKind::Any,
        };
        Some((kind, Vec::new()))
    }

    fn written_topics(self, mut frame: Bytes, proxy: &Shared) -> Option<Vec<String>> {
        RequestHeader::decode(&mut frame, ApiKey::Produce.request_header_version(self.version)).ok()?;
        let request = ProduceRequest::decode(&mut frame, self.version).ok()?;
        let names = proxy.topic_names.lock().unwrap();
        let topics = request.topic_data.iter();
        Some(
            topics
                .map(|topic| names.get(&topic.topic_id).cloned().unwrap_or(topic.name.to_string()))
                .collect(),
        )
    }
}
