//! The account and the request of one seed.

use std::time::Duration;

use fastrand::Rng;
use refit::model::{Code, Consent, Edit, Gate, Hooks, Power, Protection, Request, Timeouts};

use crate::engine::{
    batch::NEEDED,
    file::{PARTS, SMALL, web_fleet},
    requests::*,
};

pub const TEMPLATE: &str = include_str!("../../fixtures/app.yaml");
/// It is in every account, and no request selects it.
pub const BYSTANDER: &str = "db-1";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    Resize,
    Power,
    Tags,
    Count,
    Stack,
    Batch,
}

#[derive(Debug)]
pub enum Ask {
    Request(Request),
    /// The text of a request file, with `; ` between its lines.
    File(String),
}

#[derive(Debug)]
pub struct Scenario {
    pub job: Job,
    pub fleet: String,
    /// How many instances `web-1`, `web-2` and so on there are.
    pub size: usize,
    pub ask: Ask,
    /// The most instances that the request may launch, however often it is repeated.
    pub launches: usize,
    /// Whether a second run of the request must change nothing.
    pub converges: bool,
    pub consent: Consent,
    pub timeouts: Timeouts,
    pub hooks: Hooks,
    /// How long after the first preview everything must be back.
    pub window: Option<Duration>,
}

pub fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

pub fn chance(random: &mut Rng, percent: u8) -> bool {
    random.u8(..100) < percent
}

impl Scenario {
    pub fn draw(random: &mut Rng) -> Self {
        use Job::*;
        let job = pick(random, &[Resize, Resize, Resize, Resize, Resize, Power, Tags, Count, Stack, Batch]);
        let size = if matches!(job, Stack | Batch) { 0 } else { random.usize(1..=5) };
        let mut consent = consent();
        for (risk, percent) in [(Code::Terminate, 15), (Code::Replacement, 25)] {
            consent.retain(|code| *code != risk || !chance(random, percent));
        }
        consent.extend(chance(random, 40).then_some(Code::ForceStop));
        // Shorter than the defaults, so that a history takes fewer polls.
        let timeouts = Timeouts {
            stop: Duration::from_secs(90),
            start: Duration::from_secs(90),
            checks: Duration::from_secs(120),
            impaired: Duration::from_secs(30),
            outage: Duration::from_secs(pick(random, &[20, 60])),
            ..Timeouts::default()
        };
        let (mut launches, mut converges) = (0, true);
        let ask = match job {
            Resize => Ask::Request(draw_resize(random)),
            Power => {
                use refit::model::Power::*;
                let action = pick(random, &[Start, Stop, Stop, Reboot, Terminate]);
                converges = action != Reboot;
                Ask::Request(web(power(action)))
            }
            Tags => {
                let mut edit =
                    Edit { tags: tag("Owner", "payments").tags, ..protect(Protection::Termination, true) };
                edit.tags.rename.extend(random.bool().then(|| ("Role".into(), "Tier".into())));
                Ask::Request(web(edit))
            }
            Count if chance(random, 30) => {
                (launches, converges) = (random.usize(1..=3), false);
                Ask::File(format!("[[instance]]; count = {launches}; {SMALL}; tags = {{ Role = 'job' }}"))
            }
            Count => {
                let wanted = random.usize(0..=size + 3);
                launches = wanted.saturating_sub(size);
                Ask::File(format!("[[instance]]; {}", web_fleet(wanted)))
            }
            Stack => Ask::File(format!(
                "[[stack]]; {}",
                pick(
                    random,
                    &[
                        "stack_name = 'app'; template_parameters = { Size = '2' }",
                        "stack_name = 'app'; template_parameters = { Size = '2' }; termination_protection = true",
                        "stack_name = 'app'; template_parameters = { Size = '13' }",
                        "stack_name = 'app'; template_parameters = { QueueName = 'other' }",
                        "stack_name = 'app'; tags = { Env = 'prod' }",
                        "stack_name = 'app'; state = 'absent'",
                        "stack_name = 'new'; template = 'app.yaml'; template_parameters = { Password = 'secret', QueueName = 'new' }",
                    ]
                )
            )),
            Batch => Ask::File(format!(
                "[[compute_environment]]; compute_environment_name = {}",
                pick(
                    random,
                    &[
                        "'render'; maxv_cpus = 64",
                        "'render'; maxv_cpus = 64; instance_types = 'm7i'; tags = { New = 'y' }",
                        "'render'; state = 'absent'",
                        &format!("'new'; {NEEDED}"),
                    ]
                )
            )),
        };
        let (fleet, hooks) = (draw_fleet(random, job, size), Hooks::default());
        Self { job, fleet, size, ask, launches, converges, consent, timeouts, hooks, window: None }
    }

