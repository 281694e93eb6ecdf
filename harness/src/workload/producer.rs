//! Producers, which note every write and every answer in the history.

use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext};
use rdkafka::{ClientContext, Message};

use super::record::Drafts;
use super::{Ledger, Stop, client_config};
use crate::backend::Access;
use crate::error::ensure;
use crate::history::{Answer, Standing, TopicPartition, Write, WriteId};
use crate::scenario::{Format, Produce, Transactions, Writes};
use crate::{Error, Result};

const DEFAULT_BATCH: u32 = 200;
/// Bounds the memory of a producer that is faster than its broker.
const MOST_IN_FLIGHT: i32 = 20_000;

/// One `produce` step.
pub(crate) struct Production {
    pub step: Produce,
    pub writes: Writes,
    pub partitions: Vec<i32>,
    pub access: Access,
    pub ledger: Ledger,
    pub seed: u64,
    pub timeout: Duration,
}

impl Production {
    /// Writes until the count is reached or it is stopped. Gives the producer back if its transaction stays open.
    pub(crate) fn run(&self, stop: &Stop) -> Result<Option<Writer>> {
        let mut feed = Feed {
            production: self,
            topic: self.step.topic.as_str().into(),
            drafts: Drafts::new(&self.writes, self.step.records, self.seed),
            began: Instant::now(),
            sent: 0,
            stop,
        };
        if let (Some(transactions), None) = (self.writes.transactions, &self.step.transaction) {
            return self.run_transactions(transactions, &mut feed).map(|()| None);
        }
        let mut writer = Writer::new(self, self.step.transaction.is_some())?;
        while feed.send_to(&mut writer)? {}
        writer.flush()?;
        Ok(self.step.transaction.is_some().then_some(writer))
    }

    /// Each producer writes half a transaction in turn, so that their batches and markers interleave.
    fn run_transactions(&self, transactions: Transactions, feed: &mut Feed<'_>) -> Result<()> {
        let writers = (0..transactions.producers.unwrap_or(1).max(1)).map(|_| Writer::new(self, true));
        let mut writers = writers.collect::<Result<Vec<_>>>()?;
        let mut random = fastrand::Rng::with_seed(self.seed);
        let size = transactions.records.max(1) as usize;
        let turn = if writers.len() > 1 { size.div_ceil(2) } else { size };
        let mut more = true;
        while more || writers.iter().any(|writer| !writer.open.is_empty()) {
            for writer in &mut writers {
                for _ in 0..turn {
                    more = more && feed.send_to(writer)?;
                }
                writer.flush()?;
                if writer.open.len() >= size || !more {
                    writer.end_transaction(!transactions.aborted.happens(&mut random))?;
                }
            }
        }
        Ok(())
    }
}

/// The records of a step, at the step's rate.
struct Feed<'a> {
    production: &'a Production,
    topic: Arc<str>,
    drafts: Drafts,
    began: Instant,
    sent: u32,
    stop: &'a Stop,
}

impl Feed<'_> {
    /// Sends the next record when it is due. False if there is none.
    fn send_to(&mut self, writer: &mut Writer) -> Result<bool> {
        let Production { step, partitions, ledger, .. } = self.production;
        let due = step.rate.map(|rate| self.began + Duration::from_secs(self.sent.into()) / rate.0);
        while due.is_some_and(|due| Instant::now() < due) && !self.stop.is_set() {
            sleep(Duration::from_millis(20));
            writer.collect_answers()?;
        }
        if self.stop.is_set() || step.records.is_some_and(|count| self.sent >= count) {
            return Ok(false);
        }
        let partition = partitions[self.sent as usize % partitions.len()];
        self.sent += 1;

        let mut history = ledger.lock();
        let id = history.writes.len();
        let draft = self.drafts.next(id);
        let standing = match () {
            () if step.stray => Standing::Stray,
            () if writer.is_transactional => Standing::Open,
            () => Standing::Committed,
        };
        history.writes.push(Write {
            side: step.cluster,
            partition: TopicPartition::new(self.topic.clone(), partition),
            content: draft.content(),
            answer: Answer::Unknown,
            standing,
        });
        drop(history);

        writer.send(BaseRecord {
            topic: &step.topic,
            partition: Some(partition),
            key: draft.key.as_ref(),
            payload: draft.value.as_ref(),
            timestamp: Some(draft.timestamp),
            headers: draft.headers(),
            delivery_opaque: id,
        })?;
        Ok(true)
    }
}

/// One producer.
pub(crate) struct Writer {
    client: BaseProducer<Answers>,
    is_transactional: bool,
    /// The writes of the open transaction.
    open: Vec<WriteId>,
    timeout: Duration,
}

