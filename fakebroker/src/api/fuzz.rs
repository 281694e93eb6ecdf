//! Fuzzes every API at every version with requests that decode, and with damaged copies of them.
//!
//! `FAKEBROKER_FUZZ_SEEDS` sets how many clusters are tried, for a longer run.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::ops::Range;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use bytes::{Buf, Bytes, TryGetError};
use cutover_wire::{BatchBuilder, Codec, Producer};
use fastrand::Rng;
use kafka_protocol::messages::{ApiKey, RequestHeader};
use kafka_protocol::protocol::Encodable;
use kafka_protocol::protocol::buf::{ByteBuf, NotEnoughBytesError};
use uuid::Uuid;

use super::{Peer, routes, serve};
use crate::clock::Now;
use crate::server::Shared;
use crate::state::{State, Sweep};
use crate::{Builder, Release};

const REQUESTS_PER_SEED: usize = 1500;
/// A field of this length is filled with a valid batch.
const BATCH_SIZE: usize = 69;

/// Makes up whatever the decoder asks for next, from few enough values that requests meet one another's state.
pub(super) struct Fabricator {
    rng: Rng,
    topic_id: Uuid,
    made: Vec<u8>,
    has_made_batch: bool,
}

impl Fabricator {
    fn number(&mut self, bytes: usize) -> i64 {
        let largest = i64::MAX >> (64 - 8 * bytes);
        let choices: &[i64] = match (bytes, self.rng.u8(..20)) {
            (1, 0) => &[3, 4, 16, 32],
            (1, 1) => &[BATCH_SIZE as i64 + 1],
            (4, 1) => &[BATCH_SIZE as i64],
            (1, _) => &[0, 1, 2, 2],
            (_, 0) => &[largest, largest - 1, -largest - 1, -2, 10_000],
            _ => &[-1, 0, 0, 1, 1, 1, 2],
        };
        choices[self.rng.usize(..choices.len())]
    }

    fn batch(&mut self) -> Bytes {
        let mut builder = BatchBuilder::new();
        builder.push(self.number(8), Some(b"k"), None, &[]);
        let producer = Producer { id: self.number(8), epoch: self.number(2) as i16 };
        let mut batch = builder.finish_as(Codec::None, producer, self.number(4) as i32);
        batch.header.attributes.0 = [0, 0, 0x10, 0x10, 0x08, 0x20, 0x40][self.rng.usize(..7)];
        batch.seal();
        self.has_made_batch = true;
        batch.to_bytes()
    }
}

impl Buf for Fabricator {
    fn remaining(&self) -> usize {
        if self.made.len() < 4096 { BATCH_SIZE } else { 0 }
    }

    fn chunk(&self) -> &[u8] {
        &[]
    }

    fn advance(&mut self, _: usize) {}

    fn copy_to_slice(&mut self, out: &mut [u8]) {
        match out.len() {
            16 => out
                .copy_from_slice(if self.rng.u8(..4) == 0 { Uuid::nil() } else { self.topic_id }.as_bytes()),
            size => out.copy_from_slice(&self.number(size).to_be_bytes()[8 - size..]),
        }
        self.made.extend_from_slice(out);
    }

    fn try_copy_to_slice(&mut self, out: &mut [u8]) -> Result<(), TryGetError> {
        self.copy_to_slice(out);
        Ok(())
    }

    fn try_get_u8(&mut self) -> Result<u8, TryGetError> {
        let mut byte = [0];
        self.try_copy_to_slice(&mut byte).map(|()| byte[0])
    }

    fn try_get_i8(&mut self) -> Result<i8, TryGetError> {
        self.try_get_u8().map(u8::cast_signed)
    }
}

impl ByteBuf for Fabricator {
    fn peek_bytes(&mut self, _: Range<usize>) -> Bytes {
        unreachable!("requests are decoded without looking ahead")
    }

    fn get_bytes(&mut self, size: usize) -> Bytes {
        let letter = if self.rng.u8(..4) == 0 { b'u' } else { b't' };
        let bytes = if size == BATCH_SIZE { self.batch() } else { vec![letter; size].into() };
        self.made.extend_from_slice(&bytes);
        bytes
    }

    fn try_get_bytes(&mut self, size: usize) -> Result<Bytes, NotEnoughBytesError> {
        if size > self.remaining() { Err(NotEnoughBytesError) } else { Ok(self.get_bytes(size)) }
    }
}

