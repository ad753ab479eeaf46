//! The path of one request: latency, faults, throttling, the service's answer and the log.

use std::{io, time::Duration};

use super::{
    Access, Call, Cloud, Damage, Fault, Fleet, Sim, autoscaling, batch, clock, cloudformation, cloudtrail,
    cloudwatch, ec2, fault, load_balancing, pricing, s3, sts,
    wire::{Answer, Refusal, Reply, Request, Service},
};

impl Sim {
    /// An error stands for a broken connection.
    pub(super) async fn exchange(
        &self,
        path: &str,
        header: impl Fn(&str) -> Option<String>,
        body: &[u8],
    ) -> io::Result<Reply> {
        let latency = self.cloud().fleet.timing.latency;
        if latency > 0 {
            tokio::time::sleep(Duration::from_millis(latency)).await;
        }
        let (reply, fault) = {
            let mut cloud = self.cloud();
            cloud.requests_seen += 1;
            let request = Request::parse(path, header, body, cloud.requests_seen, self.clock.now());
            cloud.receive(request, self.clock.elapsed())
        };
        self.activity.send_replace(());
        match fault {
            Some(Fault::Hang | Fault::HangAfter) => std::future::pending().await,
            Some(Fault::Offline) => Err(io::ErrorKind::NetworkUnreachable.into()),
            Some(Fault::LoseReply) => Err(io::ErrorKind::ConnectionReset.into()),
            Some(Fault::Intercept(status) | Fault::Spoil(Damage::Page(status))) => {
                Ok(Reply::web_page(status))
            }
            Some(Fault::Spoil(Damage::Cut(thousandths))) => Ok(reply.cut(thousandths)),
            Some(Fault::Spoil(Damage::Emptied)) => Ok(reply.emptied()),
            _ => Ok(reply),
        }
    }
}

impl Cloud {
    fn receive(&mut self, mut request: Request, at: Duration) -> (Reply, Option<Fault>) {
        let mut call = Call::new(&request, at);
        let fault = fault::fire(&mut self.rules, &call);
        let before = (call.is_write() && !call.is_to_bucket()).then(|| self.snapshot(request.time)).flatten();
        let mut past = None;
        if let Some(Fault::OldRead(age)) = &fault
            && let Some((fleet, time)) = self.as_of(clock::before(request.time, age.start))
        {
            (past, request.time) = (Some(fleet), time);
        }
        let request = &request;
        let mut answer = match &fault {
            None
            | Some(
                Fault::LoseReply | Fault::HangAfter | Fault::Spoil(_) | Fault::FailAfter | Fault::OldRead(_),
            ) => match &mut past {
                Some(fleet) => route(request, fleet, false),
                None => self.perform(request, &call),
            },
            Some(Fault::Refuse(refusal)) => Err(refusal.clone()),
            Some(Fault::Deny) => Err(Refusal::denied(request, &self.fleet.caller_arn())),
            Some(Fault::Throttle) => Err(Refusal::throttled(request.service)),
            Some(Fault::Expired) => Err(Refusal::expired(request.service)),
            // The caller never sees these two codes; they are for the log.
            Some(Fault::Offline | Fault::Intercept(_)) => Err(Refusal::new("Offline", "")),
            Some(Fault::Hang) => Err(Refusal::new("Hang", "")),
        };
        if self.file.is_none() {
            call.error = answer.as_ref().err().map(|refusal| refusal.code.clone());
            call.was_disturbed = !matches!(fault, None | Some(Fault::OldRead(_)));
            self.record(before, Some(call.clone()), at, request.time);
            self.calls.push(call);
        }
        if fault == Some(Fault::FailAfter) {
            answer = Err(Refusal::internal("An internal error has occurred"));
        }
        (Reply::new(request, answer), fault)
    }

    fn perform(&mut self, request: &Request, call: &Call) -> Answer {
        if request.service == Service::S3 {
            return s3::answer(request, &mut self.s3);
        }
        if self.fleet.throttle && !self.buckets.admit(request) {
            return Err(Refusal::throttled(request.service));
        }
        let access = if call.is_write() { Access::Write } else { Access::Read };
        self.with_fleet(request.time, access, |fleet| route(request, fleet, call.is_write()))
            .map_err(Refusal::internal)?
    }
}

fn route(request: &Request, fleet: &mut Fleet, writes: bool) -> Answer {
    let mut elsewhere;
    let regional = match &request.region {
        // The Pricing endpoint's region has nothing to do with the region being priced.
        Some(region) if *region != fleet.region && request.service != Service::Pricing => {
            elsewhere = fleet.empty_in(region);
            if writes && fleet.other_regions.iter().all(|other| other.region != *region) {
                fleet.other_regions.push(fleet.empty_in(region));
            }
            fleet.other_regions.iter_mut().find(|other| other.region == *region).unwrap_or(&mut elsewhere)
        }
        _ => fleet,
    };
    let answer = match (request.service, request.action.as_str()) {
        (Service::AutoScaling, _) => autoscaling::answer(request, regional),
        (Service::Batch, _) => batch::answer(request, regional),
        (Service::CloudFormation, _) => cloudformation::answer(request, regional),
        (Service::CloudTrail, "LookupEvents") => cloudtrail::lookup_events(request, regional),
        (Service::CloudWatch, _) => cloudwatch::answer(request, regional),
        (Service::Ec2, _) => ec2::answer(request, regional),
        (Service::ElasticLoadBalancing, _) => load_balancing::answer(request, regional),
        (Service::Pricing, "GetProducts") => pricing::get_products(request, regional),
        (Service::Sts, "GetCallerIdentity") => sts::get_caller_identity(request, regional),
        (Service::CloudTrail | Service::Pricing | Service::S3 | Service::Sts, _) => {
            Err(Refusal::unknown_action(request))
        }
    };
    if writes || request.flag("DryRun") {
        cloudtrail::record(request, &answer, regional);
    }
    answer
}