    pub fn has_group(&self) -> bool {
        self.fleet.contains("[[scaling_group]]")
    }

    pub fn drains(&self) -> bool {
        self.request().is_some_and(|request| request.rollout.drains())
    }

    pub fn request(&self) -> Option<&Request> {
        if let Ask::Request(request) = &self.ask { Some(request) } else { None }
    }
}

fn draw_resize(random: &mut Rng) -> Request {
    let mut edit = if chance(random, 30) { full_refit() } else { resize(NEW) };
    // This one cannot be EBS-optimised, which adds a step for an instance that is.
    if chance(random, 15) {
        edit.instance.instance_type = Some("t2.large".into());
    }
    edit.power = pick(
        random,
        &[None, None, None, None, None, Some(Power::Start), Some(Power::Start), Some(Power::Stop)],
    );
    edit.protection.extend(chance(random, 10).then_some((Protection::Stop, true)));
    let mut request = web(edit);
    request.rollout.batch = pick(random, &[1, 1, 2, 3, 5]).try_into().unwrap();
    request.rollout.max_failures = pick(random, &[0, 0, 1, 5]);
    request.rollout.gate = if chance(random, 25) { Gate::Running } else { Gate::StatusChecks };
    request.rollout.rollback = !chance(random, 15);
    request
}

fn draw_fleet(random: &mut Rng, job: Job, size: usize) -> String {
    let longest = pick(random, &[1_500, 4_000, 4_000, 30_000]);
    let mut timing: Vec<_> = ["stop", "start", "checks", "terminate", "batch"]
        .map(|what| format!("{what} = {}", random.u32(300..longest)))
        .into();
    timing.extend(["change_set", "resource"].map(|what| format!("{what} = {}", random.u32(300..3_000))));
    timing.push(format!("latency = {}", pick(random, &[0, 20, 150])));
    timing.push(format!("read_lag = {}", pick(random, &[0, 0, 0, 700, 2_500])));
    timing.push(format!("type_lag = {}", pick(random, &[0, 0, 0, 3_000])));
    let sold_out = match random.u8(..20) {
        0..3 => format!("'{NEW}', 't2.large'"),
        3 => format!("'{NEW}', '{OLD}'"),
        _ => String::new(),
    };
    let mut fleet = format!(
        "now = '2026-03-01T12:00:00Z'\ntiming = {{ {} }}\nsold_out = [{sold_out}]\nthrottle = {}\n\
         rejected = {{ 13 = 'the delay is refused' }}\n{PARTS}",
        timing.join(", "),
        random.bool(),
    );
    for number in 1..=size {
        let oddity = match random.u8(..30) {
            0..3 => "state = 'stopped'".to_owned(),
            3 => format!("state = 'stopped'; type = '{NEW}'"),
            4 => format!("type = '{NEW}'"),
            5 | 6 => "type = 'm4.large'; nvme_driver = false; ebs_optimized = true".to_owned(),
            7 => "failing_checks = true".to_owned(),
            8 => "stuck_stop = true".to_owned(),
            9 => {
                format!("start_falls_back = 'Server.InsufficientInstanceCapacity'; falls_back_on = ['{NEW}']")
            }
            10 => format!("start_falls_back = 'Client.InternalError'; falls_back_on = ['{NEW}']"),
            11 if random.bool() => "start_falls_back = 'Client.InternalError'".to_owned(),
            _ => String::new(),
        };
        fleet +=
            &format!("[[instance]]; name = 'web-{number}'; tags.Role = 'web'; image = 'ami-1'; {oddity}\n");
    }
    fleet += &format!("[[instance]]; name = '{BYSTANDER}'\n");
    fleet = fleet.replace("; ", "\n");
    match job {
        Job::Stack => {
            fleet
                + &format!(
                    "[[stack]]\nname = 'app'\ntemplate = '''\n{TEMPLATE}'''\nparameters = {{ Size = '1', Password = 'old' }}"
                )
        }
        Job::Batch => fleet + "[[compute_environment]]\nname = 'render'\ndesired = 8",
        _ => fleet,
    }
}
