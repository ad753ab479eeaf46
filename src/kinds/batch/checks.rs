//! Checks for what Batch would refuse, and for side effects of an update.

use std::collections::BTreeMap;

use strum::IntoEnumIterator;

use super::{
    BatchSetting::{self, *},
    Environment,
    desired::{self, DesiredEnvironment},
};
use crate::kinds::common::findings::{aws_cli, unchecked};
use crate::model::{Code, Finding, Known, Lookup, Value, phrase::in_words};

const RECREATE: &str =
    "create another environment with that setting, move the job queues to it, and delete this one";

type Check = fn(&DesiredEnvironment<'_>) -> Option<Finding>;

const CHECKS: [Check; 16] = [
    inapplicable,
    malformed_ids,
    missing,
    range,
    below_desired,
    strategy,
    fargate_limits,
    fixed_at_creation,
    resource_type,
    service_role,
    back_to_best_fit,
    desired_on_eks,
    template_overrides,
    replacement,
    hard_to_change,
    idle_capacity,
];

pub(super) fn all(desired: &DesiredEnvironment<'_>, lookup: &Lookup<'_>) -> Vec<Finding> {
    CHECKS.iter().filter_map(|check| check(desired)).chain(instance_types(desired, lookup)).collect()
}

/// The items as a phrase. `None` if there are none.
fn list<'a>(items: impl IntoIterator<Item = &'a str>) -> Option<String> {
    Some(in_words(items)).filter(|text| !text.is_empty())
}

fn inapplicable(desired: &DesiredEnvironment<'_>) -> Option<Finding> {
    let name = desired.type_name();
    // An undo takes the bid back to its default together with the type.
    let resets_bid =
        |setting: BatchSetting| setting == Bid && desired.number(Bid) == Some(100) && desired.now.is_some();
    let extra = desired.changed.keys().filter(|it| !desired::applies(**it, &name) && !resets_bid(**it));
    let extra = list(extra.map(|setting| setting.name()))?;
    let finding = Code::BadSetting.blocker(format!("an environment of type {name} takes no {extra}"));
    Some(finding.remedy("leave that out"))
}

fn malformed_ids(desired: &DesiredEnvironment<'_>) -> Option<Finding> {
    let kinds = [(Subnets, "subnet-"), (SecurityGroups, "sg-"), (Image, "ami-")];
    kinds.into_iter().filter(|(setting, _)| desired.changes(*setting)).find_map(|(setting, prefix)| {
        let is_id = |item: &&str| {
            let digits = item.strip_prefix(prefix).unwrap_or_default();
            !digits.is_empty() && digits.chars().all(|digit| matches!(digit, '0'..='9' | 'a'..='f'))
        };
        let bad =
            list(desired.after(setting).items().iter().map(String::as_str).filter(|item| !is_id(item)))?;
        let finding = Code::BadSetting.blocker(format!("{} cannot have {bad}", setting.name()));
        Some(finding.remedy(format!("give an id, such as {prefix}0123456789abcdef0")))
    })
}

fn missing(desired: &DesiredEnvironment<'_>) -> Option<Finding> {
    let name = desired.type_name();
    let is_needed = |setting: BatchSetting| match setting {
        Max | Subnets | InstanceTypes | InstanceRole => desired::applies(setting, &name),
        SecurityGroups => desired::applies(setting, &name) && desired.after(LaunchTemplate) == Value::Absent,
        SpotFleetRole => name == "SPOT" && desired.text(Strategy) == "BEST_FIT",
        ServiceRole => name == "UNMANAGED" || desired.changes(ServiceRole),
        _ => false,
    };
    let is_affected = |setting: BatchSetting| {
        desired.now.is_none()
            || desired.changes(setting)
            || (setting == SecurityGroups && desired.changes(LaunchTemplate))
    };
    let is_lacking =
        |it: &BatchSetting| is_needed(*it) && is_affected(*it) && desired.after(*it) == Value::Absent;
    let lacking = list(BatchSetting::iter().filter(is_lacking).map(BatchSetting::name))?;
    Some(match desired.now {
        Some(_) => Code::MissingSetting
            .blocker(format!("it cannot be left without {lacking}"))
            .remedy("give a value"),
        None => Code::MissingSetting
            .blocker(format!("it does not exist, and a new one of type {name} needs {lacking}"))
            .remedy("add that to create it; if it should exist, check the spelling and the region"),
    })
}

fn range(desired: &DesiredEnvironment<'_>) -> Option<Finding> {
    let (min, max) = (desired.number(Min).unwrap_or(0), desired.number(Max)?);
    let desired = desired.number(Desired).filter(|_| desired.changes(Desired));
    let message = match desired {
        _ if min > max => format!("the minimum of {min} vCPUs is above the maximum of {max}"),
        Some(desired) if !(min..=max).contains(&desired) => {
            format!("{desired} desired vCPUs is not between the minimum of {min} and the maximum of {max}")
        }
        _ => return None,
    };
    Some(Code::VcpuRange.blocker(message).remedy("keep minv_cpus ≤ desiredv_cpus ≤ maxv_cpus"))
}

