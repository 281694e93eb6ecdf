//! Writes to the target: one ordered connection for each broker, and many partitions in each request.

use std::collections::{BTreeMap, VecDeque};

use cutover_wire::cluster::{Markers, Outgoing};
use cutover_wire::{Call, Connection, Route};

use super::{Id, Pump, now};
use crate::TargetOffset;
use crate::checkpoint::{Failure, FailureKind};
use crate::mirror::partition::{Now, Outcome, Sent, Write};

/// Requests in flight to one broker. Kafka's limit of five serves blind resending, which we never do.
pub(super) const WINDOW: usize = 32;
const REQUEST_BYTES: usize = 2 << 20;
/// A broker appends about 150,000 markers a second, and a request must not come near its time-out.
const REQUEST_MARKERS: i64 = 20_000;

#[derive(Default)]
pub(super) struct Outlet {
    pub ready: VecDeque<Id>,
    connection: Option<Connection>,
    /// Requests in flight, or 1 while it connects.
    in_flight: usize,
}

impl Pump {
    /// Sends all that may leave.
    pub(super) fn send(&mut self, now: Now) {
        if !self.context.is_leased(now.instant) {
            return;
        }
        let waiting = self.outlets.iter().filter(|(_, outlet)| !outlet.ready.is_empty());
        for broker in Vec::from_iter(waiting.map(|(&broker, _)| broker)) {
            loop {
                let outlet = self.outlets.entry(broker).or_default();
                match outlet.connection.clone().filter(Connection::is_usable) {
                    _ if outlet.ready.is_empty() || outlet.in_flight >= WINDOW => break,
                    Some(connection) => self.send_one(broker, &connection, now),
                    // Order holds only within a connection, so the old one drains first.
                    None if outlet.in_flight > 0 => break,
                    None => self.connect(broker),
                }
            }
        }
    }

    fn connect(&mut self, broker: i32) {
        self.outlets.entry(broker).or_default().in_flight = 1;
        let target = self.target.clone();
        self.expect(async move { target.connection(Route::Broker(broker)).await }, move |pump, opened| {
            let outlet = pump.outlets.entry(broker).or_default();
            outlet.in_flight = 0;
            match opened {
                Ok(connection) => outlet.connection = Some(connection),
                Err(error) => {
                    for id in std::mem::take(&mut outlet.ready) {
                        pump.change(id, |slot| {
                            slot.ready = false;
                            slot.partition.lose_track(now().instant);
                        });
                    }
                    pump.context.complain(error);
                }
            }
        });
    }

    /// Takes one write from each waiting partition in turn, until a request is full.
    fn send_one(&mut self, broker: i32, connection: &Connection, now: Now) {
        let (mut batches, mut batches_sent, mut bytes) = (Vec::new(), Vec::new(), 0);
        let (mut markers, mut markers_sent, mut marker_count) = (Vec::new(), Vec::new(), 0);
        for _ in 0..self.outlets[&broker].ready.len() {
            let full = bytes >= REQUEST_BYTES || marker_count >= REQUEST_MARKERS;
            let Some(id) = self.outlets.entry(broker).or_default().ready.pop_front_if(|_| !full) else {
                break;
            };
            let Some(slot) = self.slots.get_mut(&id) else { continue };
            let write = if slot.leader.broker == broker { slot.partition.next_write(now) } else { None };
            let (partition, leader) = (slot.partition.name().clone(), slot.leader);
            match write {
                Some((Write::Batch(batch), sent)) => {
                    bytes += batch.size();
                    batches.push(Outgoing { partition, topic_id: leader.topic_id, batch });
                    batches_sent.push((id, sent));
                }
                Some((Write::Markers(producer, count), sent)) => {
                    marker_count += count;
                    markers.push(Markers { partition, leader_epoch: leader.epoch, producer, count });
                    markers_sent.push((id, sent));
                }
                // It waits for an answer, which will queue it again.
                None if leader.broker == broker && slot.partition.has_write() => {
                    slot.ready = false;
                    continue;
                }
                None => {}
            }
            self.change(id, |slot| slot.ready = false);
        }

        let call = Call { not_after: Some(self.context.valid_until.clone()), ..Call::default() };
        if !batches.is_empty() {
            let reply = self.target.produce_on(connection, batches, call.clone());
            self.await_answers(broker, reply, batches_sent, |sent, base| TargetOffset(base) + sent.len);
        }
        if !markers.is_empty() {
            let reply = self.target.write_markers_on(connection, markers, call);
            self.await_answers(broker, reply, markers_sent, |_, end| TargetOffset(end));
        }
    }

