//! An instance's metrics, an hour a value.

use std::{collections::BTreeMap, ops::Range};

use jiff::Timestamp;

pub const SECONDS_PER_HOUR: i64 = 3600;

/// The cache stores each series under its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Metric {
    /// The highest percentage of the hour.
    CpuPeak,
    CpuMean,
    /// The highest percentage of the hour.
    MemoryUsed,
    /// Windows: the fewest MiB that were available.
    MemoryFree,
    /// Windows: a percentage of the memory and the page file together.
    MemoryCommitted,
    /// It has a value for each hour in which the agent reported from another instance type.
    FormerType,
    /// Mean Mbit/s, in the busier direction.
    Network,
    /// Mean operations a second on EBS.
    Iops,
    /// Mean MB/s to and from EBS.
    Throughput,
    /// The lowest balance of CPU credits.
    Credits,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    /// The type that the instance had when this was read.
    pub instance_type: String,
    pub read_at: Timestamp,
    /// Counted from the epoch.
    pub hours: Range<i64>,
    /// A value for each of the hours, with NaN for a gap. A metric that was never asked for is absent.
    pub series: BTreeMap<Metric, Vec<f32>>,
    /// The latest resize that is known. A percentage from before it is of another type.
    pub resized: Option<Timestamp>,
    /// Why the agent's metrics could not be looked for.
    pub memory_error: Option<String>,
}

impl Usage {
    /// CloudWatch has more, but this covers two month-ends.
    pub const DAYS: i64 = 62;

    pub fn hour_of(time: Timestamp) -> i64 {
        time.as_second().div_euclid(SECONDS_PER_HOUR)
    }

    /// The whole hours that advice goes by at this moment.
    pub fn window(now: Timestamp) -> Range<i64> {
        Self::hour_of(now) - Self::DAYS * 24..Self::hour_of(now)
    }

    /// Whether it was read less than a day ago.
    pub fn is_recent(read_at: Timestamp, now: Timestamp) -> bool {
        now.duration_since(read_at).as_hours().abs() < 24
    }

    /// The part of a series that falls in `hours`. Empty if the metric was not read.
    pub fn during(&self, metric: Metric, hours: &Range<i64>) -> &[f32] {
        let index = |hour: i64| (hour.min(self.hours.end) - self.hours.start).max(0) as usize;
        let values = self.series.get(&metric);
        values.and_then(|values| values.get(index(hours.start)..index(hours.end))).unwrap_or_default()
    }

    /// From the first to the last hour that has a value.
    pub fn span(&self, metric: Metric, hours: &Range<i64>) -> Option<Range<i64>> {
        let (values, start) = (self.during(metric, hours), hours.start.max(self.hours.start));
        let first = values.iter().position(|it| !it.is_nan())?;
        let last = values.iter().rposition(|it| !it.is_nan())?;
        Some(start + first as i64..start + last as i64 + 1)
    }

    /// This reading, with what `older` has from `first_hour` until this one begins.
    pub fn after(mut self, older: &Self, first_hour: i64) -> Self {
        let earlier = first_hour.max(older.hours.start).min(self.hours.start)..self.hours.start;
        let own_length = self.hours.clone().count();
        for metric in older.series.keys() {
            self.series.entry(*metric).or_insert_with(|| vec![f32::NAN; own_length]);
        }
        for (metric, values) in &mut self.series {
            let mut joined = older.during(*metric, &earlier).to_vec();
            joined.resize(earlier.clone().count(), f32::NAN);
            joined.extend_from_slice(values);
            *values = joined;
        }
        Self { hours: earlier.start..self.hours.end, resized: self.resized.max(older.resized), ..self }
    }
}

/// Reserved Instances that are being paid for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReservedInstances {
    pub instance_type: String,
    pub count: i32,
    /// `None` if they apply to the whole region.
    pub zone: Option<String>,
    /// As an instance's platform details name it, such as `Linux/UNIX`.
    pub platform: String,
    pub tenancy: String,
    pub end: Option<Timestamp>,
}

#[test]
fn a_later_reading_replaces_the_overlap_and_drops_what_has_aged_out() {
    let usage = |hours: Range<i64>, series: &[(Metric, &[f32])]| Usage {
        hours,
        series: series.iter().map(|(metric, values)| (*metric, values.to_vec())).collect(),
        ..Usage::default()
    };
    let older = usage(10..14, &[(Metric::CpuPeak, &[1.0, 2.0, 3.0, 4.0]), (Metric::Credits, &[9.0; 4])]);
    let newer = usage(13..15, &[(Metric::CpuPeak, &[5.0, 6.0]), (Metric::MemoryUsed, &[7.0, 8.0])]);
    let joined = newer.after(&older, 11);
    assert_eq!(joined.series[&Metric::CpuPeak], [2.0, 3.0, 5.0, 6.0]);
    assert_eq!(joined.span(Metric::MemoryUsed, &(0..99)), Some(13..15));
    assert_eq!(joined.span(Metric::Credits, &(0..99)), Some(11..13));
}
