//! Resources as the rows of a table or a CSV.

use jiff::Timestamp;

use crate::kinds::{Kind, Resource, batch::Environment};
use crate::model::Lookup;
use crate::render::words;

#[derive(Clone, Copy)]
pub(super) struct Columns {
    pub kind: Kind,
    /// The account and the region.
    pub place: bool,
    pub protection: bool,
    /// For a program: times as in JSON, and a stack's id.
    pub exact: bool,
}

impl Columns {
    pub fn headings(self) -> Vec<&'static str> {
        let own: &[_] = match self.kind {
            Kind::Instance => &["name", "id", "state", "type", "zone", "private_ip", "public_ip"],
            Kind::Stack if self.exact => &["name", "status", "updated", "root", "id"],
            Kind::Stack => &["name", "status", "updated", "root"],
            Kind::Environment => &[
                "name",
                "state",
                "status",
                "type",
                "min",
                "desired",
                "max",
                "instance_types",
                "queues",
                "reason",
            ],
        };
        let flags = ["protected", "stop_protected"].into_iter().take(self.kind.protections().len());
        let place = ["account", "region"].into_iter().filter(|_| self.place);
        place.chain(own.iter().copied()).chain(flags.filter(|_| self.protection)).collect()
    }

    pub fn row(self, resource: &Resource, lookup: &Lookup<'_>) -> Vec<String> {
        let key = resource.key();
        let text = |text: Option<&str>| text.unwrap_or_default().to_owned();
        let time = |at: Timestamp| if self.exact { at.to_string() } else { words::time(at) };
        let mut row = Vec::from_iter(
            [&key.scope.account, &key.scope.region]
                .into_iter()
                .filter(|_| self.place)
                .map(ToString::to_string),
        );
        match resource {
            Resource::Instance(instance) => row.extend([
                text(instance.name()),
                key.id.to_string(),
                instance.state.name().to_owned(),
                instance.instance_type.clone(),
                text(instance.zone.as_deref()),
                text(instance.private_ip.as_deref()),
                text(instance.public_ip.as_deref()),
            ]),
            Resource::Stack(stack) => {
                let updated = stack.updated.or(stack.created).map(time).unwrap_or_default();
                row.extend([stack.name.clone(), stack.status.clone(), updated, text(stack.root_name())]);
                row.extend(self.exact.then(|| key.id.to_string()));
            }
            Resource::Environment(found) => row.extend(environment(found, lookup)),
        }
        let flags = self.kind.protections().iter().filter(|_| self.protection);
        row.extend(flags.map(|which| words::flag(lookup.protection(key, *which).value()).to_owned()));
        row
    }
}

fn environment(environment: &Environment, lookup: &Lookup<'_>) -> Vec<String> {
    let compute = &environment.compute;
    let number = |number: Option<i64>| number.map(|number| number.to_string()).unwrap_or_default();
    let queues = lookup
        .job_queues(&environment.key)
        .value()
        .map(|names| Vec::from_iter(names.iter().cloned()).join(","));
    vec![
        environment.name.clone(),
        environment.state.clone(),
        environment.status.clone(),
        environment.type_name().to_owned(),
        number(compute.min),
        number(compute.desired),
        number(compute.max),
        compute.instance_types.join(","),
        queues.unwrap_or_else(|| "unknown".to_owned()),
        environment.status_reason.clone().filter(|_| environment.status != "VALID").unwrap_or_default(),
    ]
}
