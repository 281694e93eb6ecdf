//! Dates as operators type them.

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use serde::Serialize;

/// An instant, with the time zone in which its text was read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Moment {
    /// The instant.
    pub time: Timestamp,
    /// The zone's name or its offset from UTC.
    pub zone: String,
}

impl Moment {
    /// Reads an ISO 8601 date or date and time, or 13 digits of epoch milliseconds.
    ///
    /// Text without an offset is read in `zone`, or else in UTC as Kafka's own tool does, whatever
    /// the machine's zone is. A local time that a clock change skips or repeats is refused.
    pub fn parse(text: &str, zone: Option<&str>) -> Result<Self, String> {
        let text = text.trim();
        if let (13, Ok(millis)) = (text.len(), text.parse()) {
            return Timestamp::from_millisecond(millis).map(Self::utc).map_err(|cause| cause.to_string());
        }
        let iso = match text.to_ascii_uppercase().strip_suffix("UTC") {
            Some(local) => format!("{}Z", local.trim_end()),
            None => text.replace(" +", "+").replace(" -", "-"),
        };
        let pieces = Pieces::parse(&iso).map_err(|_| {
            format!(
                "`{text}` is not a date in year-month-day order; write it as 2025-03-31T14:30:00, \
                 with Z or an offset such as +02:00 if you like"
            )
        })?;
        let unknown_zone = |cause| format!("{cause}; name a zone such as Europe/Paris");
        let (zone, name) = match (pieces.to_numeric_offset(), pieces.to_time_zone().map_err(unknown_zone)?) {
            (Some(offset), _) if offset.is_zero() => (TimeZone::UTC, "UTC".to_owned()),
            (Some(offset), _) => (TimeZone::fixed(offset), format!("UTC{offset}")),
            (None, annotated) => {
                let zone = match (annotated, zone) {
                    (Some(annotated), _) => annotated,
                    (None, Some(name)) => TimeZone::get(name.trim()).map_err(unknown_zone)?,
                    (None, None) => TimeZone::UTC,
                };
                let name = zone.iana_name().unwrap_or("UTC").to_owned();
                (zone, name)
            }
        };
        let local = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
        let time = zone.to_ambiguous_timestamp(local).unambiguous().map_err(|_| {
            format!("a clock change skips or repeats {local} in {name}; add the offset, such as +01:00")
        })?;
        Ok(Self { time, zone: name })
    }

    /// An instant that no zone was needed to read.
    pub fn utc(time: Timestamp) -> Self {
        Self { time, zone: "UTC".to_owned() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, zone: Option<&str>) -> (String, String) {
        let moment = Moment::parse(text, zone).unwrap();
        (moment.time.to_string(), moment.zone)
    }

    #[test]
    fn every_spelling_of_one_instant_agrees() {
        for text in [
            "2025-03-01T10:00:00.000",
            "2025-03-01T10:00:00.000Z",
            " 2025-03-01 10:00 ",
            "2025-03-01t10:00:00z",
            "2025-03-01 10:00:00 UTC",
            "2025-03-01T12:00:00.000+02",
            "2025-03-01 12:00:00 +0200",
            "2025-03-01T05:00:00,000-05:00",
            "1740823200000",
        ] {
            assert_eq!(read(text, None).0, "2025-03-01T10:00:00Z", "{text}");
        }
    }

    #[test]
    fn the_zone_that_was_used_is_named() {
        assert_eq!(read("2025-03-01", None), ("2025-03-01T00:00:00Z".into(), "UTC".into()));
        assert_eq!(
            read("2025-03-01T10:00", Some("Europe/Paris")),
            ("2025-03-01T09:00:00Z".into(), "Europe/Paris".into())
        );
        assert_eq!(read("2025-03-01T10:00+05:30", Some("Europe/Paris")).1, "UTC+05:30");
    }

    #[test]
    fn ambiguous_dates_are_refused() {
        assert!(Moment::parse("01/02/2025 10:00", None).unwrap_err().contains("year-month-day"));
        assert!(Moment::parse("2025-02-30T10:00", None).is_err());
        let repeated = Moment::parse("2025-10-26T02:30", Some("Europe/Paris")).unwrap_err();
        assert!(repeated.contains("clock change"), "{repeated}");
    }
}
