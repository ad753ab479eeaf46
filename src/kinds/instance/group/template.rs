//! Gives a member's new type to its group as well, as a new version of the group's launch template.

use std::collections::{BTreeMap, BTreeSet};

use super::group_of;
use crate::kinds::{
    common::findings::check_read,
    instance::{
        GroupAction, GroupField, GroupMember, Instance, ScalingGroup, Support, TemplateChoice,
        TemplateVersion, type_checks::excludes,
    },
};
use crate::model::{
    Change, Code, Field, Finding, Grade, Lookup, Read, Step, Suggestion, Value, owning_stack,
    phrase::{count, listed},
    remedy,
};

const LATEST: &str = "$Latest";
const DEFAULT: &str = "$Default";

/// The tags of groups whose template belongs to another service.
const MANAGERS: [(&str, &str); 4] = [
    ("eks:nodegroup-name", "EKS"),
    ("elasticbeanstalk:environment-id", "Elastic Beanstalk"),
    ("AWSBatchServiceTag", "AWS Batch"),
    ("aws:elasticmapreduce:job-flow-id", "EMR"),
];

/// Every member plans the group's change. [`once_for_each_group`] then leaves it to one of them.
pub(in crate::kinds::instance) fn plan(
    change: &mut Change,
    instance: &Instance,
    lookup: &Lookup<'_>,
) -> Option<()> {
    let edit = &change.edit.instance;
    let undone =
        edit.restored.iter().find(|(field, _)| matches!(field, Field::Group(GroupField::InstanceType, _)));
    let asked = edit.instance_type.as_deref().filter(|_| edit.through_owner);
    let Some(wanted) = undone.and_then(|(_, value)| value.text()).or(asked).map(str::to_owned) else {
        change.findings.extend(will_not_last(change, instance));
        return None;
    };
    let scope = &instance.key.scope;
    let group = change.required_read("its Auto Scaling group", group_of(instance, lookup))??;
    let choice = changeable(group).map_err(|it| change.report(it)).ok()?;
    let Some(source) =
        change.required_read("its group's launch template", lookup.group_template(scope, choice))?
    else {
        return change.give_up(refused(
            group,
            "its launch template no longer exists",
            "give the group a template first",
        ));
    };
    if source.instance_type.as_ref() == Some(&wanted) {
        return None;
    }
    let Some(old) = source.instance_type.clone().filter(|_| !source.has_requirements) else {
        return change.give_up(refused(
            group,
            "its launch template names no type",
            "edit the template's requirements",
        ));
    };
    let all = change.required_read("the groups that share its launch template", lookup.all_groups(scope))?;
    let others = all
        .iter()
        .filter(|it| it.name != group.name)
        .flat_map(|group| group.template.iter().chain(&group.override_templates).map(move |it| (group, it)));
    let others: Vec<_> = others.filter(|(_, it)| it.id.as_ref() == Some(&source.id)).collect();
    let moves = |version: &str| version == LATEST || (version == DEFAULT && choice.version == DEFAULT);
    if let Some((other, follows)) = others.iter().find(|(_, it)| moves(&it.version)) {
        let why = format!(
            "group {} follows {} of the same template, and would change too",
            other.name, follows.version
        );
        return change.give_up(refused(group, &why, "pin that group to a version first"));
    }
    change.findings.extend(misfits(group, source, &wanted, instance, lookup));
    let others =
        others.iter().map(|(other, it)| format!("group {} (stays on version {})", other.name, it.version));
    change.report(reach(group, choice, source, others.collect()));

    let template =
        TemplateChoice { id: Some(source.id.clone()), name: None, version: choice.version.clone() };
    let set = |instance_type: &String| {
        let (template, instance_type) = (template.clone(), instance_type.clone());
        GroupAction::SetType { template, source: source.version, instance_type }.on(&group.name)
    };
    change.want(GroupField::InstanceType.of(&group.name), old.as_str().into(), wanted.as_str().into());
    change.steps.push(Step::reversible(set(&wanted), set(&old)).keep_on_failure(true));
    Some(())
}

fn will_not_last(change: &Change, instance: &Instance) -> Option<Finding> {
    let is_plain_resize = change.field(&Field::InstanceType).is_some() && change.edit.undoing.is_none();
    let group = instance.scaling_group().filter(|_| is_plain_resize)?;
    let finding =
        Code::Temporary.warning(format!("the type lasts only until group {group} replaces this member"));
    Some(finding.remedy(remedy![Suggestion::ThroughOwner, " changes what the group launches as well"]))
}

fn refused(group: &ScalingGroup, why: &str, remedy: &str) -> Finding {
    Code::Owner.blocker(format!("refit cannot change the type of group {}: {why}", group.name)).remedy(remedy)
}

fn changeable(group: &ScalingGroup) -> Result<&TemplateChoice, Finding> {
    let service =
        MANAGERS.iter().find(|(tag, _)| group.tags.contains_key(tag)).map(|(_, it)| (*it).to_owned());
    if let Some(owner) = service.or_else(|| Some(format!("stack {}", owning_stack(&group.tags)?))) {
        return Err(refused(
            group,
            &format!("{owner} manages it, and would put the old type back"),
            "change the type there",
        ));
    }
    if group.is_mixed {
        return Err(refused(group, "its mixed instances policy decides the types", "edit that policy"));
    }
    let why = "it has a launch configuration, which cannot be changed";
    group.template.as_ref().ok_or_else(|| refused(group, why, "move the group to a launch template first"))
}

