//! AWS's token buckets: one for each region and action, and for some of EC2's a second that counts instances.

use std::collections::HashMap;

use jiff::Timestamp;

use super::wire::{Request, Service};

#[derive(Default)]
pub struct Buckets(HashMap<(Option<String>, String, Meter), Bucket>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Meter {
    Requests,
    UnfilteredRequests,
    Instances,
}

struct Bucket {
    tokens: f64,
    refilled: Timestamp,
}

impl Buckets {
    pub fn admit(&mut self, request: &Request) -> bool {
        let meter = if is_unfiltered_listing(request) { Meter::UnfilteredRequests } else { Meter::Requests };
        let launched = request.get("MaxCount").and_then(|count| count.parse().ok());
        let instances = launched.unwrap_or_else(|| request.list("InstanceId").len());
        self.take(request, meter, 1.0) && self.take(request, Meter::Instances, instances as f64)
    }

    fn take(&mut self, request: &Request, meter: Meter, cost: f64) -> bool {
        let Some((burst, per_second)) = limits(request, meter) else {
            return true;
        };
        let name = match request.service {
            // Each has one bucket for all its actions.
            Service::AutoScaling | Service::ElasticLoadBalancing => request.service.to_string(),
            _ => request.action.clone(),
        };
        let key = (request.region.clone(), name, meter);
        let bucket = self.0.entry(key).or_insert(Bucket { tokens: burst, refilled: request.time });
        let idle = request.time.duration_since(bucket.refilled).as_secs_f64();
        bucket.tokens = (bucket.tokens + idle.max(0.0) * per_second).min(burst);
        bucket.refilled = request.time;
        let is_admitted = bucket.tokens >= cost;
        if is_admitted {
            bucket.tokens -= cost;
        }
        is_admitted
    }
}

fn is_unfiltered_listing(request: &Request) -> bool {
    let listings =
        ["DescribeInstances", "DescribeInstanceStatus", "DescribeSecurityGroups", "DescribeVolumes"];
    let narrowing = ["Filter.1.Name", "InstanceId.1", "MaxResults", "NextToken"];
    listings.contains(&request.action.as_str()) && narrowing.iter().all(|name| request.get(name).is_none())
}

/// The size of the bucket, and the tokens it gains each second.
fn limits(request: &Request, meter: Meter) -> Option<(f64, f64)> {
    let action = request.action.as_str();
    match (request.service, meter) {
        (Service::Ec2, _) => {}
        // The Price List API documents these. CloudFormation's are from its users' reports.
        (Service::Pricing | Service::CloudFormation, Meter::Requests) => return Some((10.0, 5.0)),
        (Service::CloudTrail, Meter::Requests) => return Some((2.0, 2.0)),
        // Auto Scaling publishes no limit, so it borrows load balancing's.
        (Service::AutoScaling | Service::ElasticLoadBalancing, Meter::Requests) => return Some((40.0, 10.0)),
        _ => return None,
    }
    Some(match (meter, action) {
        (Meter::Instances, "StartInstances" | "RunInstances") => (1000.0, 2.0),
        (Meter::Instances, "StopInstances" | "TerminateInstances") => (1000.0, 20.0),
        (Meter::Instances, _) => return None,
        (Meter::UnfilteredRequests, _) => (50.0, 10.0),
        (_, "StartInstances" | "RunInstances") => (5.0, 2.0),
        (
            _,
            "TerminateInstances"
            | "AssociateIamInstanceProfile"
            | "DisassociateIamInstanceProfile"
            | "ModifyNetworkInterfaceAttribute",
        ) => (100.0, 5.0),
        (_, "CreateTags" | "DeleteTags") => (100.0, 10.0),
        _ if action.starts_with("Describe") || action.starts_with("Get") => (100.0, 20.0),
        _ => (50.0, 5.0),
    })
}