fn below_desired(desired: &DesiredEnvironment<'_>) -> Option<Finding> {
    let (scaled, max) = (desired.now?.compute.desired?, desired.number(Max)?);
    let message = format!("Batch has scaled it to {scaled} vCPUs, and refuses a maximum of {max} below that");
    let floor = desired.now?.compute.min.filter(|min| *min > max);
    let remedy = match floor {
        Some(min) => format!(
            "its minimum of {min} holds it there: lower minv_cpus alone, and the maximum once Batch has scaled it down"
        ),
        None => format!(
            "keep at least {scaled}, or try again once Batch has scaled it down, which disabling it hastens"
        ),
    };
    (desired.changes(Max) && max < scaled).then(|| Code::VcpuRange.blocker(message).remedy(remedy))
}

fn strategy(desired: &DesiredEnvironment<'_>) -> Option<Finding> {
    let (strategy, name) = (desired.text(Strategy), desired.type_name());
    let only_for = desired::type_for_strategy(&strategy)?;
    let message = format!("the strategy {strategy} is only for type {only_for}, not {name}");
    (only_for != name && desired::applies(Strategy, &name))
        .then(|| Code::BadSetting.blocker(message).remedy("BEST_FIT_PROGRESSIVE suits both"))
}

fn fargate_limits(desired: &DesiredEnvironment<'_>) -> Option<Finding> {
    let limits = [(Subnets, 16), (SecurityGroups, 5)];
    limits.into_iter().filter(|_| desired::is_fargate(&desired.text(ResourceType))).find_map(
        |(setting, most)| {
            let count = desired.after(setting).items().len();
            let message = format!("Fargate takes {most} {}, not {count}", setting.label());
            (count > most)
                .then(|| Code::BadSetting.blocker(message).remedy(format!("leave out {}", count - most)))
        },
    )
}

fn fixed_at_creation(desired: &DesiredEnvironment<'_>) -> Option<Finding> {
    desired.now?;
    let changed = [Management, SpotFleetRole].into_iter().filter(|it| desired.changes(*it));
    let fixed = list(changed.map(BatchSetting::name))?;
    Some(Code::FixedSetting.blocker(format!("Batch cannot update {fixed}")).remedy(RECREATE))
}

fn resource_type(desired: &DesiredEnvironment<'_>) -> Option<Finding> {
    let (from, to) = (desired.now?.type_name(), desired.text(ResourceType));
    let is_possible = [from, &to].iter().all(|name| matches!(*name, "EC2" | "SPOT"));
    (desired.changes(ResourceType) && !is_possible)
        .then(|| Code::FixedSetting.blocker(format!("Batch cannot turn {from} into {to}")).remedy(RECREATE))
}

fn service_role(desired: &DesiredEnvironment<'_>) -> Option<Finding> {
    let [before, after] =
        [desired.now?.value(ServiceRole), desired.after(ServiceRole)].map(|it| desired::is_linked_role(&it));
    let message = "Batch cannot switch between its service-linked role and a role of your own";
    (before != after).then(|| Code::FixedSetting.blocker(message).remedy(RECREATE))
}

fn back_to_best_fit(desired: &DesiredEnvironment<'_>) -> Option<Finding> {
    let finding = Code::FixedSetting.blocker("Batch cannot update a strategy to BEST_FIT");
    (desired.now.is_some() && desired.changes(Strategy) && desired.text(Strategy) == "BEST_FIT")
        .then(|| finding.remedy("use BEST_FIT_PROGRESSIVE"))
}

fn desired_on_eks(desired: &DesiredEnvironment<'_>) -> Option<Finding> {
    let is_on_eks = desired.now?.orchestrator.as_deref() == Some("EKS");
    let finding = Code::BadSetting.blocker("an environment on EKS takes no desiredv_cpus");
    (is_on_eks && desired.changes(Desired)).then(|| finding.remedy("raise minv_cpus instead"))
}

/// An update of the template unsets every override that it does not repeat.
fn template_overrides(desired: &DesiredEnvironment<'_>) -> Option<Finding> {
    let has_overrides = desired.now?.compute.launch_template.as_ref()?.overrides > 0;
    let message = "its launch template has overrides, which changing the template would remove";
    let remedy = aws_cli("change both together with ", "batch update-compute-environment");
    (has_overrides && desired.changes(LaunchTemplate))
        .then(|| Code::Unsupported.blocker(message).remedy(remedy))
}

/// Why Batch will never replace the instances of an environment with this role and strategy.
pub(super) fn why_no_replacement(service_role: &Value, strategy: &Value) -> Option<String> {
    let causes = [
        (strategy.text() == Some("BEST_FIT")).then_some("the strategy BEST_FIT"),
        (!desired::is_linked_role(service_role)).then_some("a service role of your own"),
    ];
    list(causes.into_iter().flatten())
}

