//! One cluster's part of a comparison: what has been fetched and not yet compared.

use std::collections::VecDeque;
use std::ops::Range;

use bytes::Bytes;
use cutover_wire::cluster::{Content, Fetched};
use cutover_wire::{Attributes, Batch, Codec, Corrupt};

/// The committed records of one range of one log.
#[derive(Debug)]
pub(super) struct Side {
    /// The offsets that are compared. Its start rises if retention deletes ahead of the reading.
    pub range: Range<i64>,
    /// Where the next fetch starts.
    pub next: i64,
    batches: VecDeque<Batch>,
    /// The uncompressed records of the batch that is open.
    plain: Bytes,
    opened: VecDeque<Opened>,
}

/// One record of the open batch. Its ranges point into [`Side::plain`].
#[derive(Debug)]
pub(super) struct Opened {
    pub offset: i64,
    pub timestamp: i64,
    pub key: Option<Range<usize>>,
    pub value: Option<Range<usize>>,
    pub body: Range<usize>,
}

impl Side {
    pub fn new(range: Range<i64>) -> Self {
        let (batches, opened) = (VecDeque::new(), VecDeque::new());
        Self { next: range.start, range, batches, plain: Bytes::new(), opened }
    }

    /// Whether its whole range has been fetched.
    pub fn is_fetched(&self) -> bool {
        self.next >= self.range.end
    }

    pub fn is_empty(&self) -> bool {
        self.opened.is_empty() && self.batches.is_empty()
    }

    /// Whether it must fetch before it can say what its next record is.
    pub fn is_starved(&self) -> bool {
        self.is_empty() && !self.is_fetched()
    }

    /// Takes the answer to a fetch from [`Side::next`].
    pub fn take(&mut self, fetched: &Fetched) -> Result<(), Corrupt> {
        for batch in fetched.batches() {
            let (batch, content) = batch?;
            if self.is_fetched() {
                break;
            }
            if batch.header.next_offset() > self.next {
                self.next = batch.header.next_offset();
                if content == Content::Committed && batch.header.count > 0 {
                    self.batches.push_back(batch);
                }
            }
        }
        Ok(())
    }

    /// Notes that the log now starts at `start`.
    pub fn deleted_below(&mut self, start: i64) {
        if start > self.next {
            (self.range.start, self.next) = (start, start);
        }
    }

    /// The next batch, if none is open and it lies wholly inside the range.
    pub fn closed(&self) -> Option<&Batch> {
        self.batches.front().filter(|batch| {
            self.opened.is_empty()
                && batch.header.base_offset >= self.range.start
                && batch.header.next_offset() <= self.range.end
        })
    }

    pub fn pop_batch(&mut self) -> Option<Batch> {
        self.batches.pop_front()
    }

    /// Opens batches until one has a record in the range.
    pub fn open(&mut self) -> Result<(), Corrupt> {
        while self.opened.is_empty() {
            let Some(mut batch) = self.pop_batch() else { break };
            batch.check()?;
            let attributes = batch.header.attributes;
            if attributes.codec()? != Codec::None {
                let mut plain = Vec::new();
                attributes.codec()?.decompress(&batch.payload, Batch::MAX_OPENED_SIZE, &mut plain)?;
                batch.payload = plain.into();
                batch.header.attributes = attributes.without(Attributes::from(attributes.codec()?));
            }
            let within = |part: &[u8]| {
                let start = part.as_ptr().addr() - batch.payload.as_ptr().addr();
                start..start + part.len()
            };
            for record in batch.records(&mut Vec::new())? {
                let record = record?;
                if self.range.contains(&record.offset) {
                    self.opened.push_back(Opened {
                        offset: record.offset,
                        timestamp: record.timestamp,
                        key: record.key.map(within),
                        value: record.value.map(within),
                        body: within(record.body),
                    });
                }
            }
            self.plain = if self.opened.is_empty() { Bytes::new() } else { batch.payload };
        }
        Ok(())
    }

    /// The next record of the open batch.
    pub fn head(&self) -> Option<&Opened> {
        self.opened.front()
    }

    pub fn pop(&mut self) {
        self.opened.pop_front();
        if self.is_empty() {
            // An empty side must keep neither a response alive, nor room for one.
            (self.plain, self.opened, self.batches) = Default::default();
        }
    }

    pub fn bytes(&self, range: &Range<usize>) -> &[u8] {
        &self.plain[range.clone()]
    }

    pub fn field(&self, range: &Option<Range<usize>>) -> Option<&[u8]> {
        range.as_ref().map(|range| self.bytes(range))
    }
}
