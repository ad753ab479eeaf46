//! Each question that a lookup can be asked, with the type of its answer.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::kinds::{
    Resource,
    instance::{
        Advice, Attribute, Health, Image, Instance, Modification, NetworkInterface, Part, PartRead,
        PastLaunch, Platform, ReservedInstances, ScalingGroup, SecurityGroup, Snapshot, Subnet, Targets,
        TemplateChoice, TemplateVersion, TypeSpec, Volume, VolumePrices,
    },
    stack::{
        ChangeSet, Deployment, Drift, Forecast, Stack, StackEvent, StackFact, StackRead, StackResource,
        Summary, Template,
    },
};
use crate::model::{Claim, Fact, Known, Lookup, Protection, Read, ResourceKey, Scope, Value, Withheld};

/// A closure that gives the value if its argument fits the pattern.
macro_rules! unpack {
    ($pattern:pat => $value:expr) => {
        |fact| if let $pattern = fact { Some($value) } else { None }
    };
}

impl<'a> Lookup<'a> {
    pub fn listing(&self, read: Read) -> Known<'a, &'a [Resource]> {
        self.ask(read, unpack!(Fact::Listing(resources) => resources.as_slice()))
    }

    pub fn text(&self, read: Read) -> Known<'a, Option<&'a str>> {
        self.ask(read, unpack!(Fact::Text(text) => text.as_deref()))
    }

    pub fn names(&self, read: Read) -> Known<'a, &'a BTreeSet<String>> {
        self.ask(read, unpack!(Fact::Names(names) => names))
    }

    pub fn resource(&self, key: &ResourceKey) -> Known<'a, Option<&'a Resource>> {
        self.ask(Read::Resource(key.clone()), unpack!(Fact::Resource(resource) => resource.as_ref()))
    }

    pub fn protection(&self, key: &ResourceKey, which: Protection) -> Known<'a, bool> {
        self.ask(Read::Protection(key.clone(), which), unpack!(Fact::Flag(on) => *on))
    }

    pub fn job_queues(&self, key: &ResourceKey) -> Known<'a, &'a BTreeSet<String>> {
        self.names(Read::JobQueues(key.clone()))
    }

    pub fn claim(&self, key: &ResourceKey) -> Known<'a, Option<&'a Claim>> {
        self.ask(Read::Claims, unpack!(Fact::Claims(claims) => claims.get(key)))
    }
}

/// Instances, and their types.
impl<'a> Lookup<'a> {
    pub fn health(&self, key: &ResourceKey) -> Known<'a, &'a Health> {
        self.ask(Read::Health(key.clone()), unpack!(Fact::Health(health) => health))
    }

    pub fn attribute(&self, key: &ResourceKey, attribute: Attribute) -> Known<'a, &'a Value> {
        self.ask(Read::Attribute(key.clone(), attribute), unpack!(Fact::Value(value) => value))
    }

    pub fn volumes(&self, key: &ResourceKey) -> Known<'a, &'a [Volume]> {
        self.ask(Read::Volumes(key.clone()), unpack!(Fact::Volumes(volumes) => volumes.as_slice()))
    }

    pub fn current_volumes(&self, key: &ResourceKey) -> Known<'a, &'a [Volume]> {
        self.ask(Read::CurrentVolumes(key.clone()), unpack!(Fact::Volumes(volumes) => volumes.as_slice()))
    }

    pub fn modification(&self, key: &ResourceKey, volume_id: &str) -> Known<'a, Option<&'a Modification>> {
        let read = Read::Modification(key.clone(), volume_id.to_owned());
        self.ask(read, unpack!(Fact::Modification(latest) => latest.as_deref()))
    }

    pub fn snapshots(&self, key: &ResourceKey, run: &str) -> Known<'a, &'a [Snapshot]> {
        self.ask(
            Read::Snapshots(key.clone(), run.to_owned()),
            unpack!(Fact::Snapshots(all) => all.as_slice()),
        )
    }

    pub fn volume_prices(&self) -> Known<'a, VolumePrices<'a>> {
        self.ask(Read::VolumePrices, unpack!(Fact::Prices(prices) => VolumePrices(prices)))
    }

    /// `None` too for advice about a type that the instance no longer has.
    pub fn advice(&self, instance: &Instance) -> Known<'a, Option<&'a Advice>> {
        let advice = self.ask(Read::Advice(instance.key.clone()), unpack!(Fact::Advice(it) => it.as_deref()));
        advice.map(|it| it.filter(|it| it.instance_type == instance.instance_type))
    }

