//! Makes up an instance's load from its usual levels. The same work fills less of a larger type.

use std::f64::consts::TAU;

use jiff::{Timestamp, tz::TimeZone};

use crate::sim::{
    Instance,
    catalogue::{self, InstanceType},
    fleet::fingerprint,
};

pub const HOUR: i64 = 3600;
pub const DAY: i64 = 24 * HOUR;

#[derive(Clone, Copy)]
pub struct Workload<'a> {
    instance: &'a Instance,
    original: &'static InstanceType,
    pub present: &'static InstanceType,
    seed: u64,
}

impl<'a> Workload<'a> {
    pub fn of(instance: &'a Instance) -> Option<Self> {
        let (original, present) = (catalogue::find(&instance.lifecycle.original_type)?, instance.spec()?);
        Some(Self { instance, original, present, seed: fingerprint(&instance.id, 0) })
    }

    fn type_at(&self, time: i64) -> &InstanceType {
        let is_earlier =
            self.instance.lifecycle.type_changed.is_some_and(|changed| time < changed.as_second());
        if is_earlier { self.original } else { self.present }
    }

    /// From 0 to 1, and the same throughout each `span`.
    fn noise(&self, time: i64, span: i64) -> f64 {
        let mixed =
            (self.seed ^ (time / span * span + span).cast_unsigned()).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((mixed ^ (mixed >> 31)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 54) as f64 / 1024.0
    }

    fn month_end(&self, time: i64) -> f64 {
        let is_month_end = |_: &f64| {
            let date = Timestamp::from_second(time).map(|time| TimeZone::UTC.to_datetime(time).date());
            date.is_ok_and(|date| date.days_in_month() - date.day() < 2)
        };
        self.instance.load.month_end.filter(is_month_end).unwrap_or(1.0)
    }

    /// A factor around 1: high in the afternoon and low at weekends, with some noise.
    fn activity(&self, time: i64) -> f64 {
        let daily = 1.0 + 0.4 * ((time - 14 * HOUR) as f64 / DAY as f64 * TAU).cos();
        let month_end = self.month_end(time);
        // The epoch was a Thursday.
        let is_day_off = matches!(time / DAY % 7, 2 | 3) && month_end == 1.0;
        let jitter = 0.85 + 0.15 * self.noise(time, DAY) + 0.15 * self.noise(time, HOUR);
        daily * jitter * month_end * if is_day_off { 0.7 } else { 1.1 }
    }

    pub fn cpu(&self, time: i64) -> f64 {
        let scale = f64::from(self.original.vcpus()) / f64::from(self.type_at(time).vcpus());
        (self.instance.cpu * scale * self.activity(time)).clamp(0.1, 100.0)
    }

    /// The busiest minute of the hour. A few hours have a burst.
    pub fn cpu_peak(&self, time: i64) -> f64 {
        let burst = if self.noise(time + DAY, HOUR) > 0.99 { 1.35 } else { 1.1 };
        (self.cpu(time) * burst).min(100.0)
    }

    pub fn memory(&self, time: i64) -> f64 {
        let load = &self.instance.load;
        let scale = f64::from(self.original.memory_mib) / f64::from(self.type_at(time).memory_mib);
        let uptime = (time + (self.seed % 14) as i64 * DAY).rem_euclid(14 * DAY) as f64 / (14 * DAY) as f64;
        let usual = load.memory.unwrap_or(0.0) * (0.85 + 0.15 * self.activity(time));
        ((usual + load.leak * uptime) * scale).clamp(1.0, 99.0)
    }

    pub fn free_mib(&self, time: i64) -> f64 {
        f64::from(self.type_at(time).memory_mib) * (1.0 - self.memory(time) / 100.0)
    }

    /// In a second.
    pub fn bytes_out(&self, time: i64) -> f64 {
        self.instance.load.network.unwrap_or(self.instance.cpu / 2.0) * 125_000.0 * self.activity(time)
    }

    pub fn iops(&self, time: i64) -> f64 {
        self.instance.load.iops.unwrap_or(self.instance.cpu * 4.0) * self.activity(time)
    }

    /// A day's earnings while the usual load is under the baseline, and nothing once it is over.
    pub fn credits(&self) -> f64 {
        let share = match self.present.name.rsplit('.').next() {
            Some("nano") => 0.05,
            Some("micro") => 0.1,
            Some("small" | "medium") => 0.2,
            Some("large") => 0.3,
            _ => 0.4,
        };
        let baseline = share * f64::from(self.present.vcpus());
        let used = self.instance.cpu / 100.0 * f64::from(self.original.vcpus());
        if used > baseline { 0.0 } else { baseline * 60.0 * 24.0 }
    }
}
