//! Judges what a topic's records mean for the move: filler, holes, tombstones, sizes and schema ids.

use std::time::Duration;

use super::sample::Sample;
use super::survey::{Stage, Survey};
use super::{Finding, Kind, Side, TopicPlan, size};
use crate::catalog::LinkedTopic;
use crate::link::{OffsetsMode, Period};
use crate::settings::{MAX_MESSAGE, Planned};

// What padding costs a Kafka 4.4 broker.
const FILLER_BYTES: f64 = 0.54;
const FILLER_A_SECOND: f64 = 20e6;
const MARKER_BYTES: u64 = 78;
const MARKERS_A_SECOND: f64 = 150e3;
/// A gap is a request for its markers and one for the records after it, neither of which may overlap the other.
const TRIPS_A_GAP: f64 = 2.0;
const LEAST_TRIP: Duration = Duration::from_micros(250);
/// A cautious speed for a backfill, where the link sets no limit.
const ASSUMED_BYTES_A_SECOND: u64 = 10_000_000;

pub fn judge(survey: &Survey, topic: &LinkedTopic, plan: &TopicPlan, findings: &mut Vec<Finding>) {
    findings.extend(filler(plan));
    findings.extend(holes(plan, &survey.sample_of(topic), survey.round_trip, compacted(survey, topic)));
    findings.extend(oversized(survey, topic));
    for source in &topic.sources {
        let sample = survey.samples.get(&source.name).cloned().unwrap_or_default();
        let found = [
            tombstones(survey, topic, &source.name, &sample),
            schema_ids(survey, &sample),
            tiered(survey, &source.name),
        ];
        findings.extend(found.into_iter().flatten().map(|finding| finding.on(&source.name)));
    }
    for (name, log) in survey.logs_of(topic).filter(|(_, log)| log.stable < log.end) {
        let message =
            format!("partition {} has a transaction open since offset {}", name.partition, log.stable);
        let fix =
            "The mirror waits there, and so does promotion. If it stays, abort it with kafka-transactions.sh";
        findings.push(Side::Source.warning(Kind::OpenTransaction, message, fix).on(&name.topic));
    }
}

fn compacted(survey: &Survey, topic: &LinkedTopic) -> bool {
    survey.planned.get(&topic.name).is_some_and(Planned::is_compacted)
}

fn about(seconds: f64) -> Period {
    Period(Duration::from_secs(seconds.ceil().max(1.0) as u64))
}

fn filler(plan: &TopicPlan) -> Option<Finding> {
    let offsets = Some(plan.filler).filter(|&offsets| offsets > 0)?;
    let (bytes, time) =
        (size((offsets as f64 * FILLER_BYTES) as u64), about(offsets as f64 / FILLER_A_SECOND));
    let message =
        format!("it starts with {offsets} offsets of filler: about {bytes} on each replica, and {time}");
    let fix = "Filler is deleted once it is written, which takes Delete on the topic. Keep consumers away until then";
    Some(Side::Target.note(Kind::Filler, message, fix).on(&plan.name))
}

fn holes(plan: &TopicPlan, sample: &Sample, round_trip: Duration, compacted: bool) -> Vec<Finding> {
    let count = format!("{}{} offsets", if plan.read_fully { "" } else { "about " }, plan.holes);
    let a_gap = TRIPS_A_GAP * round_trip.max(LEAST_TRIP).as_secs_f64();
    let mut findings = Vec::new();
    match plan.offsets {
        OffsetsMode::Auto if plan.holes > 0 || compacted && !plan.read_fully => {
            let message = match plan.holes {
                0 => "it is compacted, so it may have holes, and then its offsets will differ on the target"
                    .to_owned(),
                _ => format!("{count} have no committed record, so its offsets will differ on the target"),
            };
            let fix = "Groups are translated exactly: promote with `--accept translated-offsets`. If consumers keep \
                       their offsets outside Kafka, use `offsets: identical`";
            findings.push(Side::Source.warning(Kind::Holes, message, fix).on(&plan.sources[0]));
        }
        OffsetsMode::Identical if plan.holes > 0 => {
            let gaps = sample.scaled(sample.gaps, plan.offsets_to_copy);
            let time = about(
                gaps as f64 * a_gap / f64::from(plan.partitions) + plan.holes as f64 / MARKERS_A_SECOND,
            );
            let bytes = size(plan.holes as u64 * MARKER_BYTES);
            let message = format!(
                "{count} in {gaps} gaps are padded with markers: {bytes} on each replica, and about {time}"
            );
            let fix = "This takes Alter on the cluster. Markers carry the time of copying, so a client's lookup by \
                       time may land too early; `cutover groups reset --to-datetime` stays exact";
            findings.push(Side::Target.note(Kind::Markers, message, fix).on(&plan.name));
        }
        _ => {}
    }
    if plan.offsets == OffsetsMode::Identical && sample.gaps_a_second * a_gap > 1.0 {
        let (made, padded) = (sample.gaps_a_second, 1.0 / a_gap);
        let message = format!(
            "one partition makes {made:.0} gaps a second, and only {padded:.0} can be padded from here"
        );
        let fix = "The mirror would never catch up. Run it nearer the target, commit larger transactions, or use \
                   `offsets: translated`";
        findings.push(Side::Source.error(Kind::HolesTooFast, message, fix).on(&plan.sources[0]));
    }
    findings
}

