//! An instance's CPU history.

use std::time::SystemTime;

use aws_sdk_cloudwatch::types::{Dimension, Metric, MetricDataQuery, MetricStat};
use aws_smithy_types::DateTime;

use super::ReadClients;
use crate::kinds::instance::CpuHistory;
use crate::model::AwsError;

const HOUR: i32 = 3600;
const SLOTS: usize = CpuHistory::DAYS * 24;

pub async fn cpu(aws: &ReadClients, id: &str) -> Result<CpuHistory, AwsError> {
    let hour = i64::from(HOUR);
    let now = aws.cloudwatch.config().time_source().map_or_else(SystemTime::now, |time| time.now());
    let end = (DateTime::from(now).secs() / hour + 1) * hour;
    let start = end - SLOTS as i64 * hour;
    let query = |stat: &str| {
        let dimension = Dimension::builder().name("InstanceId").value(id).build();
        let cpu = Metric::builder().namespace("AWS/EC2").metric_name("CPUUtilization").dimensions(dimension);
        let metric = MetricStat::builder().metric(cpu.build()).period(HOUR).stat(stat).build();
        MetricDataQuery::builder().id(stat.to_lowercase()).metric_stat(metric).build()
    };
    let (from, until) = (DateTime::from_secs(start), DateTime::from_secs(end));
    let request = aws.cloudwatch.get_metric_data().start_time(from).end_time(until);
    let request = request.metric_data_queries(query("Average")).metric_data_queries(query("Maximum"));
    let reply = aws.caller.call("cloudwatch:GetMetricData", request.send()).await?;
    let series = |name: &str| {
        let mut slots = vec![None; SLOTS];
        let results = reply.metric_data_results().iter().filter(|result| result.id() == Some(name));
        for (time, value) in results.flat_map(|result| result.timestamps().iter().zip(result.values())) {
            let index = usize::try_from((time.secs() - start) / hour).ok();
            if let Some(slot) = index.and_then(|index| slots.get_mut(index)) {
                *slot = Some(*value);
            }
        }
        slots
    };
    Ok(CpuHistory { average: series("average"), maximum: series("maximum") })
}
