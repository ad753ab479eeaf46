//! A simulated AWS that answers the real SDK at the HTTP level: the demo, and the tests' cloud.
//! It behaves as AWS does, refusals included, and knows nothing about the rest of the crate.

mod autoscaling;
mod batch;
mod catalogue;
mod clock;
mod cloudformation;
mod cloudtrail;
mod cloudwatch;
mod dispatch;
mod ec2;
mod fault;
mod fleet;
mod history;
mod load_balancing;
mod pricing;
mod s3;
mod state_file;
mod sts;
#[cfg(test)]
mod tests;
mod throttle;
mod transport;
mod volume_pricing;
mod wire;

use std::{
    fmt,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use clock::Clock;
pub use fault::{Damage, Fault, Rule};
pub use fleet::{
    Addressing, Environment, Fleet, FleetError, Instance, LaunchTemplate, ScalingGroup, Stack, State,
    TrailEvent,
};
use fleet::{CpuOptions, Platform, Reservation, RootDevice};
pub use history::{Call, Moment};
use jiff::Timestamp;
pub use s3::{Bucket, Object};
pub use state_file::Seed;
use state_file::StateFile;
use tokio::sync::watch;

/// A handle to one simulated account. Clones share it.
#[derive(Clone)]
pub struct Sim {
    cloud: Arc<Mutex<Cloud>>,
    clock: Clock,
    activity: watch::Sender<()>,
}

#[derive(Default)]
struct Cloud {
    fleet: Fleet,
    file: Option<StateFile>,
    rules: Vec<Rule>,
    buckets: throttle::Buckets,
    s3: s3::Buckets,
    calls: Vec<Call>,
    history: Option<Vec<Moment>>,
    requests_seen: u64,
    /// By access key.
    other_accounts: Vec<(String, Sim)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
}

impl Sim {
    pub fn new(fleet: Fleet) -> Sim {
        let clock = Clock::starting_at(fleet.now.unwrap_or_else(Timestamp::now));
        Sim::assemble(fleet, clock, None)
    }

    /// Keeps the account in a JSON file, which starts as the demo fleet and which several
    /// processes may use at once. Calls are not logged.
    pub fn persistent(path: &Path) -> Result<Sim, FleetError> {
        Sim::persistent_from(path, Fleet::demo)
    }

    /// The same, for a file that starts as another fleet.
    pub fn persistent_from(path: &Path, seed: Seed) -> Result<Sim, FleetError> {
        let clock = Clock::wall();
        let (file, fleet) = StateFile::open(path, seed, clock.now())?;
        Ok(Sim::assemble(fleet, clock, Some(file)))
    }

    fn assemble(mut fleet: Fleet, clock: Clock, file: Option<StateFile>) -> Sim {
        fleet.advance(clock.now());
        let cloud = Cloud { fleet, file, ..Cloud::default() };
        Sim { cloud: Arc::new(Mutex::new(cloud)), clock, activity: watch::Sender::new(()) }
    }

    /// Every request received, oldest first. Each retry by the SDK is a call of its own.
    pub fn calls(&self) -> Vec<Call> {
        self.cloud().calls.clone()
    }

    /// The calls that asked for a change, whether or not it was granted.
    pub fn writes(&self) -> Vec<Call> {
        self.cloud().calls.iter().filter(|call| call.is_write()).cloned().collect()
    }

    /// Time since the simulator started.
    pub fn elapsed(&self) -> std::time::Duration {
        self.clock.elapsed()
    }

    /// Returns once `condition` holds. It is tried now and after each call or edit.
    pub async fn wait_for(&self, condition: impl Fn(&Sim) -> bool) {
        let mut activity = self.activity.subscribe();
        while !condition(self) && activity.changed().await.is_ok() {}
    }

    /// The instance as it really is, whatever a lagging read would show.
    pub fn instance(&self, name_or_id: &str) -> Option<Instance> {
        self.inspect(|fleet| fleet.instance(name_or_id).cloned())
    }

    pub fn fleet(&self) -> Fleet {
        self.inspect(Fleet::clone)
    }

    pub fn instances(&self) -> Vec<Instance> {
        self.inspect(|fleet| fleet.instances.clone())
    }

    pub fn stack(&self, name_or_id: &str) -> Option<Stack> {
        self.inspect(|fleet| fleet.stack(name_or_id).cloned())
    }

    pub fn environment(&self, name: &str) -> Option<Environment> {
        self.inspect(|fleet| fleet.environment(name).cloned())
    }

    /// Changes the account from outside, as another operator would.
    pub fn edit(&self, change: impl FnOnce(&mut Fleet)) {
        let now = self.clock.now();
        let mut cloud = self.cloud();
        let before = cloud.snapshot(now);
        let edited = cloud.with_fleet(now, Access::Write, |fleet| {
            change(fleet);
            fleet.advance(now);
        });
        cloud.record(before, None, self.clock.elapsed(), now);
        drop(cloud);
        if let Err(error) = edited {
            tracing::warn!(%error, "the simulated account was not edited");
        }
        self.activity.send_replace(());
    }

    /// Adds a rule. Where several would fire, the one injected first does.
    pub fn inject(&self, rule: Rule) {
        if rule.needs_history() {
            self.keep_history();
        }
        self.cloud().rules.push(rule);
    }

    pub fn clear_faults(&self) {
        self.cloud().rules.clear();
    }

    /// Falls back on the last state seen if the state file cannot be read.
    fn inspect<T>(&self, read: impl Fn(&Fleet) -> T) -> T {
        let mut cloud = self.cloud();
        let current = cloud.with_fleet(self.clock.now(), Access::Read, |fleet| read(fleet));
        current.unwrap_or_else(|_| read(&cloud.fleet))
    }

    fn cloud(&self) -> MutexGuard<'_, Cloud> {
        self.cloud.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Sim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sim").finish_non_exhaustive()
    }
}

impl Cloud {
    /// Runs `work` on the fleet as it is at `now`. Reads save nothing: transitions follow from
    /// stored times, so every process works them out alike.
    fn with_fleet<T>(
        &mut self,
        now: Timestamp,
        access: Access,
        work: impl FnOnce(&mut Fleet) -> T,
    ) -> Result<T, FleetError> {
        let Some(file) = &mut self.file else {
            self.fleet.advance(now);
            return Ok(work(&mut self.fleet));
        };
        let _lock = file.lock()?;
        if let Some(fleet) = file.load_if_changed(now)? {
            self.fleet = fleet;
        }
        self.fleet.advance(now);
        let result = work(&mut self.fleet);
        if access == Access::Write {
            file.save(&self.fleet)?;
        }
        Ok(result)
    }
}

impl Fleet {
    /// Brings the fleet up to `now`. Nothing runs in the background, so each call does this first.
    /// Stacks come between the two steps for instances, since they adopt new ones and terminate old ones.
    fn advance(&mut self, now: Timestamp) {
        for region in &mut self.other_regions {
            region.account.clone_from(&self.account);
            region.advance(now);
        }
        self.catch_up(now);
        self.identify_new_stacks(now);
        self.launch_new_instances(now);
        cloudformation::advance(self, now);
        self.step(now);
        self.advance_environments(now);
        self.date_trail_events(now);
    }
}