/// A tombstone that the source drops before it is copied leaves its key alive on the target.
fn tombstones(survey: &Survey, topic: &LinkedTopic, source: &str, sample: &Sample) -> Option<Finding> {
    let own = Planned::new(&[survey.source_configs.get(source)?.as_ref().ok()?], false, &Default::default());
    let kept = own.number("delete.retention.ms").filter(|_| own.is_compacted())? as f64 / 1000.0;
    let speed = survey.link.config.rate_limit.map_or(ASSUMED_BYTES_A_SECOND, |rate| rate.0);
    let backfill = survey.disk.source_bytes.unwrap_or(0) as f64 / speed as f64;
    let age = |time: i64| (jiff::Timestamp::now().as_millisecond() - time) as f64 / 1000.0;
    let behind = sample.oldest.map_or(0.0, age);
    let risk = match survey.stages[&topic.name] {
        Stage::Begun if sample.first_horizon.is_some() => {
            "the cleaner has already marked some that are not copied yet".to_owned()
        }
        Stage::Begun if behind > kept / 2.0 => format!("the mirror is {} behind", about(behind)),
        Stage::New if backfill > kept / 2.0 => format!("the backfill may take {}", about(backfill)),
        _ if kept < 3600.0 => "a short stop of the mirror would miss some".to_owned(),
        _ => return None,
    };
    let message = format!("it keeps tombstones for {}, and {risk}", about(kept));
    let fix = "A key whose tombstone is missed stays alive on the target, which blocks promotion. Raise \
               delete.retention.ms on the source for the move";
    Some(Side::Source.warning(Kind::TombstonesExpiring, message, fix))
}

fn oversized(survey: &Survey, topic: &LinkedTopic) -> Option<Finding> {
    let largest = survey.sample_of(topic).largest_batch as i64;
    let existing = survey
        .target_configs
        .get(&topic.name)
        .and_then(|configs| configs.as_ref().ok()?.get(MAX_MESSAGE)?.value.as_deref());
    let now = existing.or(survey.defaults.get(MAX_MESSAGE)).and_then(|limit| limit.parse().ok());
    let promoted = survey.planned.get(&topic.name).and_then(|planned| planned.number(MAX_MESSAGE));
    let limit = now.into_iter().chain(promoted).min().filter(|&limit| largest > limit)?;
    let message = format!("its source has a batch of {largest} bytes, above the {MAX_MESSAGE} of {limit}");
    let fix = "The mirror raises the limit while it copies. If the target does not let it, that partition alone stops";
    Some(Side::Target.warning(Kind::OversizedRecord, message, fix).on(&topic.name))
}

fn schema_ids(survey: &Survey, sample: &Sample) -> Option<Finding> {
    let (seen, with_id) = sample.values;
    let moved = survey.catalog.target_of("_schemas").is_some_and(|topic| !topic.merge);
    let fix = "Add `_schemas` to the link, or see that the target's registry has the same schemas under the same ids";
    (with_id > 0 && with_id == seen && !moved).then(|| {
        Side::Source.warning(
            Kind::SchemaIds,
            "its records carry schema registry ids, and `_schemas` is not in the link",
            fix,
        )
    })
}

fn tiered(survey: &Survey, source: &str) -> Option<Finding> {
    let message = format!("{} offsets are only in tiered storage", survey.disk.remote_offsets.get(source)?);
    let fix = "They are copied too, more slowly, and stay on the target's own disks until `final_settings` turn tiering on";
    Some(Side::Source.note(Kind::TieredSource, message, fix))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::Action;

    #[test]
    fn a_far_target_cannot_pad_what_a_near_one_can() {
        let plan = TopicPlan {
            name: "t".into(),
            sources: vec!["t".into()],
            action: Action::Create,
            partitions: 1,
            replication_factor: 1,
            offsets: OffsetsMode::Identical,
            offsets_to_copy: 10_000,
            bytes: None,
            filler: 0,
            holes: 1_000,
            read_fully: false,
            overrides: [].into(),
        };
        let sample =
            Sample { offsets: 1_000, holes: 100, gaps: 100, gaps_a_second: 50.0, ..Sample::default() };
        let near = holes(&plan, &sample, Duration::from_millis(1), false);
        assert_eq!(Vec::from_iter(near.iter().map(|finding| finding.kind)), [Kind::Markers]);
        let far = holes(&plan, &sample, Duration::from_millis(40), false);
        assert_eq!(
            far[0].message,
            "about 1000 offsets in 1000 gaps are padded with markers: 78.0 kB on each replica, and about 1m 21s"
        );
        assert_eq!(far[1].kind, Kind::HolesTooFast);
    }
}
