//! Checks the target's batch headers against the plan. An end offset alone proves nothing.

use cutover_wire::{BatchHeader, sequence_after};

use super::{Checkpoint, Padding};
use crate::TargetOffset;

impl Checkpoint {
    /// Advances past one batch of the target's log, or says why it is not the planned one.
    ///
    /// Batches in between may be missing, as after compaction: a sequence number counts all of our records before
    /// it, so it fits its offset only if nothing else came between.
    pub fn audit(&mut self, header: &BatchHeader) -> Result<(), String> {
        let (base, next) = (TargetOffset(header.base_offset), TargetOffset(header.next_offset()));
        if next <= self.end {
            return Ok(());
        }
        let what = if header.is_control() { "a transaction marker" } else { "a record" };
        if header.producer.id != self.producer_id || header.producer.id < 0 {
            return Err(format!("offset {base} holds {what} that the mirror did not write"));
        }
        let mut ahead = (base > self.end).then(|| self.clone());
        let plan = match &mut ahead {
            Some(ahead) => {
                ahead.advance(base);
                ahead
            }
            None => &*self,
        };
        let mut within = plan.plan.iter().take_while(|jump| jump.at < next);
        let markers = within.find(|jump| jump.padding == Padding::Markers && jump.len > 0);
        let planned = header.producer.epoch == plan.epoch
            && match markers {
                Some(jump) => header.is_control() && jump.at == plan.end,
                None => {
                    !header.is_control()
                        && sequence_after(header.base_sequence, plan.end - base) == plan.sequence
                }
            };
        if !planned {
            return Err(format!(
                "offset {base} holds {what} from the mirror's producer, out of its planned place"
            ));
        }
        if let Some(ahead) = ahead {
            *self = ahead;
        }
        self.advance(next);
        Ok(())
    }
}
