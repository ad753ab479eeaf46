//! What Batch would refuse or do in passing. Each check is one small function in one list.

use std::collections::BTreeMap;

use super::wish::{self, Wish};
use crate::{
    model::{
        BatchSetting::{self, *},
        Code, Environment, Finding, Known, Lookup, Value,
        phrase::in_words,
    },
    plan::findings::unchecked,
};

const ANEW: &str =
    "create another environment with that setting, move the job queues to it, and delete this one";

type Check = fn(&Wish<'_>) -> Option<Finding>;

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

pub(super) fn all(wish: &Wish<'_>, lookup: &Lookup<'_>) -> Vec<Finding> {
    CHECKS.iter().filter_map(|check| check(wish)).chain(instance_types(wish, lookup)).collect()
}

fn inapplicable(wish: &Wish<'_>) -> Option<Finding> {
    let name = wish.type_name();
    // An undo takes the bid back to its default together with the type.
    let resets_bid =
        |setting: BatchSetting| setting == Bid && wish.number(Bid) == Some(100) && wish.now.is_some();
    let strays = wish.changed.keys().filter(|it| !wish::applies(**it, &name) && !resets_bid(**it));
    let strays = in_words(strays.map(|setting| setting.name()));
    let finding = Code::BadSetting.blocker(format!("an environment of type {name} takes no {strays}"));
    (!strays.is_empty()).then(|| finding.remedy("leave that out"))
}

fn malformed_ids(wish: &Wish<'_>) -> Option<Finding> {
    let kinds = [(Subnets, "subnet-"), (SecurityGroups, "sg-"), (Image, "ami-")];
    kinds.into_iter().filter(|(setting, _)| wish.changes(*setting)).find_map(|(setting, prefix)| {
        let is_id = |item: &&str| {
            let digits = item.strip_prefix(prefix).unwrap_or_default();
            !digits.is_empty() && digits.chars().all(|digit| matches!(digit, '0'..='9' | 'a'..='f'))
        };
        let strays = in_words(BatchSetting::items(&wish.text(setting)).filter(|item| !is_id(item)));
        let finding = Code::BadSetting.blocker(format!("{} cannot have {strays}", setting.name()));
        (!strays.is_empty()).then(|| finding.remedy(format!("give an id, such as {prefix}0123456789abcdef0")))
    })
}

fn missing(wish: &Wish<'_>) -> Option<Finding> {
    let name = wish.type_name();
    let is_needed = |setting: BatchSetting| match setting {
        Max | Subnets | InstanceTypes | InstanceRole => wish::applies(setting, &name),
        SecurityGroups => wish::applies(setting, &name) && wish.after(LaunchTemplate) == Value::Absent,
        SpotFleetRole => name == "SPOT" && wish.text(Strategy) == "BEST_FIT",
        ServiceRole => name == "UNMANAGED" || wish.changes(ServiceRole),
        _ => false,
    };
    let is_at_issue = |setting: BatchSetting| {
        wish.now.is_none()
            || wish.changes(setting)
            || (setting == SecurityGroups && wish.changes(LaunchTemplate))
    };
    let lacking = BatchSetting::ALL.iter().copied();
    let lacking = lacking.filter(|it| is_needed(*it) && is_at_issue(*it) && wish.after(*it) == Value::Absent);
    let lacking = Some(in_words(lacking.map(BatchSetting::name))).filter(|names| !names.is_empty())?;
    Some(match wish.now {
        Some(_) => Code::MissingSetting
            .blocker(format!("it cannot be left without {lacking}"))
            .remedy("give a value"),
        None => Code::MissingSetting
            .blocker(format!("it does not exist, and a new one of type {name} needs {lacking}"))
            .remedy("add that to create it; if it should exist, check the spelling and the region"),
    })
}

fn range(wish: &Wish<'_>) -> Option<Finding> {
    let (min, max) = (wish.number(Min).unwrap_or(0), wish.number(Max)?);
    let desired = wish.number(Desired).filter(|_| wish.changes(Desired));
    let message = match desired {
        _ if min > max => format!("the minimum of {min} vCPUs is above the maximum of {max}"),
        Some(desired) if !(min..=max).contains(&desired) => {
            format!("{desired} desired vCPUs is not between the minimum of {min} and the maximum of {max}")
        }
        _ => return None,
    };
    Some(Code::VcpuRange.blocker(message).remedy("keep minv_cpus ≤ desiredv_cpus ≤ maxv_cpus"))
}

fn below_desired(wish: &Wish<'_>) -> Option<Finding> {
    let (desired, max) = (wish.now?.compute.desired?, wish.number(Max)?);
    let message =
        format!("Batch has scaled it to {desired} vCPUs, and refuses a maximum of {max} below that");
    let floor = wish.now?.compute.min.filter(|min| *min > max);
    let remedy = match floor {
        Some(min) => format!(
            "its minimum of {min} holds it there: lower minv_cpus alone, and the maximum once Batch has scaled it down"
        ),
        None => format!(
            "keep at least {desired}, or try again once Batch has scaled it down, which disabling it hastens"
        ),
    };
    (wish.changes(Max) && max < desired).then(|| Code::VcpuRange.blocker(message).remedy(remedy))
}

fn strategy(wish: &Wish<'_>) -> Option<Finding> {
    let (strategy, name) = (wish.text(Strategy), wish.type_name());
    let only_for = wish::type_for_strategy(&strategy)?;
    (only_for != name && wish::applies(Strategy, &name)).then(|| {
        Code::BadSetting
            .blocker(format!("the strategy {strategy} is only for type {only_for}, not {name}"))
            .remedy("BEST_FIT_PROGRESSIVE suits both")
    })
}

fn fargate_limits(wish: &Wish<'_>) -> Option<Finding> {
    [(Subnets, 16), (SecurityGroups, 5)].into_iter().filter(|_| wish.is_fargate()).find_map(
        |(setting, most)| {
            let count = BatchSetting::items(&wish.text(setting)).count();
            let finding =
                Code::BadSetting.blocker(format!("Fargate takes {most} {}, not {count}", setting.label()));
            (count > most).then(|| finding.remedy(format!("leave out {}", count - most)))
        },
    )
}

fn fixed_at_creation(wish: &Wish<'_>) -> Option<Finding> {
    let fixed = [Management, SpotFleetRole].into_iter().filter(|it| wish.now.is_some() && wish.changes(*it));
    let fixed = Some(in_words(fixed.map(BatchSetting::name))).filter(|names| !names.is_empty())?;
    Some(Code::FixedSetting.blocker(format!("Batch cannot update {fixed}")).remedy(ANEW))
}

fn resource_type(wish: &Wish<'_>) -> Option<Finding> {
    let (from, to) = (wish.now?.type_name(), wish.text(ResourceType));
    let is_possible = [from, &to].iter().all(|name| matches!(*name, "EC2" | "SPOT"));
    (wish.changes(ResourceType) && !is_possible)
        .then(|| Code::FixedSetting.blocker(format!("Batch cannot turn {from} into {to}")).remedy(ANEW))
}

fn service_role(wish: &Wish<'_>) -> Option<Finding> {
    let [before, after] =
        [wish.now?.value(ServiceRole), wish.after(ServiceRole)].map(|it| wish::is_linked_role(&it));
    let message = "Batch cannot switch between its service-linked role and a role of your own";
    (before != after).then(|| Code::FixedSetting.blocker(message).remedy(ANEW))
}

fn back_to_best_fit(wish: &Wish<'_>) -> Option<Finding> {
    (wish.now.is_some() && wish.changes(Strategy) && wish.text(Strategy) == "BEST_FIT").then(|| {
        Code::FixedSetting
            .blocker("Batch cannot update a strategy to BEST_FIT")
            .remedy("use BEST_FIT_PROGRESSIVE")
    })
}

fn desired_on_eks(wish: &Wish<'_>) -> Option<Finding> {
    (wish.changes(Desired) && wish.now?.orchestrator.as_deref() == Some("EKS")).then(|| {
        Code::BadSetting
            .blocker("an environment on EKS takes no desiredv_cpus")
            .remedy("raise minv_cpus instead")
    })
}

/// An update of the template unsets every override that it does not repeat.
fn template_overrides(wish: &Wish<'_>) -> Option<Finding> {
    let template = wish.now?.compute.launch_template.as_ref()?;
    (wish.changes(LaunchTemplate) && template.overrides > 0).then(|| {
        Code::Unsupported
            .blocker("its launch template has overrides, which changing the template would remove")
            .remedy("change both together with `aws batch update-compute-environment`")
    })
}

/// Why Batch will never replace the instances of an environment with this role and strategy.
pub(super) fn frozen_by(service_role: &Value, strategy: &Value) -> Option<String> {
    let causes = [
        (strategy.text() == Some("BEST_FIT")).then_some("the strategy BEST_FIT"),
        (!wish::is_linked_role(service_role)).then_some("a service role of your own"),
    ];
    Some(in_words(causes.into_iter().flatten())).filter(|causes| !causes.is_empty())
}

fn replacement(wish: &Wish<'_>) -> Option<Finding> {
    let now = wish.now?;
    let settings =
        Some(in_words(wish.replacing().into_iter().map(BatchSetting::label))).filter(|it| !it.is_empty())?;
    Some(match frozen_by(&now.value(ServiceRole), &now.value(Strategy)) {
        Some(cause) => Code::FixedSetting
            .blocker(format!("Batch cannot change the {settings} of an environment with {cause}"))
            .remedy(ANEW),
        None => replacing(now, &settings),
    })
}

pub(super) fn replacing(now: &Environment, settings: &str) -> Finding {
    let jobs = match (now.ends_jobs_on_update, now.job_timeout_minutes.unwrap_or(30)) {
        (Some(true), _) => "running jobs end at once".to_owned(),
        (_, minutes) => format!("running jobs get {minutes} minutes to finish"),
    };
    Code::Replacement
        .risk(format!("changing the {settings} replaces its instances, and {jobs}"))
        .remedy("apply it when the queues are quiet, or give the jobs a retry strategy")
}

fn hard_to_change(wish: &Wish<'_>) -> Option<Finding> {
    let cause = frozen_by(&wish.after(ServiceRole), &wish.after(Strategy))?;
    (wish.now.is_none() && wish::applies(InstanceTypes, &wish.type_name())).then(|| {
        Code::FixedSetting
            .warning(format!("with {cause}, little but its vCPUs and state can be changed later"))
            .remedy("leave out service_role and allocation_strategy")
    })
}

fn idle_capacity(wish: &Wish<'_>) -> Option<Finding> {
    let min = wish.number(Min).filter(|min| *min > 0)?;
    (wish.text(State) == "DISABLED" && (wish.changes(State) || wish.changes(Min))).then(|| {
        Code::IdleCapacity
            .warning(format!("while disabled it still keeps, and bills, its minimum of {min} vCPUs"))
            .remedy("set the minimum to 0 as well")
    })
}

/// Each is a size, a family or one of Batch's bundles, and all must share one architecture.
fn instance_types(wish: &Wish<'_>, lookup: &Lookup<'_>) -> Vec<Finding> {
    if !wish.changes(InstanceTypes) || !wish::applies(InstanceTypes, &wish.type_name()) {
        return Vec::new();
    }
    let (before, after) = (wish.before(InstanceTypes), wish.text(InstanceTypes));
    let (mut findings, mut by_architecture) = (Vec::new(), BTreeMap::new());
    for name in BatchSetting::items(&after) {
        match is_arm(name, lookup) {
            Known::Is(Some(arm)) => _ = by_architecture.entry(arm).or_insert(name),
            // What it has already, Batch has accepted.
            Known::Is(None)
                if BatchSetting::items(before.text().unwrap_or_default()).any(|it| it == name) => {}
            Known::Is(None) => findings.push(
                Code::UnknownType
                    .blocker(format!("the region has no instance type or family {name}"))
                    .remedy("use a size, a family such as m7i, optimal, default_x86_64 or default_arm64"),
            ),
            Known::Failed(fault) => findings.push(unchecked("the instance types", fault)),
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