fn replacement(desired: &DesiredEnvironment<'_>) -> Option<Finding> {
    let now = desired.now?;
    let has_instances = matches!(now.type_name(), "EC2" | "SPOT");
    let replacing = desired.changed.keys().filter(|it| has_instances && desired::is_infrastructure(**it));
    let settings = list(replacing.map(|it| it.label()))?;
    Some(match why_no_replacement(&now.value(ServiceRole), &now.value(Strategy)) {
        Some(cause) => Code::FixedSetting
            .blocker(format!("Batch cannot change the {settings} of an environment with {cause}"))
            .remedy(RECREATE),
        None => replacement_risk(now, &settings),
    })
}

pub(super) fn replacement_risk(now: &Environment, settings: &str) -> Finding {
    let jobs = match (now.ends_jobs_on_update, now.job_timeout_minutes.unwrap_or(30)) {
        (Some(true), _) => "running jobs end at once".to_owned(),
        (_, minutes) => format!("running jobs get {minutes} minutes to finish"),
    };
    Code::Replacement
        .risk(format!("changing the {settings} replaces its instances, and {jobs}"))
        .remedy("apply it when the queues are quiet, or give the jobs a retry strategy")
}

fn hard_to_change(desired: &DesiredEnvironment<'_>) -> Option<Finding> {
    let cause = why_no_replacement(&desired.after(ServiceRole), &desired.after(Strategy))?;
    let message = format!("with {cause}, little but its vCPUs and state can be changed later");
    (desired.now.is_none() && desired::applies(InstanceTypes, &desired.type_name()))
        .then(|| Code::FixedSetting.warning(message).remedy("leave out service_role and allocation_strategy"))
}

fn idle_capacity(desired: &DesiredEnvironment<'_>) -> Option<Finding> {
    let min = desired.number(Min).filter(|min| *min > 0)?;
    let message = format!("while disabled it still keeps, and bills, its minimum of {min} vCPUs");
    (desired.text(State) == "DISABLED" && (desired.changes(State) || desired.changes(Min)))
        .then(|| Code::IdleCapacity.warning(message).remedy("set the minimum to 0 as well"))
}

/// Each is a size, a family or one of Batch's bundles, and all must share one architecture.
fn instance_types(desired: &DesiredEnvironment<'_>, lookup: &Lookup<'_>) -> Vec<Finding> {
    if !desired.changes(InstanceTypes) || !desired::applies(InstanceTypes, &desired.type_name()) {
        return Vec::new();
    }
    let (before, after) = (desired.before(InstanceTypes), desired.after(InstanceTypes));
    let (mut findings, mut by_architecture) = (Vec::new(), BTreeMap::new());
    for name in after.items().iter().map(String::as_str) {
        match is_arm(name, lookup) {
            Known::Is(Some(arm)) => _ = by_architecture.entry(arm).or_insert(name),
            // Batch has already accepted a name that the environment has.
            Known::Is(None) if before.items().iter().any(|it| it == name) => {}
            Known::Is(None) => findings.push(
                Code::UnknownType
                    .blocker(format!("the region has no instance type or family {name}"))
                    .remedy("use a size, a family such as m7i, optimal, default_x86_64 or default_arm64"),
            ),
            Known::Failed(error) => findings.push(unchecked("the instance types", error)),
            Known::Unread => {}
        }
    }
    if let (Some(x86), Some(arm)) = (by_architecture.get(&false), by_architecture.get(&true)) {
        let finding = Code::Architecture.blocker(format!("{x86} is x86_64 and {arm} is arm64"));
        findings.push(finding.remedy("use one environment for each architecture"));
    }
    findings
}

/// `None` for a name that the region does not know.
fn is_arm<'a>(name: &str, lookup: &Lookup<'a>) -> Known<'a, Option<bool>> {
    let spec = match name {
        "optimal" | "default_x86_64" => return Known::Is(Some(false)),
        "default_arm64" => return Known::Is(Some(true)),
        _ if name.contains('.') => lookup.instance_type(name),
        _ => lookup.catalogue().map(|types| {
            types.iter().find(|(size, _)| size.split('.').next() == Some(name)).map(|(_, spec)| spec)
        }),
    };
    spec.map(|spec| spec.map(|spec| spec.architectures.iter().any(|it| it.starts_with("arm64"))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_malformed_id_is_a_bad_setting_in_a_list_or_alone() {
        for (setting, text, is_bad) in [
            (Image, "ami-0a", false),
            (Image, "ami-latest", true),
            (Subnets, "subnet-1\u{a0}subnet-2", false),
            (Subnets, "subnet-1, sg-1", true),
        ] {
            let changed = [(setting, setting.value_type().convert(text.into()))].into();
            let finding =
                malformed_ids(&DesiredEnvironment { now: None, changed, unchanged: Default::default() });
            assert_eq!(finding.map(|it| it.code), is_bad.then_some(Code::BadSetting), "{text}");
        }
    }
}
