//! A target partition with Kafka's rules for idempotent producers and markers.

use cutover_wire::{Attributes, Batch, BatchBuilder, BatchHeader, Codec, Producer};
use kafka_protocol::ResponseError;

use crate::mirror::partition::Write;

#[derive(Default)]
pub struct Target {
    log: Vec<Batch>,
    producer: Option<Remembered>,
}

struct Remembered {
    epoch: i16,
    last_timestamp: i64,
    /// The batches of this epoch, newest last.
    batches: Vec<BatchHeader>,
}

impl Target {
    pub fn end(&self) -> i64 {
        self.log.last().map_or(0, |batch| batch.header.next_offset())
    }

    pub fn headers(&self) -> impl Iterator<Item = &BatchHeader> {
        self.log.iter().map(|batch| &batch.header)
    }

    /// Each copied record's offset, with the lane and offset that it came from.
    pub fn records(&self) -> impl Iterator<Item = (i64, (u8, i64))> {
        self.log.iter().filter(|batch| !batch.header.is_control()).flat_map(|batch| {
            let mut scratch = Vec::new();
            let records = batch.records(&mut scratch).unwrap().map(Result::unwrap);
            let copies = records.filter_map(|record| {
                Some((
                    record.offset,
                    (*record.key?.first()?, i64::from_be_bytes(record.value?.try_into().unwrap())),
                ))
            });
            copies.collect::<Vec<_>>()
        })
    }

    pub fn sweep(&mut self, now: i64) {
        self.producer.take_if(|producer| producer.last_timestamp < now);
    }

    /// Gives the offset after the write.
    pub fn append(&mut self, write: &Write) -> Result<i64, ResponseError> {
        let epoch = match write {
            Write::Markers(_, 0) => return Ok(self.end()),
            Write::Markers(producer, _) => producer.epoch,
            Write::Batch(batch) => batch.header.producer.epoch,
        };
        match (&self.producer, write) {
            (Some(known), _) if epoch < known.epoch => return Err(ResponseError::InvalidProducerEpoch),
            (Some(known), Write::Batch(Batch { header, .. })) => {
                let recent = || known.batches.iter().rev().take(5).filter(|_| epoch == known.epoch);
                let same = |old: &&BatchHeader| {
                    (old.base_sequence, old.count) == (header.base_sequence, header.count)
                };
                if let Some(first) = recent().find(same) {
                    return Ok(first.next_offset());
                }
                if header.base_sequence != recent().next().map_or(0, |last| last.base_sequence + last.count) {
                    return Err(ResponseError::OutOfOrderSequenceNumber);
                }
            }
            _ => {}
        }
        let earlier = self.producer.take().filter(|known| known.epoch == epoch);
        let mut known = earlier.unwrap_or(Remembered { epoch, last_timestamp: 0, batches: Vec::new() });
        match write {
            Write::Batch(batch) => {
                batch.check().unwrap();
                assert!(batch.header.is_dense() && batch.header.attributes.0 < 8, "{batch:?}");
                known.batches.push(self.push(batch.clone()));
                known.last_timestamp = batch.header.max_timestamp;
            }
            Write::Markers(producer, count) => {
                (0..*count).for_each(|_| _ = self.push(single(*producer, Attributes::CONTROL)));
                known.last_timestamp = i64::MAX;
            }
        }
        self.producer = Some(known);
        Ok(self.end())
    }

    pub fn append_foreign(&mut self) {
        self.push(single(Producer::NONE, Attributes::default()));
    }

    fn push(&mut self, mut batch: Batch) -> BatchHeader {
        batch.header.base_offset = self.end();
        self.log.push(batch);
        self.log[self.log.len() - 1].header
    }
}

fn single(producer: Producer, attributes: Attributes) -> Batch {
    let mut builder = BatchBuilder::new();
    builder.push(0, None, None, &[]);
    let mut batch = builder.finish_as(Codec::None, producer, -1);
    batch.header.attributes = attributes;
    batch
}
