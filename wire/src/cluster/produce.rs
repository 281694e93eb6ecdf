//! Appends batches. The request is encoded here, so that payloads reach the socket without being copied.

use std::collections::HashMap;

use bytes::{BufMut, Bytes};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{InitProducerIdRequest, ProduceRequest};
use uuid::Uuid;

use super::{Cluster, Route, TopicPartition};
use crate::records::put_unsigned;
use crate::{Batch, Call, Connection, Producer, Result};

/// Below this, copying a payload costs less than one more piece in a vectored write.
const COPIED_BELOW: usize = 2048;

/// One batch on its way to one partition.
#[derive(Clone, Debug)]
pub struct Outgoing {
    /// Where it goes.
    pub partition: TopicPartition,
    /// The topic's id. From Kafka 4.1 the broker refuses a topic of the same name with another id.
    pub topic_id: Uuid,
    /// The batch, sealed.
    pub batch: Batch,
}

/// The offset that a batch was given, or why it was refused.
pub type Appended = Result<i64>;

impl Cluster {
    /// Queues one Produce request on `connection`, with `acks=all`, and never resends it. A partition may appear once.
    /// The answers are in the order of `batches`.
    pub fn produce_on(
        &self,
        connection: &Connection,
        batches: Vec<Outgoing>,
        call: Call,
    ) -> impl Future<Output = Result<Vec<Appended>>> + Send + use<> {
        let body = connection.version::<ProduceRequest>();
        let by_id = body.as_ref().is_ok_and(|&version| version >= 13);
        let body = body.map(|version| (version, encode(&batches, version, self.timeout_ms())));
        let reply = connection.send_encoded::<ProduceRequest>(body, call);
        let asked: Vec<_> = batches.into_iter().map(|sent| (sent.partition, sent.topic_id)).collect();
        let (cluster, connection) = (self.clone(), connection.clone());
        async move {
            let response = reply.await?;
            connection.throttle(response.throttle_time_ms);
            let mut answers = HashMap::with_capacity(asked.len());
            for topic in &response.responses {
                let key = if by_id { topic.topic_id.as_bytes() } else { topic.name.as_bytes() };
                answers.extend(topic.partition_responses.iter().map(|answer| ((key, answer.index), answer)));
            }
            let answer = |(name, id): &(TopicPartition, Uuid)| {
                let key = if by_id { id.as_bytes() } else { name.topic.as_bytes() };
                let Some(answer) = answers.get(&(key, name.partition)) else {
                    return Err(cluster.refusal(name, ResponseError::NetworkException, None));
                };
                cluster
                    .check(name, answer.error_code, answer.error_message.as_ref())
                    .map(|()| answer.base_offset)
            };
            Ok(asked.iter().map(answer).collect())
        }
    }

    /// Appends one batch and gives its offset, following the leader. A lost reply is resent, so the batch may be
    /// stored twice unless it carries a producer id.
    pub async fn produce(&self, partition: &TopicPartition, batch: &Batch) -> Result<i64> {
        let (mut metadata, mut retry) = (self.cached(), self.retry());
        loop {
            let attempt = async {
                let Some((topic, at)) = metadata.partition(partition) else {
                    let code = metadata.missing.get(&partition.topic).copied();
                    return Err(self.refusal(
                        partition,
                        code.unwrap_or(ResponseError::UnknownTopicOrPartition),
                        None,
                    ));
                };
                let connection = self.connection(Route::Broker(at.leader)).await?;
                let outgoing =
                    Outgoing { partition: partition.clone(), topic_id: topic.id, batch: batch.clone() };
                self.produce_on(&connection, vec![outgoing], Call::default()).await?.remove(0)
            };
            match attempt.await {
                Ok(offset) => return Ok(offset),
                Err(failure) => retry.after(failure).await?,
            }
            metadata = self.describe_topics([&partition.topic]).await?;
        }
    }