/// The member's own checks say nothing of the template's image and options, or of the group's other zones.
fn misfits(
    group: &ScalingGroup,
    source: &TemplateVersion,
    name: &str,
    member: &Instance,
    lookup: &Lookup<'_>,
) -> Vec<Finding> {
    let Some(spec) = lookup.instance_type(name).value().flatten() else { return Vec::new() };
    let misfit =
        |why: String| refused(group, &why, "choose another type, or make the template's version yourself");
    let in_image = source.image_id.iter().filter(|id| id.starts_with("ami-")).filter_map(|id| {
        check_read("the template's image", lookup.image(id), |image| {
            let image = image?;
            let architecture = image.architecture.as_deref().filter(|it| excludes(&spec.architectures, it));
            let lacks_ena = spec.ena == Support::Required && image.ena_support == Some(false);
            let why = architecture.map(|it| format!("is {it}")).or(lacks_ena.then(|| "lacks ENA".into()))?;
            Some(misfit(format!("its image {id} {why}, so it does not run on {name}")))
        })
    });
    let in_zones = group.zones.iter().filter(|it| member.zone.as_ref() != Some(it)).filter_map(|zone| {
        check_read("the group's zones", lookup.names(Read::Offerings(zone.clone())), |offered| {
            (!offered.is_empty() && !offered.contains(name))
                .then(|| misfit(format!("its zone {zone} does not offer {name}")))
        })
    });
    let options = [
        (
            source.has_cpu_options,
            "its template fixes the CPU options, which differ from type to type".to_owned(),
        ),
        (
            source.has_credits && !spec.burstable,
            format!("its template sets CPU credits, which {name} does not have"),
        ),
    ];
    in_image.chain(in_zones).chain(options.into_iter().filter(|it| it.0).map(|it| misfit(it.1))).collect()
}

/// Says what is made, and who else it reaches.
fn reach(
    group: &ScalingGroup,
    choice: &TemplateChoice,
    source: &TemplateVersion,
    others: Vec<String>,
) -> Finding {
    let (uses, aliases) = match choice.version.as_str() {
        LATEST => (format!("{} follows {LATEST}", group.name), LATEST.to_owned()),
        DEFAULT => (
            format!("it becomes the default, which {} follows", group.name),
            format!("{LATEST} or {DEFAULT}"),
        ),
        _ => (format!("{} moves to it", group.name), LATEST.to_owned()),
    };
    let others = match others.is_empty() {
        true => "no other group uses the template".to_owned(),
        false => format!("the template is also used by {}", listed(others)),
    };
    let message = format!(
        "launch template {} gets a copy of version {} with the new type, and {uses}; {others}",
        source.name, source.version
    );
    Code::Owner.warning(message).remedy(format!(
        "refit sees only groups: whatever else launches from its {aliases} gets the type too"
    ))
}

/// Leaves each group's change to the last of its members in the rollout, so that a type which fails never sticks.
pub(crate) fn once_for_each_group(changes: &mut Vec<Change>, lookup: &Lookup<'_>) {
    let mut groups = BTreeMap::<_, Vec<usize>>::new();
    for (index, change) in changes.iter().enumerate() {
        let field =
            change.fields.iter().find(|it| matches!(it.field, Field::Group(GroupField::InstanceType, _)));
        field.iter().for_each(|it| {
            groups.entry((change.key.scope.clone(), it.field.clone())).or_default().push(index)
        });
    }
    for ((scope, field), members) in groups {
        let Field::Group(_, name) = &field else { continue };
        let types: BTreeSet<_> =
            members.iter().filter_map(|it| changes[*it].after.get(&field)?.text()).collect();
        let types = Vec::from_iter(types.into_iter().map(str::to_owned));
        let [wanted] = types.as_slice() else {
            let finding = Code::Owner
                .blocker(format!("group {name} can launch one type, and is asked for {}", listed(&types)));
            members.iter().for_each(|it| {
                changes[*it].report(finding.clone().remedy("go through the owner for one of them"))
            });
            continue;
        };
        let last =
            members.iter().copied().max_by_key(|it| (!changes[*it].has_blocker(), changes[*it].is_rolling()));
        let note = lookup.group(&scope, name).value().flatten().map(|it| left_behind(it, wanted, changes));
        for index in members {
            match Some(index) == last {
                true => changes[index].findings.extend(note.clone()),
                false => leave_to_a_peer(&mut changes[index], &field),
            }
        }
    }
    changes.retain(|it| !it.steps.is_empty() || it.has_blocker());
}

fn leave_to_a_peer(change: &mut Change, field: &Field) {
    change.steps.retain(|step| !step.action.values().is_some_and(|it| it.contains_key(field)));
    change.fields.retain(|it| it.field != *field);
    let _ = (change.before.remove(field), change.after.remove(field));
    change.findings.retain(|it| it.code != Code::Owner || it.grade == Grade::Blocker);
    change.edit.instance.through_owner = false;
}

fn left_behind(group: &ScalingGroup, wanted: &str, changes: &[Change]) -> Finding {
    let resized = changes.iter().filter(|it| !it.has_blocker());
    let resized: BTreeMap<_, _> =
        resized.filter_map(|it| Some((&*it.key.id, it.after.get(&Field::InstanceType)?))).collect();
    let stays = |member: &&GroupMember| {
        resized.get(member.id.as_str()).and_then(|it| Value::text(it)).or(member.instance_type.as_deref())
            != Some(wanted)
    };
    let (old, all) = (group.members.iter().filter(stays).count(), count(group.members.len(), "member"));
    if old == 0 {
        return Code::Owner.warning(format!("afterwards every member of {} will be {wanted}", group.name));
    }
    Code::Owner
        .warning(format!("afterwards {old} of the {all} of {} will still have another type", group.name))
        .remedy("refit replaces no instance: a member keeps its type until it is resized, or the group replaces it")
}
