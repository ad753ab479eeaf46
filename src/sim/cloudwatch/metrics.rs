//! The metrics that EC2 and the CloudWatch agent publish for an instance.

use std::{collections::BTreeMap, ops::Range};

use super::workload::{HOUR, Workload};
use crate::sim::{Fleet, Instance, Platform, State};

const EC2: &str = "AWS/EC2";
const AGENT: &str = "CWAgent";
const BYTES_PER_OPERATION: f64 = 16_384.0;

#[derive(Clone, Copy, strum::EnumString)]
pub enum Statistic {
    Average,
    Maximum,
    Minimum,
    Sum,
}

/// A minute's sample at that time.
type Sample = fn(&Workload<'_>, i64) -> f64;

const OF_EVERY_TYPE: [(&str, Sample); 3] = [
    ("CPUUtilization", |load, time| load.cpu(time)),
    ("NetworkIn", |load, time| load.bytes_out(time) * 60.0 * 0.4),
    ("NetworkOut", |load, time| load.bytes_out(time) * 60.0),
];
/// Xen types have these only for each volume.
const OF_NITRO: [(&str, Sample); 4] = [
    ("EBSReadOps", |load, time| load.iops(time) * 60.0 * 0.6),
    ("EBSWriteOps", |load, time| load.iops(time) * 60.0 * 0.4),
    ("EBSReadBytes", |load, time| load.iops(time) * 60.0 * 0.6 * BYTES_PER_OPERATION),
    ("EBSWriteBytes", |load, time| load.iops(time) * 60.0 * 0.4 * BYTES_PER_OPERATION),
];
const OF_BURSTABLE: [(&str, Sample); 1] = [("CPUCreditBalance", |load, _| load.credits())];
const OF_LINUX: [(&str, Sample); 1] = [("mem_used_percent", |load, time| load.memory(time))];
const OF_WINDOWS: [(&str, Sample); 2] = [
    ("Memory Available MBytes", |load, time| load.free_mib(time)),
    // The page file doubles what can be committed.
    ("Memory % Committed Bytes In Use", |load, time| load.memory(time) / 2.0),
];

pub struct Metric<'a> {
    pub namespace: &'static str,
    pub name: &'static str,
    pub dimensions: BTreeMap<String, String>,
    /// In seconds since the epoch.
    pub reported: Range<i64>,
    workload: Workload<'a>,
    sample: Sample,
}

impl<'a> Metric<'a> {
    pub fn all(instance: &'a Instance, region: &str, now: i64) -> Vec<Self> {
        let life = &instance.lifecycle;
        let (Some(first_ran), Some(workload)) = (life.first_ran, Workload::of(instance)) else {
            return Vec::new();
        };
        let ran = first_ran.as_second()..if instance.state == State::Running {
            now
        } else {
            life.since.as_second()
        };
        let mut all = Vec::new();
        let mut publish = |namespace,
                           table: &[(&'static str, Sample)],
                           dimensions: BTreeMap<_, _>,
                           reported: Range<i64>| {
            all.extend(table.iter().filter(|_| !reported.is_empty()).map(|&(name, sample)| Self {
                namespace,
                name,
                dimensions: dimensions.clone(),
                reported: reported.clone(),
                workload,
                sample,
            }));
        };
        let by_id = || BTreeMap::from([("InstanceId".to_owned(), instance.id.clone())]);
        publish(EC2, &OF_EVERY_TYPE, by_id(), ran.clone());
        if workload.present.hypervisor.as_deref() != Some("xen") {
            publish(EC2, &OF_NITRO, by_id(), ran.clone());
        }
        if workload.present.features.has("burstable") {
            publish(EC2, &OF_BURSTABLE, by_id(), ran.clone());
        }
        if instance.load.memory.is_some() {
            let table = if instance.platform == Platform::Windows { &OF_WINDOWS[..] } else { &OF_LINUX };
            let former = agent_dimensions(instance, &life.original_type, region);
            let present = agent_dimensions(instance, &instance.instance_type, region);
            // With the type among the dimensions, a resize ends one series and begins another.
            let split =
                life.type_changed.filter(|_| former != present).map_or(ran.start, |it| it.as_second());
            publish(AGENT, table, former, ran.start..split.min(ran.end));
            publish(AGENT, table, present, split.max(ran.start)..ran.end);
        }
        all
    }

    /// Only the exact set of dimensions finds a metric.
    pub fn find(
        fleet: &'a Fleet,
        namespace: &str,
        name: &str,
        wanted: &BTreeMap<&str, &str>,
        now: i64,
    ) -> Option<Self> {
        let owners = fleet.instances.iter().filter(|it| match wanted.get("InstanceId") {
            Some(id) => it.id == *id,
            None => wanted.get("host").is_some_and(|host| *host == host_name(it, &fleet.region)),
        });
        owners.flat_map(|it| Self::all(it, &fleet.region, now)).find(|it| {
            let dimensions = it.dimensions.iter().map(|(name, value)| (name.as_str(), value.as_str()));
            (it.namespace, it.name) == (namespace, name)
                && dimensions.eq(wanted.iter().map(|(a, b)| (*a, *b)))
        })
    }

    /// Of the samples from `time` on. The load is made up an hour at a time.
    pub fn statistic(&self, statistic: Statistic, time: i64, period: i64) -> f64 {
        let times = (time..(time + period).min(self.reported.end)).step_by(HOUR as usize);
        let samples = times.clone().map(|time| (self.sample)(&self.workload, time));
        match statistic {
            Statistic::Average => samples.sum::<f64>() / times.count() as f64,
            Statistic::Sum => samples.sum::<f64>() * (period.min(HOUR) / 60) as f64,
            Statistic::Minimum => samples.fold(f64::MAX, f64::min),
            Statistic::Maximum if self.name == "CPUUtilization" => {
                times.map(|time| self.workload.cpu_peak(time)).fold(0.0, f64::max)
            }
            Statistic::Maximum => samples.fold(0.0, f64::max),
        }
    }
}

fn agent_dimensions(instance: &Instance, instance_type: &str, region: &str) -> BTreeMap<String, String> {
    let chosen = instance.load.dimensions.iter().map(String::as_str);
    let usual = instance.load.dimensions.is_empty().then_some("InstanceId");
    let counter = (instance.platform == Platform::Windows).then_some("objectname");
    let value = |name: &str| match name {
        "InstanceId" => instance.id.clone(),
        "InstanceType" => instance_type.to_owned(),
        "ImageId" => instance.image_id(),
        "AutoScalingGroupName" => instance.auto_scaling_group.clone().unwrap_or_default(),
        "host" => host_name(instance, region),
        "objectname" => "Memory".to_owned(),
        tag => instance.tags.get(tag).cloned().unwrap_or_default(),
    };
    let all = chosen.chain(usual).chain(counter).map(|name| (name.to_owned(), value(name)));
    all.filter(|(_, value)| !value.is_empty()).collect()
}

fn host_name(instance: &Instance, region: &str) -> String {
    format!("ip-{}.{region}.compute.internal", instance.private_ip(0, 0).replace('.', "-"))
}