    /// A producer id that no one else has.
    pub async fn new_producer(&self) -> Result<Producer> {
        let request =
            |_| InitProducerIdRequest::default().with_transactional_id(None).with_transaction_timeout_ms(-1);
        let response = self.call(Route::Any, request, |response| response.error_code).await?;
        Ok(Producer { id: response.producer_id.0, epoch: response.producer_epoch })
    }
}

fn encode(batches: &[Outgoing], version: i16, timeout_ms: i32) -> Vec<Bytes> {
    let flexible = version >= 9;
    let put_len = |out: &mut Vec<u8>, len: usize, width: usize| match flexible {
        true => put_unsigned(out, len as u64 + 1),
        false => out.put_uint(len as u64, width),
    };
    let no_tags: &[u8] = if flexible { &[0] } else { &[] };
    let no_transaction: &[u8] = if flexible { &[0] } else { &[0xff, 0xff] };

    let mut sorted: Vec<_> = batches.iter().collect();
    sorted.sort_unstable_by_key(|sent| &sent.partition);
    let topics = || sorted.chunk_by(|a, b| a.partition.topic == b.partition.topic);
    // Everything but the large payloads goes into one buffer, which is then cut where they belong.
    let (mut out, mut cuts) = (Vec::with_capacity(batches.len() * 128), Vec::new());
    out.put_slice(no_transaction);
    out.put_i16(-1);
    out.put_i32(timeout_ms);
    put_len(&mut out, topics().count(), 4);
    for topic in topics() {
        if version >= 13 {
            out.put_slice(topic[0].topic_id.as_bytes());
        } else {
            put_len(&mut out, topic[0].partition.topic.len(), 2);
            out.put_slice(topic[0].partition.topic.as_bytes());
        }
        put_len(&mut out, topic.len(), 4);
        for Outgoing { partition, batch, .. } in topic {
            out.put_i32(partition.partition);
            put_len(&mut out, batch.size(), 4);
            out.put_slice(&batch.head());
            if batch.payload.len() < COPIED_BELOW {
                out.put_slice(&batch.payload);
            } else {
                cuts.push((out.len(), batch.payload.clone()));
            }
            out.put_slice(no_tags);
        }
        out.put_slice(no_tags);
    }
    out.put_slice(no_tags);

    let (out, mut pieces, mut from) = (Bytes::from(out), Vec::new(), 0);
    for (at, payload) in cuts {
        pieces.extend([out.slice(from..at), payload]);
        from = at;
    }
    pieces.push(out.slice(from..));
    pieces
}

#[cfg(test)]
mod tests {
    use kafka_protocol::protocol::{Decodable, Message};

    use super::*;
    use crate::{BatchBuilder, Codec};

    #[test]
    fn every_version_is_encoded_as_the_protocol_library_reads_it() {
        let batches = [("b", 0, 10), ("a", 1, 5000), ("b", 2, 3000)].map(|(topic, index, size)| {
            let mut builder = BatchBuilder::new();
            builder.push(1, None, Some(&vec![7; size]), &[]);
            let topic_id = Uuid::from_u128(topic.as_bytes()[0].into());
            Outgoing {
                partition: TopicPartition::new(topic, index),
                topic_id,
                batch: builder.finish(Codec::None),
            }
        });
        for version in ProduceRequest::VERSIONS.min..=ProduceRequest::VERSIONS.max {
            let mut body = Bytes::from(encode(&batches, version, 9).concat());
            let request = ProduceRequest::decode(&mut body, version).unwrap();
            assert_eq!((request.acks, request.timeout_ms, body.len()), (-1, 9, 0));
            let partitions = request.topic_data.iter().flat_map(|topic| &topic.partition_data);
            let found: Vec<_> = partitions.map(|data| (data.index, data.records.clone().unwrap())).collect();
            assert_eq!(
                found,
                [1, 0, 2].map(|at| (batches[at].partition.partition, batches[at].batch.to_bytes()))
            );
        }
    }
}
