//! What goes wrong in one seed: faults of the network and of AWS, and other people.

use std::time::Duration;

use fastrand::Rng;
use refit::sim::{Damage, Fault, Rule, Sim, State};

use super::draw::{Job, Scenario, chance, pick};
use crate::engine::{account::refusal, requests::OLD};

/// With the simulator's own lag on top, this stays inside the 15 s that refit allows for.
pub const OLDEST_READ: Duration = Duration::from_secs(12);

fn seconds(random: &mut Rng, most: u64) -> Duration {
    Duration::from_millis(random.u64(..most * 1000))
}

fn server_error() -> Fault {
    Fault::refuse(500, "InternalError", "An internal error has occurred")
}

/// A fault that leaves the caller not knowing whether the call took effect.
fn doubt(random: &mut Rng) -> Fault {
    let cut = Fault::Spoil(Damage::Cut(random.u16(..1000)));
    let page = Fault::Spoil(Damage::Page(pick(random, &[200, 200, 403, 502])));
    let intercepted = Fault::Intercept(pick(random, &[200, 403]));
    pick(
        random,
        &[
            cut.clone(),
            cut,
            page.clone(),
            page,
            intercepted,
            Fault::LoseReply,
            Fault::HangAfter,
            Fault::FailAfter,
        ],
    )
}

/// Old reads last for the whole history, previews and resumes included.
pub fn old_reads(random: &mut Rng) -> Option<Rule> {
    let (oldest, share) =
        (pick(random, &[2, 8, OLDEST_READ.as_secs()]), pick(random, &[0.1, 0.3, 0.5, 0.5, 0.8]));
    let rule = Rule::any(Fault::OldRead(Duration::ZERO..Duration::from_secs(oldest)));
    chance(random, 55).then(|| rule.sometimes(share))
}

/// The faults of one attempt.
pub fn faults(random: &mut Rng, scenario: &Scenario, sim: &Sim) -> Vec<Rule> {
    let writes: &[&str] = match scenario.job {
        Job::Resize if scenario.has_group() => &[
            "EnterStandby",
            "ExitStandby",
            "UpdateAutoScalingGroup",
            "DescribeAutoScalingGroups",
            "CreateLaunchTemplateVersion",
            "RegisterTargets",
            "StartInstances",
        ],
        Job::Resize if scenario.drains() => &[
            "DeregisterTargets",
            "RegisterTargets",
            "DescribeTargetHealth",
            "StopInstances",
            "StartInstances",
        ],
        Job::Resize => &["StopInstances", "StopInstances", "ModifyInstanceAttribute", "StartInstances"],
        Job::Power => &["StopInstances", "StartInstances", "RebootInstances", "TerminateInstances"],
        Job::Tags => &["CreateTags", "DeleteTags", "ModifyInstanceAttribute"],
        Job::Count => &["RunInstances", "RunInstances", "TerminateInstances", "DescribeInstances"],
        Job::Stack => &["CreateChangeSet", "ExecuteChangeSet", "DeleteStack", "UpdateTerminationProtection"],
        Job::Batch => &["UpdateComputeEnvironment", "CreateComputeEnvironment", "DeleteComputeEnvironment"],
    };
    let instances = sim.instances();
    let count = pick(random, &[0, 1, 1, 1, 2, 2, 3]);
    let draw = |_| {
        let (write, victim) = (pick(random, writes), pick(random, &instances).id);
        let from = sim.elapsed() + seconds(random, 20);
        let spell = from..from + seconds(random, 100);
        let times = pick(random, &[1, 1, 1, 2, 5, usize::MAX]);
        match random.u8(..12) {
            0..3 => Rule::on(write, doubt(random)).real_only().skip(random.usize(..2)).times(times),
            3 | 4 => {
                Rule::any(doubt(random)).sometimes(pick(random, &[0.03, 0.1, 0.3])).seeded(random.u64(..))
            }
            5 | 6 => {
                let outages =
                    [Fault::Offline, Fault::Intercept(502), Fault::Expired, Fault::Throttle, server_error()];
                Rule::any(pick(random, &outages)).during(spell)
            }
            7 => Rule::any(Fault::Throttle).sometimes(0.3).seeded(random.u64(..)),
            8 | 9 => {
                let sold_out = Fault::refuse(500, "InsufficientInstanceCapacity", "Insufficient capacity.");
                let fault =
                    pick(random, &[server_error(), server_error(), sold_out, refusal(), Fault::Offline]);
                let write = if chance(random, 70) { "StartInstances" } else { write };
                Rule::on(write, fault).real_only().id(victim)
            }
            10 => {
                let denied =
                    Rule::on("ModifyInstanceAttribute", Fault::Deny).param("InstanceType.Value", OLD);
                if random.bool() { denied } else { denied.real_only() }
            }
            _ => Rule::on(write, refusal()).real_only().skip(random.usize(..3)).times(times),
        }
    };
    (0..count).map(draw).collect()
}