fn request(rng: &mut Rng, topic_id: Uuid) -> (ApiKey, i16, Vec<u8>) {
    let served: Vec<_> =
        ApiKey::iter().filter_map(|key| Some((key, routes::versions(key, Release::V4_4)?))).collect();
    let (key, versions) = served[rng.usize(..served.len())].clone();
    let version = rng.i16(versions);
    loop {
        let mut fabricator =
            Fabricator { rng: rng.fork(), topic_id, made: Vec::new(), has_made_batch: false };
        let header =
            RequestHeader::default().with_request_api_key(key as i16).with_request_api_version(version);
        header.encode(&mut fabricator.made, key.request_header_version(version)).unwrap();
        if routes::fabricate(key, version, &mut fabricator)
            && (key != ApiKey::Produce || fabricator.has_made_batch)
        {
            return (key, version, fabricator.made);
        }
    }
}

/// Gives topic `t` records to work on, and its id.
fn feed(shared: &Shared, rng: &mut Rng) -> Uuid {
    let mut state = shared.lock();
    let _ = state.ensure_topic("t");
    let now = state.now.log;
    if let Ok((partition, settings)) = state.partition_mut("t", 0) {
        let mut batch = BatchBuilder::new();
        (0..3).for_each(|_| batch.push(now, Some(&[rng.u8(..3)]), None, &[]));
        partition.log.append(batch.finish_as(Codec::None, Producer { id: 1, epoch: 0 }, 0), settings, now);
    }
    state.advance(Now { log: rng.i64(..86_400_000).max(0), timer: rng.i64(0..2000) });
    state.sweep(Sweep::ALL[rng.usize(..Sweep::ALL.len())]);
    state.topic_id("t")
}

/// What shows that requests get past the first checks of their handlers.
fn depths_reached(state: &State) -> Vec<&'static str> {
    let groups = state.groups.values().filter(|group| !group.is_empty()).map(|group| group.type_name());
    let transactions = state.transactions.values().map(|transaction| transaction.stage.name());
    let producers = state.partitions().flat_map(|(_, partition)| partition.log.producers.states.values());
    let sequences = producers.filter(|producer| producer.epoch != 0 && !producer.recent.is_empty());
    groups.chain(transactions).chain(sequences.map(|_| "produced")).collect()
}

#[tokio::test]
async fn a_request_that_decodes_is_answered_and_no_request_panics() {
    let seeds = std::env::var("FAKEBROKER_FUZZ_SEEDS").map_or(8, |seeds| seeds.parse().unwrap());
    let mut depths = BTreeSet::new();
    for seed in 0..seeds {
        let builder = Builder::default().enforce_acls().super_user("ANONYMOUS");
        let builder =
            builder.config("group.min.session.timeout.ms", "0").config("offsets.topic.num.partitions", "1");
        let (shared, mut rng) = (Shared::new(builder.open().unwrap().0), Rng::with_seed(seed));
        let mut topic_id = Uuid::nil();
        for step in 0..REQUESTS_PER_SEED {
            if step % 50 == 0 {
                depths.extend(depths_reached(&shared.lock()));
                topic_id = feed(&shared, &mut rng);
            }
            let (key, version, mut frame) = request(&mut rng, topic_id);
            let is_damaged = rng.u8(..5) == 0;
            if is_damaged {
                let place = rng.usize(..frame.len());
                frame[place] = rng.u8(..);
                frame.truncate(if rng.bool() { rng.usize(..frame.len()) } else { frame.len() });
            }
            let mut peer = Peer::new(1, 0, Ipv4Addr::LOCALHOST.into(), key == ApiKey::SaslHandshake);
            // A request that parks is dropped, as if its client had gone.
            let served =
                pin!(serve(&shared, &mut peer, frame.into())).poll(&mut Context::from_waker(Waker::noop()));
            if let (Poll::Ready(Err(error)), false) = (served, is_damaged) {
                panic!("seed {seed}, step {step}: {key:?} v{version} closed the connection: {error}");
            }
        }
    }
    let expected = ["classic", "consumer", "share", "Ongoing", "CompleteAbort", "produced"];
    assert!(expected.iter().all(|depth| depths.contains(depth)), "the fuzzer reached only {depths:?}");
}
