//! Turns the edits of instances that go through their owner into edits of stacks.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{
    deployed::Unresolved,
    owner::{Owner, Stacks},
};
use crate::kinds::{
    Resource,
    instance::{Instance, State},
    stack::{Effect, Parameter, ResizedInstance, Stack},
};
use crate::model::{Change, Code, Edit, Finding, Lookup, Power, Protection, ResourceKey, phrase::listed};

type Edits<'a> = [(&'a Resource, Edit)];

/// What became of the edits, for the changes that are planned from them.
#[derive(Default)]
pub(crate) struct Routes {
    findings: HashMap<ResourceKey, Finding>,
}

/// The instances that want something of one parameter, by their position among the edits.
struct Demand<'a> {
    root: &'a Resource,
    askers: Vec<(usize, &'a Instance, String)>,
}

impl Routes {
    /// Moves each type that a stack's parameter decides from the instance's edit to the stack's, which is
    /// added if there is none.
    pub fn take<'a>(edits: &mut Vec<(&'a Resource, Edit)>, lookup: &Lookup<'a>) -> Self {
        let mut routes = Self::default();
        let mut stacks = Stacks::new(lookup);
        let mut demands = BTreeMap::new();
        for (position, (resource, edit)) in edits.iter_mut().enumerate() {
            let Some(instance) =
                (*resource).instance().filter(|it| edit.instance.through_owner && !it.is_gone())
            else {
                continue;
            };
            let Some(wanted) = edit.instance.instance_type.clone() else { continue };
            match stacks.owner(instance, &wanted) {
                Ok(Owner::None) => continue,
                Ok(Owner::Parameter(root, name)) => {
                    let demand =
                        demands.entry((root.key(), name)).or_insert(Demand { root, askers: Vec::new() });
                    demand.askers.push((position, instance, wanted));
                }
                Ok(Owner::Agrees(stack)) => routes.catch_up(instance, edit, stack),
                Ok(Owner::MayAgree(why)) => {
                    let message = format!("it is {wanted} already, but its template may differ: {why}");
                    routes.report(instance, Code::Owner.warning(message).remedy("check the template there"));
                }
                Err(Unresolved::Blocked(finding)) => routes.report(instance, finding),
                Err(Unresolved::Unread) => edit.instance.instance_type = None,
            }
            edit.instance.through_owner = false;
        }
        for ((_, parameter), demand) in demands {
            routes.meet(&parameter, demand, edits);
        }
        routes
    }

    fn report(&mut self, instance: &Instance, finding: Finding) {
        self.findings.insert(instance.key.clone(), finding);
    }

    fn meet<'a>(&mut self, parameter: &str, demand: Demand<'a>, edits: &mut Vec<(&'a Resource, Edit)>) {
        let Demand { root, askers } = demand;
        let (Some(stack), Some((.., wanted))) = (root.stack(), askers.first()) else { return };
        let own = edits.iter().position(|(resource, _)| resource.key() == root.key());
        let own_edit = own.map(|position| &edits[position].1);
        // A stack shows the new value from the start of an update, so only one at rest can be believed.
        let is_set = stack.is_ready() && stack.parameters.get(parameter) == Some(wanted);
        let obstacle = disagreement(stack, parameter, &askers, own_edit)
            .or_else(|| own_edit.filter(|_| !is_set).and_then(|edit| cannot_join(stack, edit)));
        if let Some(finding) = obstacle {
            return askers.iter().for_each(|(_, instance, _)| self.report(instance, finding.clone()));
        }
        if is_set {
            for (position, instance, _) in &askers {
                self.catch_up(instance, &mut edits[*position].1, &stack.name);
            }
            return;
        }
        askers.iter().for_each(|(position, ..)| edits[*position].1.instance.instance_type = None);
        let own = own.unwrap_or_else(|| {
            edits.push((root, Edit::default()));
            edits.len() - 1
        });
        let edit = &mut edits[own].1.stack;
        edit.parameters.insert(parameter.to_owned(), Parameter::Plain(wanted.clone()));
        edit.resizes.insert(parameter.to_owned(), askers.iter().map(|it| it.1.key.id.to_string()).collect());
    }

    /// For an instance whose stack asks for the wanted type already, so that no update would change it.
    fn catch_up(&mut self, instance: &Instance, edit: &mut Edit, stack: &str) {
        let now = &instance.instance_type;
        let Some(wanted) = edit.instance.instance_type.clone().filter(|wanted| wanted != now) else { return };
        let finding = match instance.scaling_group() {
            Some(group) => {
                edit.instance.instance_type = None;
                let message =
                    format!("it stays {now}, though stack {stack} has group {group} launch {wanted}");
                Code::NotInPlace.warning(message).remedy("resize it in place, or let the group replace it")
            }
            None => {
                let message = format!("stack {stack} asks for {wanted} already, so it is resized in place");
                Code::StackOwned.warning(message).remedy("that ends the drift of its type")
            }
        };
        self.report(instance, finding);
    }

    /// Adds what the routing found. `edits` are those that it left.
    pub fn annotate(&mut self, change: &mut Change, edits: &Edits<'_>) {
        if let Some(finding) = self.findings.remove(&change.key) {
            change.findings.retain(|it| it.code != Code::StackOwned || finding.code != Code::StackOwned);
            change.report(finding);
        }
        let touched: HashMap<_, _> = change.taken_down().collect();
        if touched.is_empty() {
            return;
        }
        let clash = |(resource, edit): &(&Resource, Edit)| {
            let resized = touched.get(resource.key())?;
            let what = clash(resource.instance()?, edit, resized)?;
            let message =
                format!("{} cannot {what} in the run in which its stack resizes it", resized.label());
            Some(Code::Owner.blocker(message).remedy("apply one, then the other"))
        };
        let clashes: Vec<_> = edits.iter().filter_map(clash).collect();
        change.findings.extend(clashes);
    }
}

