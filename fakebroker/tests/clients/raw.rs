//! A client that sends exactly the request that it is given.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use bytes::Bytes;
use cutover_wire::{BatchBuilder, Codec};
use fakebroker::Cluster;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{ProduceRequest, RequestHeader, ResponseHeader, TopicName};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request};

pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Raw(pub TcpStream);

impl Raw {
    pub fn connect(cluster: &Cluster) -> Self {
        Self::connect_to(cluster, cluster.endpoints()[0].broker)
    }

    pub fn connect_to(cluster: &Cluster, broker: i32) -> Self {
        let endpoint = cluster.endpoints().into_iter().find(|endpoint| endpoint.broker == broker).unwrap();
        let stream = TcpStream::connect(endpoint.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(stream)
    }

    pub fn write_frame(&mut self, frame: &[u8]) {
        self.0.write_all(&[&(frame.len() as u32).to_be_bytes(), frame].concat()).unwrap();
    }

    pub fn write<R: Request>(&mut self, request: &R, version: i16) {
        let mut frame = Vec::new();
        let header = RequestHeader::default().with_request_api_key(R::KEY).with_request_api_version(version);
        header.encode(&mut frame, R::header_version(version)).unwrap();
        request.encode(&mut frame, version).unwrap();
        self.write_frame(&frame);
    }

    /// `None` if the broker closed the connection.
    pub fn read<R: Request>(&mut self, version: i16) -> Option<R::Response> {
        let mut size = [0; 4];
        if let Err(error) = self.0.read_exact(&mut size) {
            assert!(
                matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset),
                "{error}"
            );
            return None;
        }
        let mut frame = vec![0; u32::from_be_bytes(size) as usize];
        self.0.read_exact(&mut frame).unwrap();
        let mut frame = Bytes::from(frame);
        ResponseHeader::decode(&mut frame, R::Response::header_version(version)).unwrap();
        Some(R::Response::decode(&mut frame, version).unwrap())
    }

    pub fn call<R: Request>(&mut self, request: &R, version: i16) -> Option<R::Response> {
        self.write(request, version);
        self.read::<R>(version)
    }

    /// Writes a record to each of `partitions` of topic `t`, and gives their error codes.
    pub fn produce(&mut self, partitions: &[i32], value: &[u8]) -> Option<Vec<i16>> {
        let response = self.call(&produce_request(partitions, batch(value)), 9)?;
        Some(response.responses[0].partition_responses.iter().map(|partition| partition.error_code).collect())
    }
}

pub fn topic() -> TopicName {
    TopicName("t".into())
}

pub fn batch(value: &[u8]) -> Bytes {
    let mut builder = BatchBuilder::new();
    builder.push(-1, None, Some(value), &[]);
    builder.finish(Codec::None).to_bytes()
}

pub fn produce_request(partitions: &[i32], batch: Bytes) -> ProduceRequest {
    let data = partitions
        .iter()
        .map(|index| PartitionProduceData::default().with_index(*index).with_records(Some(batch.clone())));
    let topic = TopicProduceData::default().with_name(topic()).with_partition_data(data.collect());
    ProduceRequest::default().with_acks(-1).with_topic_data(vec![topic])
}