    fn await_answers(
        &mut self,
        broker: i32,
        reply: impl Future<Output = cutover_wire::Result<Vec<cutover_wire::Result<i64>>>> + Send + 'static,
        writes: Vec<(Id, Sent)>,
        end: fn(&Sent, i64) -> TargetOffset,
    ) {
        self.outlets.entry(broker).or_default().in_flight += 1;
        self.expect(reply, move |pump, reply| {
            pump.outlets.entry(broker).or_default().in_flight -= 1;
            let (now, mut copied) = (now(), [0; 3]);
            let answers = match reply {
                Err(error @ cutover_wire::Error::Unsupported { .. }) => vec![Err(error); writes.len()],
                reply => reply.map_err(|error| pump.context.complain(error)).unwrap_or_default(),
            };
            let mut answers = answers.into_iter();
            for (id, sent) in writes {
                let outcome = match answers.next() {
                    Some(Ok(offset)) => {
                        copied[usize::from(sent.bytes == 0)] += sent.len as u64;
                        copied[2] += sent.bytes as u64;
                        Outcome::EndedAt(end(&sent, offset))
                    }
                    Some(Err(error)) => Outcome::Refused(error),
                    None => Outcome::Unanswered,
                };
                pump.on_answer(id, sent, outcome, now);
            }
            pump.context.monitor.update(|total| {
                total.records += copied[0];
                total.padding += copied[1];
                total.bytes += copied[2];
            });
        });
    }

    fn on_answer(&mut self, id: Id, sent: Sent, outcome: Outcome, now: Now) {
        let Some(slot) = self.slots.get(&id) else { return };
        match &outcome {
            Outcome::Refused(error) if slot.partition.is_flowing() => self.context.complain(error.clone()),
            _ if slot.partition.checkpoint().is_filling() => _ = self.tending.to_trim.insert(id),
            _ => {}
        }
        if let Some(Some(size)) = self.change(id, |slot| slot.partition.on_answer(sent, outcome, now)) {
            self.raise_size_limit(id, size);
        }
    }

    /// The limit is a held setting: promotion gives the topic the source's again.
    fn raise_size_limit(&mut self, id: Id, size: usize) {
        let (name, target) = (self.slots[&id].partition.name().clone(), self.context.target.clone());
        let topic = name.topic.to_string();
        let limit = [(
            "max.message.bytes".to_owned(),
            Some(size.next_power_of_two().min(i32::MAX as usize).to_string()),
        )];
        let changes = BTreeMap::from([(topic.clone(), limit.into())]);
        let raise =
            async move { target.alter_topic_configs(&changes, false).await?.remove(&topic).transpose() };
        self.delegate(raise, move |pump, raised| match raised {
            Ok(_) => tracing::info!(
                "target cluster: {name}: raised max.message.bytes for a record of {size} bytes"
            ),
            Err(error) if error.is_retriable() => pump.context.complain(error),
            Err(error) => {
                let cause = format!(
                    "a record of {size} bytes is above max.message.bytes, which could not be raised: {}",
                    error.cause()
                );
                pump.change(id, |slot| slot.partition.fail(Failure::new(FailureKind::Refused, name, cause)));
            }
        });
    }
}
