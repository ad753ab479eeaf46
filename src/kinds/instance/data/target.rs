//! An instance's place in a load balancer's target groups.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    str::FromStr,
};

use super::Instance;

/// One target of one group, with all that it takes to register it again.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Registration {
    /// An instance id or an IP address. It comes first, since [`Targets`] is sorted by it.
    pub id: String,
    /// The group's ARN.
    pub group: String,
    pub port: Option<i32>,
    pub zone: Option<String>,
    pub quic_server: Option<String>,
}

impl Registration {
    /// The ARN ends in `targetgroup/NAME/ID`.
    pub fn group_name(&self) -> &str {
        self.group.rsplit('/').nth(1).unwrap_or(&self.group)
    }

    /// `web:80`
    pub fn label(&self) -> String {
        format!("{}{}", self.group_name(), self.port.map(|port| format!(":{port}")).unwrap_or_default())
    }

    pub fn groups(all: &[Self]) -> BTreeSet<&str> {
        all.iter().map(|it| it.group.as_str()).collect()
    }

    /// `admin, web`
    pub fn group_names(all: &[Self]) -> String {
        Vec::from_iter(BTreeSet::from_iter(all.iter().map(Self::group_name))).join(", ")
    }
}

/// As it is stored, and as it stands in a field's name: `GROUP,ID,PORT,ZONE,QUIC`. No part can hold a comma.
impl fmt::Display for Registration {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let optional = [self.port.map(|it| it.to_string()), self.zone.clone(), self.quic_server.clone()];
        let optional = optional.map(Option::unwrap_or_default).join(",");
        out.write_str(format!("{},{},{optional}", self.group, self.id).trim_end_matches(','))
    }
}

impl FromStr for Registration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parts = text.split(',');
        let [group, id, port, zone, quic_server] =
            [(); 5].map(|()| parts.next().filter(|it| !it.is_empty()).map(str::to_owned));
        match (group, id, port.map(|it| it.parse()).transpose()) {
            (Some(group), Some(id), Ok(port)) => Ok(Self { id, group, port, zone, quic_server }),
            _ => Err(format!("{text} is not a target")),
        }
    }
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum TargetState {
    Unhealthy,
    /// It has been deregistered, and still gets to finish its requests.
    Draining,
    /// Its first health checks are under way.
    Initial,
    /// It is registered and gets no requests, as when its instance is stopped.
    Unused,
    /// AWS cannot tell. It may well be serving.
    Unknown,
    /// Its group has no health checks, so it gets requests whatever its state.
    Unchecked,
    Healthy,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TargetHealth {
    pub registration: Registration,
    pub state: TargetState,
    /// AWS's sentence about any state but healthy.
    pub description: Option<String>,
}

impl TargetHealth {
    pub fn is_registered(&self) -> bool {
        self.state != TargetState::Draining
    }

    pub fn is_healthy(&self) -> bool {
        self.state == TargetState::Healthy
    }

    /// Whether it counts towards its group's floor.
    pub fn is_serving(&self) -> bool {
        self.state >= TargetState::Unchecked
    }
}

/// The targets of one group or of many.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Targets {
    sorted: Vec<TargetHealth>,
    /// The groups that were asked for, and no longer exist.
    pub deleted: Vec<String>,
}

impl FromIterator<TargetHealth> for Targets {
    fn from_iter<I: IntoIterator<Item = TargetHealth>>(targets: I) -> Self {
        let mut targets = Vec::from_iter(targets);
        targets.sort_by(|a, b| a.registration.cmp(&b.registration));
        Self { sorted: targets, deleted: Vec::new() }
    }
}

impl Targets {
    pub const NONE: &Self = &Self { sorted: Vec::new(), deleted: Vec::new() };

    pub fn deleted(group: &str) -> Self {
        Self { deleted: vec![group.into()], ..Self::default() }
    }

    pub fn merged<'a>(groups: impl IntoIterator<Item = &'a Self> + Clone) -> Self {
        let deleted = groups.clone().into_iter().flat_map(|it| it.deleted.clone()).collect();
        Self { deleted, ..groups.into_iter().flat_map(Self::iter).cloned().collect() }
    }

    /// Those of `targets` whose group still exists.
    pub fn existing(&self, targets: &[Registration]) -> Vec<Registration> {
        targets.iter().filter(|it| !self.deleted.contains(&it.group)).cloned().collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = &TargetHealth> {
        self.sorted.iter()
    }

    /// Those that are this instance, by its id or by any of its private addresses.
    pub fn of<'a>(&'a self, instance: &Instance) -> Vec<&'a TargetHealth> {
        let addresses = instance.private_ip.iter().chain(&instance.other_addresses).map(String::as_str);
        [&*instance.key.id].into_iter().chain(addresses).flat_map(|id| self.with_id(id)).collect()
    }

    pub fn find(&self, wanted: &Registration) -> Option<&TargetHealth> {
        let is_same = |it: &Registration| (&it.group, it.port) == (&wanted.group, wanted.port);
        self.with_id(&wanted.id).iter().find(|it| is_same(&it.registration))
    }

    /// How many of this group's targets are serving, and how many are registered.
    pub fn count(&self, group: &str) -> (usize, usize) {
        let members = || self.iter().filter(|it| it.registration.group == group && it.is_registered());
        (members().filter(|it| it.is_serving()).count(), members().count())
    }

    pub fn by_group(&self) -> BTreeMap<&str, Self> {
        let mut groups = BTreeMap::<_, Self>::new();
        self.iter()
            .for_each(|it| groups.entry(it.registration.group.as_str()).or_default().sorted.push(it.clone()));
        groups
    }

    fn with_id(&self, id: &str) -> &[TargetHealth] {
        let from = &self.sorted[self.sorted.partition_point(|it| *it.registration.id < *id)..];
        &from[..from.partition_point(|it| it.registration.id == id)]
    }
}

/// The targets that a step takes out of their groups.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Drain {
    pub targets: Vec<Registration>,
    /// The longest deregistration delay among the groups. Only the estimate and the countdown go by it.
    pub seconds: u32,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registration_is_read_back_from_its_text() {
        for text in
            ["arn:g/web/1,i-1", "arn:g/web/1,i-1,80", "arn:g/web/1,2001:db8::1,443,all", "g,i-1,443,,0xa1"]
        {
            assert_eq!(text.parse::<Registration>().unwrap().to_string(), text);
        }
        assert!(["g", "g,i-1,http"].iter().all(|text| text.parse::<Registration>().is_err()));
    }
}
