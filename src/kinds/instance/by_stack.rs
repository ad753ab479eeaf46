//! The checks and the price of a resize that a stack carries out, and not refit.

use super::{Instance, InstanceEdit, State, Targets, drain, resize};
use crate::kinds::{Resource, common::change::change_for};
use crate::model::{Change, Code, Edit, Field, Known, Lookup, Power, Rollout, phrase::listed};

fn resize_to(new_type: &str) -> Edit {
    Edit { instance: InstanceEdit::resize(new_type), ..Edit::default() }
}

/// For an instance that is stopped, changed and started. Only the findings, note and cost count.
pub(crate) fn restart(resource: &Resource, new_type: &str, lookup: &Lookup<'_>) -> Change {
    let mut edit = resize_to(new_type);
    // CloudFormation goes by its template, so it stops even an instance that has the type already.
    let is_there =
        resource.instance().is_some_and(|it| it.instance_type == new_type && it.state == State::Running);
    edit.power = is_there.then_some(Power::Stop);
    let mut change = change_for(resource, &edit, Rollout::default(), lookup);
    // The stack's change says these once for all its instances, or they are about refit's own steps.
    let said_elsewhere = [
        Code::Downtime,
        Code::LoadBalancer,
        Code::StackOwned,
        Code::Stopped,
        Code::FailingChecks,
        Code::EbsOptimized,
    ];
    change.findings.retain(|it| !said_elsewhere.contains(&it.code));
    if change.field(&Field::EbsOptimized).is_some() {
        let message =
            format!("{new_type} would not start with EBS optimisation, and CloudFormation leaves that on");
        change.report(Code::EbsOptimized.blocker(message).remedy("turn it off in the template first"));
    }
    require_ena(&mut change, new_type);
    change
}

/// In its own resize refit would turn ENA on. AWS does not.
fn require_ena(change: &mut Change, new_type: &str) {
    if change.has_risk(Code::Ena) {
        change.findings.retain(|it| it.code != Code::Ena);
        let finding = Code::Ena.blocker(format!("{new_type} requires ENA, which is off"));
        change.report(finding.remedy("turn it on first, or choose a type that does without"));
    }
}

/// For a new instance that is launched in its place, from the same image.
pub(crate) fn successor(instance: &Instance, new_type: &str, lookup: &Lookup<'_>) -> Change {
    // Spot forbids only a change in place.
    let mut instance = instance.clone();
    if instance.is_spot() {
        instance.lifecycle = None;
    }
    let mut change = Change { key: instance.key.clone(), ..Change::default() };
    resize::plan(&mut change, &instance, &resize_to(new_type), lookup);
    change.findings.retain(|it| ![Code::Stopped, Code::EbsOptimized].contains(&it.code));
    require_ena(&mut change, new_type);
    change
}

/// The names of those that are targets of a load balancer, and their groups. `None` if none is.
pub(crate) fn target_groups<'a>(
    instances: &[&Instance],
    lookup: &Lookup<'a>,
) -> Known<'a, Option<(String, String)>> {
    let scans: Known<'a, Vec<_>> = instances.iter().map(|it| lookup.targets_near(it)).collect();
    scans.map(|scans| {
        let (mut names, mut own, mut distinct) = (Vec::new(), Vec::new(), Vec::<&Targets>::new());
        for (instance, scan) in instances.iter().zip(scans) {
            let targets = scan.of(instance);
            names.extend((!targets.is_empty()).then(|| instance.name().unwrap_or(&instance.key.id)));
            own.extend(targets.into_iter().map(|it| it.registration.clone()));
            // Instances in one VPC share a scan, whose targets must count once.
            distinct.extend(Some(scan).filter(|scan| !distinct.contains(scan)));
        }
        (!own.is_empty()).then(|| (listed(names), drain::health_counts(&own, &Targets::merged(distinct))))
    })
}
