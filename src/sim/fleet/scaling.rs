//! What an Auto Scaling group does by itself: standby, health checks, replacement and scaling.

use jiff::Timestamp;

use super::{
    Fleet, HealthCheck, Instance, Origin, ScalingGroup, State, Target, TargetGroup,
    scaling_group::{ENTERING_STANDBY, IN_SERVICE, PENDING, STANDBY, TERMINATING},
};
use crate::sim::clock::after_millis;

impl Fleet {
    /// Returns whether anything changed, in which case more may follow at the same instant.
    pub(super) fn advance_groups(&mut self, now: Timestamp) -> bool {
        let mut changed = false;
        for index in 0..self.scaling_groups.len() {
            if self.scaling_groups[index].created.is_none() {
                self.adopt_members(index, now);
            }
            let group = self.scaling_groups[index].clone();
            for position in self.positions_in(&group) {
                changed |= self.finish_transition(&group, position, now);
                if self.must_replace(&group, &self.instances[position], now) {
                    self.move_member(&group, position, TERMINATING, now);
                    self.scaling_groups[index].replaced += 1;
                    changed = true;
                }
            }
            changed |= !group.implied && self.scale(&group, now);
        }
        changed
    }

    /// Puts a member into a lifecycle state, and into or out of the group's target groups with it.
    pub(in crate::sim) fn move_member(
        &mut self,
        group: &ScalingGroup,
        position: usize,
        state: &str,
        now: Timestamp,
    ) {
        let member = &mut self.instances[position];
        member.scaling_state = (state != IN_SERVICE).then(|| state.to_owned());
        member.lifecycle.scaling_since = Some(now);
        let can_register = member.state == State::Running && !group.suspends("AddToLoadBalancer");
        for table in self.target_groups.iter_mut().filter(|it| group.target_groups.contains(&it.name)) {
            match state {
                IN_SERVICE if can_register => register(table, member, Some(now)),
                ENTERING_STANDBY | TERMINATING => {
                    for target in table.targets.iter_mut().filter(|it| member.has_name_or_id(&it.instance)) {
                        target.deregistered.get_or_insert(now);
                    }
                }
                _ => {}
            }
        }
    }

    /// With the terminated ones, which the group may have yet to notice.
    fn positions_in(&self, group: &ScalingGroup) -> Vec<usize> {
        let is_in = |it: &usize| self.instances[*it].auto_scaling_group.as_ref() == Some(&group.name);
        (0..self.instances.len()).filter(is_in).collect()
    }

    /// Makes a new table and its members look as if the group had launched them long ago.
    fn adopt_members(&mut self, index: usize, now: Timestamp) {
        let mut group = self.scaling_groups[index].clone();
        group.created = self.members(&group.name).map(|it| it.lifecycle.created).min().or(Some(now));
        group.desired.get_or_insert(self.capacity(&group.name).max(group.min));
        let template = self.group_template(&group).map(|(number, it)| (it.name.clone(), number));
        for position in self.positions_in(&group) {
            let member = &mut self.instances[position];
            member.origin.template.clone_from(&template);
            if member.state == State::Terminated {
                member.scaling_state = Some(TERMINATING.into());
            }
            for table in self.target_groups.iter_mut().filter(|it| group.target_groups.contains(&it.name)) {
                let is_listed = table.targets.iter().any(|it| member.has_name_or_id(&it.instance));
                if member.group_state() == IN_SERVICE && !is_listed {
                    register(table, member, None);
                }
            }
        }
        self.scaling_groups[index] = group;
    }

    fn finish_transition(&mut self, group: &ScalingGroup, position: usize, now: Timestamp) -> bool {
        let member = &self.instances[position];
        let Some(since) = member.lifecycle.scaling_since else { return false };
        let is_due = now >= after_millis(since, self.timing.standby);
        let has_drained = || !self.target_states(group, member, now).concat().contains(&"draining");
        match member.group_state() {
            ENTERING_STANDBY if is_due && has_drained() => self.move_member(group, position, STANDBY, now),
            PENDING if is_due && member.state != State::Pending => {
                self.move_member(group, position, IN_SERVICE, now);
            }
            TERMINATING if !member.state.is_ended() && has_drained() => {
                self.take_down(position, State::ShuttingDown, now);
            }
            _ => return false,
        }
        true
    }