    pub fn reserved_instances(&self) -> Known<'a, &'a [ReservedInstances]> {
        self.ask(Read::ReservedInstances, unpack!(Fact::ReservedInstances(all) => all.as_slice()))
    }

    pub fn catalogue(&self) -> Known<'a, &'a BTreeMap<String, TypeSpec>> {
        self.ask(Read::Catalogue, unpack!(Fact::Types(types) => &**types))
    }

    /// `None` when the region has no such type. The catalogue may be older than the type, so only
    /// a read by name can say that.
    pub fn instance_type(&self, name: &str) -> Known<'a, Option<&'a TypeSpec>> {
        if let Some(Ok(Fact::Types(types))) = self.peek(Read::Catalogue)
            && let Some(spec) = types.get(name)
        {
            return Known::Is(Some(spec));
        }
        self.ask(Read::Type(name.to_owned()), unpack!(Fact::Types(types) => types.get(name)))
    }

    pub fn prices(&self, platform: &Platform) -> Known<'a, &'a BTreeMap<String, f64>> {
        self.ask(Read::Prices(platform.clone()), unpack!(Fact::Prices(prices) => &**prices))
    }

    /// One price. The whole list is many pages, so it is used only if it is already here.
    pub fn price(&self, platform: &Platform, name: &str) -> Option<f64> {
        let read = match self.peek(Read::Prices(platform.clone())) {
            Some(_) => Read::Prices(platform.clone()),
            None => Read::Price(platform.clone(), name.to_owned()),
        };
        self.ask(read, unpack!(Fact::Prices(prices) => prices.get(name).copied())).value()?
    }
}

/// Load balancers.
impl<'a> Lookup<'a> {
    /// All the targets in the instance's VPC. A terminated instance has none.
    pub fn targets_near(&self, instance: &Instance) -> Known<'a, &'a Targets> {
        let Some(vpc_id) = instance.vpc_id.clone() else { return Known::Is(Targets::NONE) };
        self.ask(Read::TargetScan(instance.key.scope.clone(), vpc_id), unpack!(Fact::Targets(all) => &**all))
    }

    pub fn targets_in(&self, scope: &Scope, group: &str) -> Known<'a, &'a Targets> {
        self.ask(Read::TargetGroup(scope.clone(), group.into()), unpack!(Fact::Targets(all) => &**all))
    }

    pub fn drain_seconds(&self, scope: &Scope, group: &str) -> Known<'a, u32> {
        self.ask(
            Read::DrainSeconds(scope.clone(), group.into()),
            unpack!(Fact::Value(it) => it.number()?.try_into().ok()?),
        )
    }
}

/// Auto Scaling groups.
impl<'a> Lookup<'a> {
    pub fn group(&self, scope: &Scope, name: &str) -> Known<'a, Option<&'a ScalingGroup>> {
        let read = Read::Groups(scope.clone(), Some(name.into()));
        self.ask(read, unpack!(Fact::Groups(all) => all.iter().find(|it| it.name == name)))
    }

    pub fn all_groups(&self, scope: &Scope) -> Known<'a, &'a [ScalingGroup]> {
        self.ask(Read::Groups(scope.clone(), None), unpack!(Fact::Groups(all) => &**all))
    }

    pub fn group_template(
        &self,
        scope: &Scope,
        choice: &TemplateChoice,
    ) -> Known<'a, Option<&'a TemplateVersion>> {
        let template =
            |part: &'a Part| if let Part::Template(found) = part { Some(found.as_deref()) } else { None };
        self.ask(
            Read::GroupTemplate(scope.clone(), choice.clone()),
            unpack!(Fact::Part(part) => template(part)?),
        )
    }
}