/// When something happens in an attempt: after so many of its writes, and a pause.
#[derive(Clone, Copy, Debug)]
pub struct When {
    writes: usize,
    pause: Duration,
}

impl When {
    pub fn draw(random: &mut Rng, scenario: &Scenario) -> Self {
        let each = 2 + 3 * usize::from(scenario.drains()) + 3 * usize::from(scenario.has_group());
        let writes = if scenario.job == Job::Resize { 1 + each * scenario.size } else { 2 };
        let longest = pick(random, &[0, 1, 5, 5, 25]);
        Self {
            writes: random.usize(..=writes),
            pause: if longest == 0 { Duration::ZERO } else { seconds(random, longest) },
        }
    }

    pub async fn comes(self, sim: &Sim) {
        let writes = sim.writes().len() + self.writes;
        sim.wait_for(|sim| sim.writes().len() >= writes).await;
        tokio::time::sleep(self.pause).await;
    }
}

/// What somebody else does to a resource, or a guest to itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deed {
    Stop,
    /// As soon as it has stopped, like a watchdog.
    Start,
    Terminate,
    /// Its status checks fail for a few seconds.
    Reboot,
    DeleteChangeSets,
    SetMaxCpus,
}

#[derive(Debug)]
pub struct Meddling {
    when: When,
    deed: Deed,
    /// By its place in the fleet. `None` for the one that refit wrote to last.
    target: Option<usize>,
}

impl Meddling {
    pub fn draw(random: &mut Rng, scenario: &Scenario) -> Self {
        let deed = match scenario.job {
            Job::Stack => Deed::DeleteChangeSets,
            Job::Batch => Deed::SetMaxCpus,
            _ => pick(
                random,
                &[Deed::Stop, Deed::Stop, Deed::Start, Deed::Start, Deed::Terminate, Deed::Reboot],
            ),
        };
        let target = (deed != Deed::Start && random.bool()).then(|| random.usize(..scenario.size.max(1)));
        Self { when: When::draw(random, scenario), deed, target }
    }

    pub async fn play(&self, sim: &Sim) {
        self.when.comes(sim).await;
        match self.deed {
            Deed::DeleteChangeSets => {
                return sim.edit(|fleet| fleet.stacks.iter_mut().for_each(|it| it.change_sets.clear()));
            }
            Deed::SetMaxCpus => {
                return sim.edit(|fleet| fleet.environments.iter_mut().for_each(|it| it.max = 32));
            }
            _ => {}
        }
        let last_written = sim
            .writes()
            .into_iter()
            .rev()
            .find_map(|call| call.ids.into_iter().find(|id| sim.instance(id).is_some()));
        let id = last_written.filter(|_| self.target.is_none());
        let id = id.unwrap_or_else(|| sim.instances()[self.target.unwrap_or(0)].id.clone());
        let state = || sim.instance(&id).unwrap().state;
        let edit = |change: &dyn Fn(&mut refit::sim::Instance)| {
            sim.edit(|fleet| change(fleet.instance_mut(&id).unwrap()))
        };
        while self.deed == Deed::Start && state() == State::Stopping {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        match (self.deed, state()) {
            (Deed::Stop, State::Running | State::Pending) => edit(&|it| it.state = State::Stopping),
            (Deed::Start, State::Stopped) => edit(&|it| it.state = State::Pending),
            (Deed::Terminate, State::Running | State::Stopping | State::Stopped) => {
                edit(&|it| it.state = State::ShuttingDown)
            }
            (Deed::Reboot, State::Running) if !sim.instance(&id).unwrap().failing_checks => {
                let _recovery = Recovery(&|| edit(&|it| it.failing_checks = false));
                edit(&|it| it.failing_checks = true);
                tokio::time::sleep(Duration::from_secs(8)).await;
            }
            _ => {}
        }
    }
}

/// The guest comes back even if the attempt ends first.
struct Recovery<'a>(&'a dyn Fn());

impl Drop for Recovery<'_> {
    fn drop(&mut self) {
        self.0();
    }
}
