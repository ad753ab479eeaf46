use std::collections::BTreeMap;

use super::*;
use crate::kinds::instance::{Platform, ReservedInstances, TypeSpec, Verdict};
use crate::model::{Fact, Observation};

const HOURS: usize = 62 * 24;
const ZONE: &str = "eu-west-1a";

/// Name, vCPUs, GiB, dollars an hour, and baseline Gbit/s.
const TYPES: [(&str, i32, i64, f64, f64); 12] = [
    ("t3.medium", 2, 4, 0.0416, 0.256),
    ("t3.large", 2, 8, 0.0832, 0.512),
    ("t9.large", 2, 8, 0.01, 0.512),
    ("c6i.large", 2, 4, 0.085, 0.781),
    ("c6i.xlarge", 4, 8, 0.17, 1.562),
    ("m4.large", 2, 8, 0.1, 0.45),
    ("m6i.large", 2, 8, 0.096, 0.781),
    ("m6i.xlarge", 4, 16, 0.192, 1.562),
    ("m6i.2xlarge", 8, 32, 0.384, 3.125),
    ("m7g.large", 2, 8, 0.0816, 0.937),
    ("r6i.large", 2, 16, 0.126, 0.781),
    ("r6i.xlarge", 4, 32, 0.252, 1.562),
];

struct Case {
    instance: Instance,
    usage: Usage,
    settings: Settings,
    known: Observation,
}

impl Case {
    fn new(instance_type: &str, cpu: f32, memory: f32) -> Self {
        let spec = |(name, vcpus, gib, _, gbps): (&str, i32, i64, f64, f64)| TypeSpec {
            name: name.into(),
            vcpus,
            memory_mib: gib * 1024,
            burstable: name.starts_with('t'),
            hypervisor: Some(if name.starts_with("m4") { "xen" } else { "nitro" }.into()),
            architectures: vec![if name.contains("g.") { "arm64" } else { "x86_64" }.into()],
            baseline_gbps: Some(gbps),
            baseline_iops: Some(vcpus * 1500),
            ..TypeSpec::default()
        };
        let mut instance = Instance { state: State::Running, ..Instance::default() };
        instance.instance_type = instance_type.into();
        (instance.zone, instance.architecture) = (Some(ZONE.into()), Some("x86_64".into()));
        let catalogue = BTreeMap::from(TYPES.map(|it| (it.0.to_owned(), spec(it))));
        let prices = BTreeMap::from(TYPES.map(|it| (it.0.to_owned(), it.3)));
        let usage = Usage { hours: 0..HOURS as i64, ..Usage::default() };
        Self { instance, usage, settings: Settings::default(), known: Observation::default() }
            .knowing(Read::Offerings(ZONE.into()), Fact::Names(catalogue.keys().cloned().collect()))
            .knowing(Read::Catalogue, Fact::Types(catalogue.into()))
            .knowing(Read::Prices(Platform::new(None, None)), Fact::Prices(prices.into()))
            .knowing(Read::ReservedInstances, Fact::ReservedInstances(Vec::new()))
            .credits("unlimited")
            .steady(Metric::CpuPeak, cpu)
            .steady(Metric::CpuMean, cpu)
            .steady(Metric::MemoryUsed, memory)
            .steady(Metric::Network, 10.0)
    }

    fn knowing(mut self, read: Read, fact: Fact) -> Self {
        self.known.record(read, Ok(fact));
        self
    }

    fn credits(self, mode: &str) -> Self {
        let read = Read::Attribute(self.instance.key.clone(), Attribute::Credits);
        self.knowing(read, Fact::Value(mode.into()))
    }

    fn steady(self, metric: Metric, value: f32) -> Self {
        self.during(metric, 0..HOURS, value)
    }

    fn during(mut self, metric: Metric, hours: std::ops::Range<usize>, value: f32) -> Self {
        self.usage.series.entry(metric).or_insert(vec![f32::NAN; HOURS])[hours].fill(value);
        self
    }

    fn configured(self, text: &str) -> Self {
        Self { settings: toml::from_str(text).unwrap(), ..self }
    }

    fn advice(&self) -> Advice {
        let lookup = self.known.lookup();
        let advice = advise(&self.instance, Ok(&self.usage), &self.settings, &lookup);
        assert_eq!(lookup.needs(), Default::default());
        advice
    }

    #[track_caller]
    fn gives(self, verdict: Verdict, proposed: Option<&str>) -> Self {
        let advice = self.advice();
        assert_eq!((advice.verdict, advice.proposed_type()), (verdict, proposed), "{}", advice.reason);
        self
    }

    #[track_caller]
    fn says(self, words: &str) -> Self {
        let text = Vec::from_iter(self.advice().reasons().cloned()).join("\n");
        assert!(text.contains(words), "{text}");
        self
    }
}

fn oversized() -> Case {
    Case::new("m6i.2xlarge", 19.0, 18.0)
}