/// Launches, and what they are made of.
impl<'a> Lookup<'a> {
    fn part<T>(&self, read: PartRead, unpack: impl FnOnce(&'a Part) -> Option<T>) -> Known<'a, T> {
        self.ask(Read::Part(read), unpack!(Fact::Part(part) => unpack(part)?))
    }

    pub fn image(&self, id: &str) -> Known<'a, Option<&'a Image>> {
        self.part(PartRead::Image(id.to_owned()), unpack!(Part::Image(image) => image.as_ref()))
    }

    pub fn subnet(&self, id: &str) -> Known<'a, Option<&'a Subnet>> {
        self.part(PartRead::Subnet(id.to_owned()), unpack!(Part::Subnets(subnets) => subnets.first()))
    }

    pub fn default_subnets(&self) -> Known<'a, &'a [Subnet]> {
        self.part(PartRead::DefaultSubnets, unpack!(Part::Subnets(subnets) => subnets.as_slice()))
    }

    pub fn security_groups(&self, vpc_id: &str) -> Known<'a, &'a [SecurityGroup]> {
        self.part(PartRead::Groups(vpc_id.to_owned()), unpack!(Part::Groups(groups) => groups.as_slice()))
    }

    pub fn network_interface(&self, id: &str) -> Known<'a, Option<&'a NetworkInterface>> {
        self.part(PartRead::Interface(id.to_owned()), unpack!(Part::Interface(found) => found.as_ref()))
    }

    pub fn interface_at(&self, vpc_id: &str, address: &str) -> Known<'a, Option<&'a NetworkInterface>> {
        let read = PartRead::InterfaceAt { vpc_id: vpc_id.to_owned(), address: address.to_owned() };
        self.part(read, unpack!(Part::Interface(found) => found.as_ref()))
    }

    pub fn launch_template(&self, choice: &TemplateChoice) -> Known<'a, Option<&'a TemplateVersion>> {
        self.part(PartRead::Template(choice.clone()), unpack!(Part::Template(found) => found.as_deref()))
    }

    pub fn past_launches(&self) -> Known<'a, &'a [PastLaunch]> {
        self.ask(Read::Launches, unpack!(Fact::Launches(launches) => launches.as_slice()))
    }
}

/// Stacks.
impl<'a> Lookup<'a> {
    fn of_stack<T>(
        &self,
        key: &ResourceKey,
        read: StackRead,
        unpack: impl FnOnce(&'a StackFact) -> Option<T>,
    ) -> Known<'a, T> {
        self.ask(Read::Stack(key.clone(), read), unpack!(Fact::Stack(fact) => unpack(fact)?))
    }

    /// `None` also for one that has been deleted.
    pub fn stack(&self, key: &ResourceKey) -> Known<'a, Option<&'a Stack>> {
        self.resource(key).map(|found| found.and_then(Resource::stack).filter(|stack| !stack.is_gone()))
    }

    pub fn template(&self, key: &ResourceKey, change_set: Option<&str>) -> Known<'a, &'a str> {
        let read = StackRead::Template(change_set.map(str::to_owned));
        self.text(Read::Stack(key.clone(), read)).map(Option::unwrap_or_default)
    }

    pub fn summary(&self, key: &ResourceKey, template: Option<&Template>) -> Known<'a, &'a Summary> {
        self.of_stack(key, StackRead::Summary(template.cloned()), unpack!(StackFact::Summary(it) => it))
    }

    pub fn stack_resources(&self, key: &ResourceKey) -> Known<'a, &'a [StackResource]> {
        self.of_stack(key, StackRead::Resources, unpack!(StackFact::Resources(all) => all.as_slice()))
    }

    pub fn stack_events(&self, key: &ResourceKey) -> Known<'a, &'a [StackEvent]> {
        self.of_stack(key, StackRead::Events, unpack!(StackFact::Events(all) => all.as_slice()))
    }

    pub fn change_sets(&self, key: &ResourceKey) -> Known<'a, &'a [ChangeSet]> {
        self.of_stack(key, StackRead::ChangeSets, unpack!(StackFact::ChangeSets(all) => all.as_slice()))
    }

    /// `None` unless it is waiting.
    pub fn change_set(&self, key: &ResourceKey, name: &str) -> Known<'a, Option<&'a ChangeSet>> {
        let read = StackRead::ChangeSet(name.to_owned());
        self.of_stack(key, read, unpack!(StackFact::ChangeSet(set) => set.as_ref()))
    }

    pub fn drift(&self, key: &ResourceKey) -> Known<'a, &'a Drift> {
        self.of_stack(key, StackRead::Drift, unpack!(StackFact::Drift(drift) => drift))
    }

    pub fn forecast(&self, key: &ResourceKey, deployment: &Deployment) -> Known<'a, Option<&'a Forecast>> {
        let read = StackRead::Forecast(Arc::new(deployment.clone()));
        self.of_stack(key, read, unpack!(StackFact::Forecast(forecast) => forecast.as_ref()))
    }

    /// The same, with its text.
    pub fn withheld(&self, withheld: &Withheld) -> Known<'a, Withheld> {
        if withheld.text().is_some() {
            return Known::Is(withheld.clone());
        }
        self.ask(Read::Withheld(withheld.origin.clone()), unpack!(Fact::Withheld(read) => read.clone()))
    }
}
