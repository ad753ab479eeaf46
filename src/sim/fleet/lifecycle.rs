//! An instance through time: its first launch, the transitions between power states, and reboots.

use std::{ops::Range, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Addressing, Fleet, Instance, Timing};
use crate::sim::clock::{after, after_millis, before, days};

const FIRST_ID: u64 = 0xa1b2_c3d4_e5f6_0000;
const STOPPED_BY_USER: &str = "Client.UserInitiatedShutdown";
const TERMINATED_STAYS_LISTED: Duration = Duration::from_hours(1);

/// Each has EC2's code for it as its value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum State {
    Pending = 0,
    #[default]
    Running = 16,
    Stopping = 64,
    Stopped = 80,
    ShuttingDown = 32,
    Terminated = 48,
}

impl State {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub(in crate::sim) fn is_ended(self) -> bool {
        matches!(self, State::ShuttingDown | State::Terminated)
    }
}

/// What the simulator remembers about an instance. A fleet file leaves it out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Lifecycle {
    /// Counts from 1 in order of launch; 0 until the simulator has seen the instance.
    pub(in crate::sim) serial: u32,
    pub(in crate::sim) created: Timestamp,
    pub(in crate::sim) original_type: String,
    pub(in crate::sim) last_started: Timestamp,
    pub(in crate::sim) first_ran: Option<Timestamp>,
    pub(in crate::sim) type_changed: Option<Timestamp>,
    pub(in crate::sim) stop_forced: bool,
    pub(in crate::sim) ena_modified: bool,
    /// When a queued reboot will take the guest down.
    pub(in crate::sim) reboot_due: Option<Timestamp>,
    /// The outage of its last reboot since it started.
    pub(super) last_reboot: Option<Range<Timestamp>>,
    pub(super) is_rebooting: bool,
    /// When it entered its state in its Auto Scaling group. A state that a fleet file gives has none, and lasts.
    pub(super) scaling_since: Option<Timestamp>,
    /// When the present state began.
    pub(in crate::sim) since: Timestamp,
    /// The state that `since` refers to. If `state` differs, it was edited from outside.
    entered: State,
}

impl Fleet {
    /// Returns its position.
    pub(in crate::sim) fn add_instance(&mut self, instance: Instance, now: Timestamp) -> usize {
        self.instances.push(instance);
        self.launch_new_instances(now);
        self.instances.len() - 1
    }

    pub(in crate::sim) fn launch_new_instances(&mut self, now: Timestamp) {
        let serials = self.instances.iter().map(|it| it.lifecycle.serial);
        let mut serial = serials.max().unwrap_or(0);
        for position in 0..self.instances.len() {
            if self.instances[position].lifecycle.serial == 0 {
                serial += 1;
                let mut instance = std::mem::take(&mut self.instances[position]);
                self.fill_defaults(&mut instance, serial);
                self.add_owner_tags(&mut instance);
                instance.begin_lifecycle(serial, now);
                self.instances[position] = instance;
            }
        }
    }

    pub(super) fn advance_instances(&mut self, now: Timestamp) {
        for position in 0..self.instances.len() {
            self.instances[position].advance(&self.timing, now);
            if let Some(down) = self.instances[position].lifecycle.reboot_due.take_if(|due| *due <= now) {
                self.begin_outage(position, down);
                let lifecycle = &mut self.instances[position].lifecycle;
                lifecycle.last_reboot = Some(down..after_millis(down, self.timing.reboot));
                lifecycle.is_rebooting = true;
            }
            self.instances[position].finish_reboot(now);
        }
    }

    /// Begins to stop or terminate the instance.
    pub(in crate::sim) fn take_down(&mut self, position: usize, state: State, now: Timestamp) {
        self.begin_outage(position, now);
        self.write_instance(position, now).enter(state, now);
    }

    fn fill_defaults(&mut self, instance: &mut Instance, serial: u32) {
        fn fill(field: &mut String, default: &str) {
            if field.is_empty() {
                default.clone_into(field);
            }
        }
        fill(&mut instance.id, &format!("i-{:017x}", FIRST_ID + u64::from(serial)));
        fill(&mut instance.zone, &self.zones()[0]);
        if let Some(spec) = instance.spec() {
            let (intel, hvm) = (spec.architectures.has("x86_64"), spec.virtualization.has("hvm"));
            let unlimited = spec.features.has("burstable") && !spec.name.starts_with("t2.");
            fill(&mut instance.architecture, if intel { "x86_64" } else { "arm64" });
            fill(&mut instance.virtualization, if hvm { "hvm" } else { "paravirtual" });
            fill(&mut instance.credits, if unlimited { "unlimited" } else { "standard" });
        }
        if instance.public_ip.is_none() {
            instance.public_ip = match instance.addressing {
                Addressing::None => None,
                Addressing::Auto => Some(self.issue_public_ip()),
                Addressing::Elastic => Some(format!("198.51.100.{}", serial % 254 + 1)),
            };
        }
    }

