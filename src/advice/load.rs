//! Turns an instance's metrics into what a type must have to carry it.

use std::ops::Range;

use strum::IntoEnumIterator;

use super::Settings;
use crate::kinds::instance::{History, Instance, Metric, Trace, TypeSpec, Usage};

/// With less, a weekly job may have been missed.
pub(super) const MIN_DAYS: usize = 14;
/// A fortnight of office hours.
const MIN_HOURS: usize = 80;
/// Enough to hold a month-end.
pub(super) const MONTH_DAYS: usize = 32;
/// An hour is busy if it is among this share of the highest.
const BUSY_SHARE: f64 = 0.05;
/// Compute Optimizer's thresholds.
pub(super) const IDLE_CPU_PERCENT: f64 = 5.0;
const IDLE_MB_A_DAY: f64 = 5.0;
/// A machine that works only on its own disks sends nothing.
const IDLE_IOPS: f64 = 50.0;
/// The share of its running hours that a memory metric must cover, from its first value on.
const MIN_COVERAGE: f64 = 0.8;
const CHART_POINTS: usize = 186;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter)]
pub(super) enum Measure {
    Cpu,
    Memory,
    Network,
    Iops,
    Throughput,
}

impl Measure {
    /// What the type sustains. `None` if EC2 does not say.
    pub fn of(self, spec: &TypeSpec) -> Option<f64> {
        match self {
            Self::Cpu => Some(spec.vcpus.into()),
            Self::Memory => Some(spec.memory_mib as f64 / 1024.0),
            Self::Network => spec.baseline_gbps.map(|it| it * 1000.0),
            Self::Iops => spec.baseline_iops.map(f64::from),
            Self::Throughput => spec.baseline_mbps,
        }
    }

    /// What the smallest types sustain, which is all that one with no stated baseline is trusted with.
    fn least(self) -> f64 {
        match self {
            Self::Cpu | Self::Memory => 0.0,
            Self::Network => 32.0,
            Self::Iops => 250.0,
            Self::Throughput => 5.0,
        }
    }
}

/// In the units of [`Measure::of`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Demand {
    pub measure: Measure,
    pub present: Option<f64>,
    /// The level that the busy hours reach.
    pub busy: f64,
    pub needed: f64,
}

impl Demand {
    pub fn is_short(&self) -> bool {
        self.present.is_some_and(|present| self.needed > present)
    }

    pub fn fits(&self, spec: &TypeSpec) -> bool {
        self.needed <= self.measure.of(spec).unwrap_or(self.measure.least())
    }
}

pub(super) struct Load {
    pub history: History,
    pub hours: usize,
    pub demands: Vec<Demand>,
    /// The mean vCPUs in use, for each hour that it ran.
    pub hourly_cpu: Vec<f64>,
    /// Why the memory may not be cut, if it may not.
    pub memory_kept: Option<String>,
    pub memory_days: usize,
    /// The MB that it moves a day, if it is idle.
    pub idle: Option<f64>,
    /// The hours in which it had no CPU credits left, if they are as many as the busy ones.
    pub hours_without_credits: Option<usize>,
    pub has_ebs_metrics: bool,
}

impl Load {
    /// `None` if there is no CPU history in those hours.
    pub fn of(
        instance: &Instance,
        spec: &TypeSpec,
        usage: &Usage,
        hours: Range<i64>,
        settings: &Settings,
    ) -> Option<Self> {
        let hours = usage.span(Metric::CpuPeak, &hours)?;
        let active = instance.cpu_options.map(|(cores, threads)| cores.saturating_mul(threads));
        let vcpus = f64::from(active.filter(|it| *it > 0).map_or(spec.vcpus, |it| it.min(spec.vcpus)));
        let gib = Measure::Memory.of(spec)?;
        let series = |metric| usage.during(metric, &hours);
        let share = |metric, whole: f64| series(metric).iter().map(|it| it * whole as f32 / 100.0).collect();
        let (cpu_peaks, cpu_means): (Vec<_>, Vec<_>) =
            (share(Metric::CpuPeak, vcpus), share(Metric::CpuMean, vcpus));
        let source = [Metric::MemoryUsed, Metric::MemoryFree, Metric::MemoryCommitted]
            .into_iter()
            .find_map(|metric| Some((metric, usage.span(metric, &hours)?)));
        let memory: Vec<_> = match source {
            Some((Metric::MemoryFree, _)) => series(Metric::MemoryFree)
                .iter()
                .map(|mib| (gib as f32 - mib / 1024.0).clamp(0.0, f32::MAX))
                .collect(),
            Some((metric, _)) => share(metric, gib),
            None => Vec::new(),
        };
        let memory_days = source.as_ref().map_or(0, |(_, span)| days(span));
        let memory_kept = why_memory_is_kept(usage, source, &hours, known(&memory).len());
        let demand = |measure: Measure| {
            let (usual, peaks) = match measure {
                Measure::Cpu => (&cpu_means[..], &cpu_peaks[..]),
                Measure::Memory => (&memory[..], &memory[..]),
                Measure::Network => (series(Metric::Network), series(Metric::Network)),
                Measure::Iops => (series(Metric::Iops), series(Metric::Iops)),
                Measure::Throughput => (series(Metric::Throughput), series(Metric::Throughput)),
            };
            let present = if measure == Measure::Cpu { Some(vcpus) } else { measure.of(spec) };
            let (busy, peak) = (busy_level(usual), highest(peaks, 0));
            let at_peak = match measure {
                Measure::Cpu => highest(peaks, settings.ignored_cpu_peaks),
                Measure::Memory if memory_kept.is_some() => gib,
                Measure::Memory => peak + f64::from(settings.spare_memory_mib) / 1024.0,
                _ => peak,
            };
            // A peak can forbid a cut. Only the busy hours can call for more than it has.
            let needed = (busy / settings.ceiling()).max(at_peak.min(present.unwrap_or(f64::MAX)));
            Demand { measure, present, busy, needed }
        };
        let demands = Measure::iter().map(demand).collect();
        let cpu = trace(vcpus, &cpu_means, &cpu_peaks);
        let memory = (!memory.is_empty()).then(|| trace(gib, &memory, &memory));
        let ran = known(&cpu_peaks).len();
        let without_credits = series(Metric::Credits).iter().filter(|it| **it < 1.0).count();
        Some(Self {
            history: History { days: days(&hours), cpu, memory },
            hours: ran,
            demands,
            hourly_cpu: known(&cpu_means),
            memory_kept,
            memory_days,
            idle: idle(usage, &hours),
            hours_without_credits: Some(without_credits).filter(|it| *it as f64 > ran as f64 * BUSY_SHARE),
            has_ebs_metrics: usage.span(Metric::Iops, &hours).is_some(),
        })
    }

