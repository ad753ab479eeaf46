//! Which of CloudWatch's metrics make up each series of an instance's usage.

use aws_sdk_cloudwatch::types::{self as sdk, Dimension, MetricDataQuery, MetricStat};

use crate::kinds::instance::{Instance, Metric, SECONDS_PER_HOUR};

const HOUR: f64 = SECONDS_PER_HOUR as f64;

/// The series, and the name, statistic and factor of a metric that goes into it.
type Source = (Metric, &'static str, &'static str, f64);

const FROM_EC2: [Source; 9] = [
    (Metric::CpuPeak, "CPUUtilization", "Maximum", 1.0),
    (Metric::CpuMean, "CPUUtilization", "Average", 1.0),
    (Metric::Network, "NetworkIn", "Sum", 8e-6 / HOUR),
    (Metric::Network, "NetworkOut", "Sum", 8e-6 / HOUR),
    (Metric::Iops, "EBSReadOps", "Sum", 1.0 / HOUR),
    (Metric::Iops, "EBSWriteOps", "Sum", 1.0 / HOUR),
    (Metric::Throughput, "EBSReadBytes", "Sum", 1e-6 / HOUR),
    (Metric::Throughput, "EBSWriteBytes", "Sum", 1e-6 / HOUR),
    (Metric::Credits, "CPUCreditBalance", "Minimum", 1.0),
];

/// For each platform, the best first.
const FROM_LINUX: [Source; 1] = [(Metric::MemoryUsed, "mem_used_percent", "Maximum", 1.0)];
const FROM_WINDOWS: [Source; 3] = [
    FROM_LINUX[0],
    (Metric::MemoryFree, "Memory Available MBytes", "Minimum", 1.0),
    (Metric::MemoryCommitted, "Memory % Committed Bytes In Use", "Maximum", 1.0),
];

#[derive(Clone)]
pub struct Query {
    pub series: Metric,
    pub factor: f64,
    pub(super) metric: sdk::Metric,
    pub(super) statistic: &'static str,
}

impl Query {
    pub(super) fn new((series, _, statistic, factor): Source, metric: sdk::Metric) -> Self {
        Self { series, factor, metric, statistic }
    }

    pub(super) fn numbered(&self, index: usize) -> MetricDataQuery {
        let hourly = MetricStat::builder().metric(self.metric.clone()).period(SECONDS_PER_HOUR as i32);
        MetricDataQuery::builder()
            .id(format!("m{index}"))
            .metric_stat(hourly.stat(self.statistic).build())
            .build()
    }

    /// Joins two values for one hour of its series.
    pub(super) fn combine(&self, one: f32, other: f32) -> f32 {
        match self.series {
            Metric::Iops | Metric::Throughput if !one.is_nan() => one + other,
            Metric::MemoryFree => one.min(other),
            _ => one.max(other),
        }
    }
}

pub fn of_ec2(instance: &Instance) -> Vec<Query> {
    let dimension = Dimension::builder().name("InstanceId").value(&*instance.key.id).build();
    let query = |source: Source| {
        let metric = sdk::Metric::builder().namespace("AWS/EC2").metric_name(source.1);
        Query::new(source, metric.dimensions(dimension.clone()).build())
    };
    FROM_EC2.into_iter().filter(|it| it.0 != Metric::Credits || instance.may_burst()).map(query).collect()
}

pub(super) fn of_agent(windows: bool) -> &'static [Source] {
    if windows { &FROM_WINDOWS } else { &FROM_LINUX }
}