impl Writer {
    fn new(production: &Production, is_transactional: bool) -> Result<Self> {
        let Production { writes, timeout, step, .. } = production;
        let mut config = client_config(&production.access);
        config
            .set("enable.idempotence", (writes.format == Format::V2).to_string())
            .set("compression.codec", format!("{:?}", writes.codec).to_lowercase())
            .set("batch.num.messages", writes.batch.unwrap_or(DEFAULT_BATCH).max(1).to_string())
            .set("batch.size", "900000")
            .set("linger.ms", "2")
            .set("message.max.bytes", "100000000")
            .set("message.timeout.ms", timeout.as_millis().min(600_000).to_string());
        if is_transactional {
            let id = format!("{}-{}", step.topic, uuid::Uuid::new_v4().simple());
            config.set("transactional.id", id).set("transaction.timeout.ms", "600000");
        }
        let answers = Answers { ledger: production.ledger.clone(), refusal: Mutex::default() };
        let client: BaseProducer<Answers> = config.create_with_context(answers)?;
        // Left to itself, librdkafka asks for its producer id only after half a second.
        client.client().fetch_metadata(Some(&step.topic), *timeout)?;
        if is_transactional {
            client.init_transactions(*timeout)?;
        }
        Ok(Self { client, is_transactional, open: Vec::new(), timeout: *timeout })
    }

    fn send(&mut self, record: BaseRecord<'_, String, Vec<u8>, WriteId>) -> Result<()> {
        if self.is_transactional {
            if self.open.is_empty() {
                self.client.begin_transaction()?;
            }
            self.open.push(record.delivery_opaque);
        }
        let id = record.delivery_opaque;
        self.client.send(record).map_err(|(cause, _)| self.refused(&cause))?;
        if id.is_multiple_of(64) {
            self.drain_to(MOST_IN_FLIGHT)?;
        }
        Ok(())
    }

    fn collect_answers(&self) -> Result<()> {
        // Each poll takes one batch's answers. With a time-out it would spin until the time is up.
        loop {
            let before = self.client.in_flight_count();
            self.client.poll(Duration::ZERO);
            if self.client.in_flight_count() >= before {
                break;
            }
        }
        let refusal = self.client.context().refusal.lock().unwrap().take();
        refusal.map_or(Ok(()), |cause| Err(self.refused(&cause)))
    }

    /// After a fatal error, that is the cause of every refusal.
    fn refused(&self, cause: &KafkaError) -> Error {
        match self.client.client().fatal_error() {
            Some((code, detail)) => format!("a write was refused: {code}: {detail}").into(),
            None => format!("a write was refused: {cause}").into(),
        }
    }

    fn drain_to(&self, in_flight: i32) -> Result<()> {
        let began = Instant::now();
        loop {
            self.collect_answers()?;
            if self.client.in_flight_count() <= in_flight {
                return Ok(());
            }
            ensure!(began.elapsed() < self.timeout, "writes got no answer within {:?}", self.timeout);
            sleep((began.elapsed() / 4).clamp(Duration::from_millis(3), Duration::from_millis(40)));
        }
    }

    fn flush(&self) -> Result<()> {
        self.drain_to(0)
    }

    /// Commits or aborts the open transaction, if there is one.
    pub(crate) fn end_transaction(&mut self, commit: bool) -> Result<()> {
        if self.open.is_empty() {
            return Ok(());
        }
        let committed = match commit.then(|| self.retrying(|| self.client.commit_transaction(self.timeout))) {
            Some(Err(KafkaError::Transaction(cause))) if cause.txn_requires_abort() => false,
            Some(result) => result.map(|()| true)?,
            None => false,
        };
        if !committed {
            self.retrying(|| self.client.abort_transaction(self.timeout))?;
        }
        let mut history = self.client.context().ledger.lock();
        for id in self.open.drain(..) {
            let standing = &mut history.writes[id].standing;
            if *standing == Standing::Open {
                *standing = if committed { Standing::Committed } else { Standing::Aborted };
            }
        }
        Ok(())
    }

    fn retrying(&self, call: impl Fn() -> KafkaResult<()>) -> KafkaResult<()> {
        let deadline = Instant::now() + self.timeout;
        loop {
            match call() {
                Err(KafkaError::Transaction(cause)) if cause.is_retriable() && Instant::now() < deadline => {}
                result => return result,
            }
        }
    }
}

struct Answers {
    ledger: Ledger,
    refusal: Mutex<Option<KafkaError>>,
}

impl ClientContext for Answers {}

impl ProducerContext for Answers {
    type DeliveryOpaque = WriteId;

    fn delivery(&self, result: &DeliveryResult<'_>, id: WriteId) {
        use RDKafkaErrorCode::*;
        let mut history = self.ledger.lock();
        match result {
            Ok(message) if message.offset() >= 0 => {
                if let rdkafka::Timestamp::LogAppendTime(time) = message.timestamp() {
                    history.writes[id].content.timestamp = time;
                }
                history.acknowledge(id, message.offset());
            }
            // The broker knew it for a repeat, and no longer knew where it was.
            Ok(_) => {}
            Err((cause, _)) => {
                if let Some(
                    TopicAuthorizationFailed | MessageSizeTooLarge | InvalidRecord | InvalidTimestamp,
                ) = cause.rdkafka_error_code()
                {
                    history.writes[id].answer = Answer::Failed;
                }
                // One refusal purges the other writes, and their answers may come before its own.
                let is_purge =
                    |it: &KafkaError| matches!(it.rdkafka_error_code(), Some(PurgeQueue | PurgeInflight));
                let mut refusal = self.refusal.lock().unwrap();
                if refusal.as_ref().is_none_or(is_purge) {
                    *refusal = Some(cause.clone());
                }
            }
        }
    }
}
