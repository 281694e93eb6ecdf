//! What a broker checks, and rewrites, in a batch that a producer sent.

use bytes::Bytes;
use cutover_wire::{Attributes, Batch, BatchBuilder, Batches, Codec, Corrupt, Record};
use kafka_protocol::ResponseError::{self, *};

use super::Settings;
use crate::refusal::{Refusal, Verdict, refuse};

/// A refused batch.
#[derive(Debug)]
pub(crate) struct Rejection {
    pub refusal: Refusal,
    /// The records at fault, by their place in the batch.
    pub records: Vec<(i32, String)>,
    /// Set for a batch that inflates past any real use: its sender is not worth serving further.
    pub is_bomb: bool,
}

impl From<Refusal> for Rejection {
    fn from(refusal: Refusal) -> Self {
        Self { refusal, records: Vec::new(), is_bomb: false }
    }
}

impl From<ResponseError> for Rejection {
    fn from(error: ResponseError) -> Self {
        Refusal::from(error).into()
    }
}

impl From<Corrupt> for Rejection {
    fn from(corrupt: Corrupt) -> Self {
        let error = if corrupt == Corrupt::Checksum { CorruptMessage } else { InvalidRecord };
        let refusal = Refusal::new(error, format!("The batch is invalid: {corrupt}."));
        Self { is_bomb: corrupt == Corrupt::TooLarge(Batch::MAX_OPENED_SIZE), ..refusal.into() }
    }
}

/// The one batch that a Produce request may carry for a partition.
pub(crate) fn parse_produced(records: Bytes) -> Verdict<Batch> {
    let mut batches = Batches::new(records);
    if batches.next_magic().is_some_and(|magic| magic < 2) {
        return refuse(InvalidRecord, "Produce requests may only carry record batches with magic version 2.");
    }
    match (batches.next(), batches.next()) {
        (Some(Ok(batch)), None) => Ok(batch),
        (Some(Err(corrupt)), _) => refuse(CorruptMessage, format!("The batch is invalid: {corrupt}.")),
        _ => {
            refuse(InvalidRecord, "Produce requests must carry exactly one record batch for each partition.")
        }
    }
}

/// Returns the batch as it is to be stored.
pub(super) fn validate(mut batch: Batch, settings: &Settings, now: i64) -> Result<Batch, Rejection> {
    check_header(&batch, settings)?;
    let sent = batch.header;
    // The records' own times count, whatever the producer says about who stamped them.
    batch.header.attributes = sent.attributes.without(Attributes::LOG_APPEND_TIME);
    let codec = batch.header.attributes.codec()?;
    let stored_codec = settings.codec.unwrap_or(codec);
    let mut scratch = Vec::new();
    let records =
        batch.records_within(settings.max_opened_bytes.min(Batch::MAX_OPENED_SIZE), &mut scratch)?;

    let (mut max_timestamp, mut numbered_in_order) = (-1, true);
    let (mut error, mut culprits) = (InvalidRecord, Vec::new());
    for (index, record) in (0..).zip(records.clone()) {
        let record = record?;
        if let Err(refusal) = check_record(&record, settings, now) {
            error = if refusal.error == InvalidTimestamp { InvalidTimestamp } else { error };
            if culprits.len() < MAX_CULPRITS {
                culprits.push((index, refusal.message.unwrap_or_default()));
            }
        }
        max_timestamp = max_timestamp.max(record.timestamp);
        numbered_in_order &= record.offset == i64::from(index);
    }
    if let Some((_, first)) = culprits.first() {
        let refusal = Refusal::new(error, format!("One or more records have been rejected: {first}"));
        return Err(Rejection { records: culprits, ..refusal.into() });
    }

    if stored_codec != codec || (codec != Codec::None && !numbered_in_order) {
        let mut builder = BatchBuilder::with_capacity(records.remaining_bytes());
        records.flatten().for_each(|record| builder.push_record(&record));
        batch = builder.finish_unsealed(stored_codec);
        (batch.header.producer, batch.header.base_sequence) = (sent.producer, sent.base_sequence);
        if sent.attributes.has(Attributes::TRANSACTIONAL) {
            batch.header.attributes = batch.header.attributes.with(Attributes::TRANSACTIONAL);
        }
        check_size(&batch, settings)?;
    }
    batch.header.max_timestamp = max_timestamp;
    if settings.stamps_append_time {
        batch.header.attributes = batch.header.attributes.with(Attributes::LOG_APPEND_TIME);
        batch.header.max_timestamp = now;
    }
    if batch.header != sent {
        batch.seal();
    }
    Ok(batch)
}

/// Keeps an answer about a batch of millions of bad records small.
const MAX_CULPRITS: usize = 10_000;

fn check_header(batch: &Batch, settings: &Settings) -> Verdict {
    let header = &batch.header;
    if header.base_offset != 0 {
        return refuse(InvalidRecord, "The base offset of a produced batch must be 0.");
    }
    check_size(batch, settings)?;
    if batch.check().is_err() {
        return Err(CorruptMessage.into());
    }
    let problem = if header.count <= 0 || !header.is_dense() {
        "its record count must be positive and match its offset range"
    } else if header.producer.id >= 0 && header.base_sequence < 0 {
        "it has a producer id and a negative sequence number"
    } else if header.is_control() {
        "clients may not write control records"
    } else if settings.stamps_append_time && header.attributes.has(Attributes::LOG_APPEND_TIME) {
        return refuse(InvalidTimestamp, "A producer must not set the timestamp type to LogAppendTime.");
    } else {
        return Ok(());
    };
    refuse(InvalidRecord, format!("The batch is invalid: {problem}."))
}

fn check_size(batch: &Batch, settings: &Settings) -> Verdict {
    if batch.size() > settings.max_batch_bytes { Err(MessageTooLarge.into()) } else { Ok(()) }
}

fn check_record(record: &Record<'_>, settings: &Settings, now: i64) -> Verdict {
    if settings.compacts && record.key.is_none() {
        return refuse(InvalidRecord, "Compacted topic cannot accept message without key.");
    }
    let age = now.saturating_sub(record.timestamp);
    if !settings.stamps_append_time
        && record.timestamp != -1
        && (age > settings.max_age_ms || age < -settings.max_lead_ms)
    {
        let (timestamp, earliest) = (record.timestamp, now.saturating_sub(settings.max_age_ms));
        let latest = now.saturating_add(settings.max_lead_ms);
        return refuse(InvalidTimestamp, format!("Timestamp {timestamp} is outside [{earliest}, {latest}]."));
    }
    Ok(())
}