#[test]
fn oversized_instance_gets_the_cheapest_type_that_fits_and_graviton_is_only_a_note() {
    let case = oversized()
        .gives(Verdict::Oversized, Some("m6i.large"))
        .says("CPU peaked at 19% of 8 vCPUs and memory at 18% of 32 GiB; on m6i.large the peaks would be 76% CPU and 72% memory")
        .says("Graviton's m7g.large would save another $11");
    assert_eq!(case.advice().type_difference().map(f64::round), Some(-210.0));
}

#[test]
fn one_peak_forbids_a_cut_and_never_calls_for_more() {
    let spiky = |metric| oversized().during(metric, 100..101, 100.0);
    spiky(Metric::CpuPeak).gives(Verdict::Right, None).says("it needs 8 vCPUs, more than m6i.xlarge has");
    spiky(Metric::CpuPeak).configured("ignored_cpu_peaks = 1").gives(Verdict::Oversized, Some("m6i.large"));
    spiky(Metric::MemoryUsed).gives(Verdict::Oversized, Some("r6i.xlarge"));
}

#[test]
fn memory_keeps_a_margin_above_its_peak() {
    let peak = |percent| oversized().during(Metric::MemoryUsed, 9..10, percent);
    peak(22.0).gives(Verdict::Oversized, Some("m6i.large"));
    peak(23.0).gives(Verdict::Oversized, Some("r6i.large"));
}

#[test]
fn memory_is_never_cut_without_a_sound_metric() {
    for (gap, words) in [
        (0..HOURS, "no memory metric"),
        (0..HOURS - 99, "only 99 hours"),
        (HOURS - 96..HOURS, "stopped 4 days ago"),
        (40..HOURS - 43, "covers only 83 of 1488 hours"),
    ] {
        oversized()
            .during(Metric::MemoryUsed, gap, f32::NAN)
            .gives(Verdict::Oversized, Some("r6i.xlarge"))
            .says(words);
    }
    let mut unlisted = oversized();
    unlisted.usage.memory_error = Some("denied".into());
    unlisted.gives(Verdict::Oversized, Some("r6i.xlarge")).says("may be short of memory");
    let windows = |metric, value| oversized().steady(Metric::MemoryUsed, f32::NAN).steady(metric, value);
    windows(Metric::MemoryCommitted, 10.0).gives(Verdict::Oversized, Some("r6i.xlarge")).says("page file");
    windows(Metric::MemoryFree, 27.0 * 1024.0).gives(Verdict::Oversized, Some("m6i.large"));
}

#[test]
fn shortage_gets_a_type_with_more_of_it_and_no_less_of_the_rest() {
    Case::new("c6i.xlarge", 10.0, 93.0)
        .gives(Verdict::Undersized, Some("m6i.xlarge"))
        .says("memory reached 93% of 8 GiB");
    Case::new("m6i.large", 95.0, 20.0).gives(Verdict::Undersized, Some("c6i.xlarge"));
    Case::new("m6i.2xlarge", 95.0, 20.0)
        .gives(Verdict::Undersized, None)
        .says("no allowed type is large enough");
}

#[test]
fn network_and_ebs_baselines_hold_a_proposal_up() {
    oversized().steady(Metric::Network, 900.0).gives(Verdict::Oversized, Some("c6i.xlarge"));
    oversized().during(Metric::Iops, 5..6, 7000.0).gives(Verdict::Right, None).says("8750 EBS IOPS");
    oversized().steady(Metric::Throughput, 50.0).gives(Verdict::Right, None);
}

#[test]
fn burstable_type_is_priced_by_replaying_its_credits() {
    let saving =
        |case: Case| case.gives(Verdict::Oversized, Some("t3.medium")).advice().type_difference().unwrap();
    let calm = || Case::new("m6i.large", 5.0, 20.0);
    let listed = (0.0416 - 0.096) * HOURS_PER_MONTH;
    assert!((saving(calm()) - listed).abs() < 0.01);
    assert!(
        (saving(Case::new("m6i.large", 40.0, 20.0)) - listed - 0.4 * 0.05 * HOURS_PER_MONTH).abs() < 0.01
    );
    // The mean stays under the baseline, but credits cannot be saved up for longer than a day.
    assert!(saving(calm().during(Metric::CpuMean, 700..770, 90.0)) > listed + 1.0);
    assert!(calm().advice().proposal.unwrap().needs_unlimited);
}

#[test]
fn standard_credits_must_not_run_out() {
    let busy = || Case::new("t3.large", 25.0, 20.0);
    busy().gives(Verdict::Oversized, Some("t3.medium"));
    busy().credits("standard").gives(Verdict::Right, None);
    let throttled =
        Case::new("t3.medium", 20.0, 50.0).credits("standard").during(Metric::Credits, 0..200, 0.0);
    throttled.gives(Verdict::Undersized, Some("c6i.large")).says("ran out of CPU credits in 200 hours");
    Case::new("t3.large", 70.0, 60.0)
        .gives(Verdict::Undersized, Some("m6i.large"))
        .says("$29 a month in credits");
}