    /// For each target group of the group, the states of the member's targets in it.
    fn target_states(
        &self,
        group: &ScalingGroup,
        member: &Instance,
        now: Timestamp,
    ) -> Vec<Vec<&'static str>> {
        let states = |table: &TargetGroup| {
            let targets = table.targets.iter().filter(|it| member.has_name_or_id(&it.instance));
            targets.filter_map(|it| self.view_target(table, it, now)).map(|it| it.state).collect()
        };
        self.target_groups.iter().filter(|it| group.target_groups.contains(&it.name)).map(states).collect()
    }

    /// Only members in service are checked. The grace period does not excuse one that is not running.
    pub(in crate::sim) fn is_healthy_member(
        &self,
        group: &ScalingGroup,
        member: &Instance,
        now: Timestamp,
    ) -> bool {
        if member.group_state() != IN_SERVICE || group.suspends("HealthCheck") {
            return true;
        }
        let is_failing = |states: &Vec<&str>| {
            let is_out = states.iter().all(|state| *state == "draining");
            states.contains(&"unhealthy") || (is_out && !group.suspends("AddToLoadBalancer"))
        };
        let checks_targets = group.health_check == HealthCheck::Elb && now >= group.grace_end(member);
        matches!(member.state, State::Pending | State::Running)
            && !(checks_targets && self.target_states(group, member, now).iter().any(is_failing))
    }

    fn must_replace(&self, group: &ScalingGroup, member: &Instance, now: Timestamp) -> bool {
        let is_allowed =
            !group.implied && !group.suspends("ReplaceUnhealthy") && !group.suspends("Terminate");
        is_allowed && !self.is_healthy_member(group, member, now)
    }

    /// Launches or terminates one member, if that brings the group nearer to its desired capacity.
    fn scale(&mut self, group: &ScalingGroup, now: Timestamp) -> bool {
        let (capacity, desired) = (self.capacity(&group.name), group.desired_capacity());
        if capacity < desired
            && !group.suspends("Launch")
            && let Some(instance) = self.new_member(group)
        {
            let position = self.add_instance(instance, now);
            self.move_member(group, position, PENDING, now);
            return true;
        }
        let is_in_service = |it: &Instance| it.is_member_of(&group.name) && it.group_state() == IN_SERVICE;
        if capacity > desired
            && !group.suspends("Terminate")
            && let Some(oldest) = self.instances.iter().position(is_in_service)
        {
            self.move_member(group, oldest, TERMINATING, now);
            return true;
        }
        false
    }

    /// `None` if the launch would fail: the version is deleted, or no zone has the type.
    fn new_member(&self, group: &ScalingGroup) -> Option<Instance> {
        let version = match group.launch_template {
            Some(_) => Some(self.group_template(group)?),
            None => None,
        };
        let template = version.map(|(_, it)| it.clone()).unwrap_or_default();
        let image = self.images().into_iter().find(|it| Some(&it.id) == template.image.as_ref());
        let base = image.map(|it| it.instance()).unwrap_or_default();
        let first_type =
            self.positions_in(group).first().map(|it| &self.instances[*it].lifecycle.original_type);
        let chosen = group.overrides.first().or(template.instance_type.as_ref()).or(first_type);
        let instance_type = chosen.unwrap_or(&base.instance_type).clone();
        let has_type =
            |zone: &String| self.offers(&instance_type, zone) && !self.sold_out.contains(&instance_type);
        let load = |zone: &String| {
            self.members(&group.name).filter(|it| it.counts_as_capacity() && it.zone == *zone).count()
        };
        Some(Instance {
            zone: self.zones().into_iter().filter(has_type).min_by_key(load)?,
            instance_type,
            state: State::Pending,
            age_days: 0,
            tags: template.tags.into_iter().chain(group.tags.clone()).collect(),
            cpu_options: template.cpu_options,
            credits: template.credits.unwrap_or_default(),
            auto_scaling_group: Some(group.name.clone()),
            origin: Origin {
                user_data: template.user_data,
                template: version.map(|(number, it)| (it.name.clone(), number)),
                ..Origin::default()
            },
            ..base
        })
    }
}

/// On the target group's own port, the only one that a group knows. A registered target is left as it is.
fn register(table: &mut TargetGroup, member: &Instance, registered: Option<Timestamp>) {
    let is_same =
        |it: &Target| member.has_name_or_id(&it.instance) && it.port.is_none_or(|port| port == table.port);
    let target = Target { instance: member.id.clone(), registered, ..Target::default() };
    match table.targets.iter().position(is_same) {
        Some(position) if table.targets[position].deregistered.is_none() => {}
        Some(position) => table.targets[position] = target,
        None => table.targets.push(target),
    }
}