/// What in an instance's own edit would race with its stack's update, or be undone by it.
fn clash(instance: &Instance, edit: &Edit, resized: &ResizedInstance) -> Option<String> {
    let mut rest = edit.clone();
    rest.power.take_if(|power| *power == Power::Start && instance.state == State::Running);
    rest.instance.instance_type.take_if(|it| *it == resized.after && *it == resized.before);
    rest.instance.ebs_optimized.take_if(|on| Some(*on) == instance.ebs_optimized);
    Some(if let Some(power) = rest.power {
        format!("be asked to {}", power.verb())
    } else if let Some(other) = &rest.instance.instance_type {
        format!("be made {other} in place")
    } else if rest.instance.ebs_optimized.is_some() {
        "change its EBS optimisation".into()
    } else if rest.instance.snapshot {
        "have snapshots taken".into()
    } else if rest.protection.get(&Protection::Stop) == Some(&true) {
        "get stop protection".into()
    } else if resized.effect == Effect::Replaced && !rest.is_empty() {
        "get settings that its replacement would lack".into()
    } else {
        return None;
    })
}

fn disagreement(
    stack: &Stack,
    parameter: &str,
    askers: &[(usize, &Instance, String)],
    own_edit: Option<&Edit>,
) -> Option<Finding> {
    let mut wishes = BTreeMap::<&str, BTreeSet<&str>>::new();
    for (_, instance, wanted) in askers {
        wishes.entry(wanted).or_default().insert(instance.name().unwrap_or(&instance.key.id));
    }
    if let Some(given) = own_edit.and_then(|edit| edit.stack.parameters.get(parameter)) {
        // What is given for a stack may be a secret, so it is compared and not shown.
        let same = wishes.keys().copied().find(|wanted| given.text() == Some(*wanted));
        wishes.entry(same.unwrap_or("another value")).or_default().insert("the stack itself");
    }
    let wishes: Vec<_> =
        wishes.into_iter().map(|(wanted, who)| format!("{wanted} for {}", listed(who))).collect();
    let message = format!("parameter {parameter} of stack {} cannot be {}", stack.name, wishes.join(" and "));
    (wishes.len() > 1).then(|| Code::Owner.blocker(message).remedy("give one type to all that share it"))
}

/// Why the parameter cannot be changed together with the rest of the stack's edit.
fn cannot_join(stack: &Stack, edit: &Edit) -> Option<Finding> {
    let what = match () {
        () if edit.removes() => "deletes",
        () if edit.stack.template.is_some() => "gives a template to",
        () if edit.stack.waiting.is_some() || edit.stack.for_review => "handles a change set of",
        () => return None,
    };
    let message = format!("its type is a parameter of stack {}, which the request also {what}", stack.name);
    Some(Code::Owner.blocker(message).remedy("apply one, then the other"))
}