#[test]
fn idle_needs_a_quiet_cpu_and_a_quiet_network() {
    Case::new("m6i.large", 2.0, 10.0).gives(Verdict::Oversized, Some("t3.medium"));
    let idle = || Case::new("m6i.large", 2.0, 10.0).steady(Metric::Network, 0.0001);
    assert_ne!(idle().steady(Metric::Iops, 900.0).advice().verdict, Verdict::Idle);
    assert_ne!(idle().steady(Metric::Network, f32::NAN).advice().verdict, Verdict::Idle);
    idle().gives(Verdict::Idle, Some("t3.medium")).says("a stop saves $70");
}

#[test]
fn old_generation_moves_to_its_successor() {
    Case::new("m4.large", 55.0, 60.0).gives(Verdict::OldGeneration, Some("m6i.large")).says("NVMe and ENA");
    Case::new("m6i.large", 55.0, 60.0).gives(Verdict::Right, None);
}

#[test]
fn history_from_before_a_resize_is_left_out() {
    let was_small = || oversized().during(Metric::CpuPeak, 0..240, 100.0);
    let resized = |hour: i64| {
        let mut case = was_small();
        case.usage.resized = jiff::Timestamp::from_second(hour * 3600).ok();
        case
    };
    resized(239).gives(Verdict::Oversized, Some("m6i.large")).says("Over 52 days");
    resized(55 * 24)
        .gives(Verdict::Unknown, None)
        .says("only 7 days of history since its resize on 1970-02-25");
    was_small().during(Metric::FormerType, 0..240, 90.0).gives(Verdict::Oversized, Some("m6i.large"));
}

#[test]
fn proposal_passes_the_resize_checks() {
    let offered = Fact::Names(["r6i.large".to_owned()].into());
    oversized().knowing(Read::Offerings(ZONE.into()), offered).gives(Verdict::Oversized, Some("r6i.large"));
    let mut case = oversized();
    case.instance.hibernation = true;
    assert_eq!(case.says("m6i.large would do, but it is set up for hibernation").advice().proposal, None);
}

#[test]
fn config_sets_the_headroom_the_families_and_the_tag() {
    oversized().configured("headroom = 50").gives(Verdict::Oversized, Some("m6i.xlarge"));
    oversized().configured("families = ['r*']").gives(Verdict::Oversized, Some("r6i.large"));
    let mut case = oversized().configured("opt_out_tag = 'pinned'");
    case.instance.tags = [("pinned".to_owned(), String::new())].into_iter().collect();
    case.gives(Verdict::Unknown, None).says("Its tag pinned opts it out");
    oversized().configured("families = ['R6I']").gives(Verdict::Oversized, Some("r6i.large"));
    for text in ["headroom = 100", "families = ['m7i.large']"] {
        assert!(toml::from_str::<Settings>(text).is_err(), "{text}");
    }
}

#[test]
fn reservation_is_a_warning_only_where_it_could_apply() {
    let reserved = |name: &str, zone: Option<&str>| {
        let (platform, tenancy) = ("Linux/UNIX".into(), "default".into());
        let zone = zone.map(Into::into);
        let all = vec![ReservedInstances {
            instance_type: name.into(),
            count: 1,
            zone,
            platform,
            tenancy,
            end: None,
        }];
        oversized().knowing(Read::ReservedInstances, Fact::ReservedInstances(all))
    };
    reserved("m6i.xlarge", None).says("saves only if other m6i instances use the rest");
    reserved("m6i.2xlarge", Some(ZONE)).says("m6i.large raises the bill");
    for (name, zone) in [("m6i.xlarge", Some(ZONE)), ("m6i.2xlarge", Some("eu-west-1b")), ("r6i.large", None)]
    {
        assert_eq!(reserved(name, zone).advice().warnings, [""; 0]);
    }
}

#[test]
fn without_prices_only_its_own_family_is_tried() {
    let mut case = Case::new("m6i.2xlarge", 5.0, 5.0);
    case.known.record(Read::Prices(Platform::new(None, None)), Err(AwsError::local("no price list")));
    assert_eq!(case.gives(Verdict::Oversized, Some("m6i.large")).advice().type_difference(), None);
}

#[test]
fn a_short_memory_history_and_part_time_running_are_warnings() {
    oversized()
        .during(Metric::MemoryUsed, 0..47 * 24, f32::NAN)
        .says("Its 15 days of memory history may miss");
    let at_night =
        |case: Case, day: usize| case.during(Metric::CpuPeak, day * 24 + 6..day * 24 + 18, f32::NAN);
    (0..62).fold(oversized(), at_night).says("It ran 50% of the time, at which the saving is about $105");
}