    fn add_owner_tags(&self, instance: &mut Instance) {
        let mut tag = |key: &str, value: &str| _ = instance.tags.entry(key.into()).or_insert(value.into());
        if !instance.name.is_empty() {
            tag("Name", &instance.name);
        }
        if let Some(group) = &instance.auto_scaling_group {
            tag("aws:autoscaling:groupName", group);
        }
        if let Some(name) = &instance.stack {
            tag("aws:cloudformation:stack-name", name);
            tag("aws:cloudformation:stack-id", &self.stack_arn(name));
            tag("aws:cloudformation:logical-id", "Instance");
        }
    }
}

impl Instance {
    fn begin_lifecycle(&mut self, serial: u32, now: Timestamp) {
        let earliest = before(now, days(self.age_days));
        let created = after(earliest, Duration::from_mins(serial.into())).min(now);
        let long_settled = matches!(self.state, State::Running | State::Stopped);
        let has_run = !matches!(self.state, State::Pending | State::Stopped);
        self.lifecycle = Lifecycle {
            serial,
            created,
            original_type: self.instance_type.clone(),
            last_started: created,
            first_ran: has_run.then_some(created),
            ..Lifecycle::default()
        };
        let reason = self.state_reason.take();
        self.enter(self.state, if long_settled { created } else { now });
        self.state_reason = reason.or(self.state_reason.take());
    }

    pub(in crate::sim) fn enter(&mut self, state: State, time: Timestamp) {
        self.state = state;
        self.lifecycle.entered = state;
        self.lifecycle.since = time;
        self.lifecycle.reboot_due = None;
        self.lifecycle.last_reboot = None;
        self.lifecycle.is_rebooting = false;
        let is_restart = state == State::Pending && self.lifecycle.first_ran.is_some();
        self.failing_checks |= is_restart && self.breaks_on_reboot;
        let is_up = matches!(state, State::Pending | State::Running);
        self.state_reason = if is_up { None } else { Some(STOPPED_BY_USER.into()) };
        match state {
            State::Pending => self.lifecycle.last_started = time,
            State::Running => self.lifecycle.first_ran = self.lifecycle.first_ran.or(Some(time)),
            State::Stopped if self.addressing == Addressing::Auto => self.public_ip = None,
            State::Terminated => self.public_ip = None,
            State::Stopping | State::Stopped | State::ShuttingDown => {}
        }
    }

    pub(super) fn is_up(&self) -> bool {
        self.state == State::Running && !self.lifecycle.is_rebooting
    }

    fn finish_reboot(&mut self, now: Timestamp) {
        if self.lifecycle.is_rebooting && self.lifecycle.last_reboot.as_ref().is_some_and(|it| it.end <= now)
        {
            self.lifecycle.is_rebooting = false;
            self.failing_checks |= self.breaks_on_reboot;
        }
    }

    /// When its transitional state ends, and in which state.
    pub(super) fn next_transition(&self, timing: &Timing) -> Option<(Timestamp, State)> {
        let (takes, next) = match self.state {
            State::Pending => (timing.start, State::Running),
            State::Stopping if self.stuck_stop && !self.lifecycle.stop_forced => return None,
            State::Stopping => (timing.stop, State::Stopped),
            State::ShuttingDown => (timing.terminate, State::Terminated),
            State::Running | State::Stopped | State::Terminated => return None,
        };
        Some((after_millis(self.lifecycle.since, takes), next))
    }

    fn advance(&mut self, timing: &Timing, now: Timestamp) {
        if self.state != self.lifecycle.entered {
            self.enter(self.state, now);
        }
        let Some((due, next)) = self.next_transition(timing).filter(|(due, _)| *due <= now) else { return };
        if next == State::Running && self.start_fails() {
            self.enter(State::Stopped, due);
            self.state_reason.clone_from(&self.start_falls_back);
        } else {
            self.enter(next, due);
        }
    }

    fn start_fails(&self) -> bool {
        self.start_falls_back.is_some()
            && (self.falls_back_on.is_empty() || self.falls_back_on.contains(&self.instance_type))
    }

    pub(in crate::sim) fn is_listed(&self, now: Timestamp) -> bool {
        self.origin.hidden_until.is_none_or(|until| now >= until)
            && (self.state != State::Terminated || now < after(self.lifecycle.since, TERMINATED_STAYS_LISTED))
    }
}