    pub fn is_long_enough(&self) -> bool {
        self.history.days >= MIN_DAYS && self.hours >= MIN_HOURS && !self.hourly_cpu.is_empty()
    }

    /// The share of its history in which it ran.
    pub fn uptime(&self) -> f64 {
        self.hours as f64 / (self.history.days * 24).max(1) as f64
    }

    /// The first thing that the type has too little of.
    pub fn shortfall(&self, spec: &TypeSpec) -> Option<&Demand> {
        self.demands.iter().find(|demand| !demand.fits(spec))
    }
}

fn why_memory_is_kept(
    usage: &Usage,
    source: Option<(Metric, Range<i64>)>,
    hours: &Range<i64>,
    reported: usize,
) -> Option<String> {
    let ran = source.as_ref().map_or(0, |(_, span)| known(usage.during(Metric::CpuPeak, span)).len());
    Some(match (source, &usage.memory_error) {
        // What the cache has from before lacks the newest peak.
        (_, Some(error)) => format!("Its memory use is unknown ({error})"),
        (None, None) => "The CloudWatch agent reports no memory metric for it".into(),
        (Some((Metric::MemoryCommitted, _)), _) => "Its only memory metric counts the page file too".into(),
        (Some((_, span)), _) if days(&span) < MIN_DAYS || reported < MIN_HOURS => {
            format!("Its memory history has only {reported} hours")
        }
        (Some((_, span)), _) if hours.end - span.end > 48 => {
            format!("Its memory metric stopped {} days ago", days(&(span.end..hours.end)))
        }
        (Some(_), _) if (reported as f64) < ran as f64 * MIN_COVERAGE => {
            format!("Its memory metric covers only {reported} of {ran} hours")
        }
        (Some(_), _) => return None,
    })
}

fn idle(usage: &Usage, hours: &Range<i64>) -> Option<f64> {
    let month = hours.start.max(hours.end - MONTH_DAYS as i64 * 24)..hours.end;
    let traffic = known(usage.during(Metric::Network, &month));
    let mb_a_day = mean(&traffic)? / 8.0 * 86_400.0;
    let is_quiet = highest(usage.during(Metric::CpuPeak, &month), 0) < IDLE_CPU_PERCENT
        && mean(&known(usage.during(Metric::Iops, &month))).is_none_or(|it| it < IDLE_IOPS);
    (is_quiet && mb_a_day < IDLE_MB_A_DAY).then_some(mb_a_day)
}

fn days(hours: &Range<i64>) -> usize {
    (hours.clone().count() + 12) / 24
}

fn known(values: &[f32]) -> Vec<f64> {
    values.iter().filter(|it| it.is_finite()).map(|it| f64::from(*it)).collect()
}

fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// The highest value once `skipped` higher ones are set aside. Zero if there is none.
fn highest(values: &[f32], skipped: usize) -> f64 {
    if skipped == 0 {
        return values.iter().copied().fold(0.0, f32::max).into();
    }
    let mut values = known(values);
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by(last.saturating_sub(skipped), f64::total_cmp).1
}

fn busy_level(values: &[f32]) -> f64 {
    highest(values, (values.iter().filter(|it| it.is_finite()).count() as f64 * BUSY_SHARE) as usize)
}

fn trace(capacity: f64, usual: &[f32], peaks: &[f32]) -> Trace {
    let step = peaks.len().div_ceil(CHART_POINTS).max(1);
    Trace {
        capacity,
        peak: highest(peaks, 0),
        usual: usual.chunks(step).map(|part| mean(&known(part)).map_or(f32::NAN, |it| it as f32)).collect(),
        peaks: peaks.chunks(step).map(|part| part.iter().copied().fold(f32::NAN, f32::max)).collect(),
    }
}
