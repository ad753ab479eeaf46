//! Places the operator's hooks around an outage, and says what they are told about the instance.

use super::{InstanceAction, watch};
use crate::model::{Action, Change, Field, Hook, Lookup, Role, Rollout, Step, Value};

/// `down` is the position of the step that takes a running instance down.
pub(super) fn plan(change: &mut Change, down: Option<usize>, rollout: Rollout) {
    if !change.is_rolling() {
        return;
    }
    let given = |hook| rollout.hooks.has(hook).then_some(Action::Hook(hook));
    let step = |hook, reversed_by| {
        given(hook)
            .map(|it| Step { compensation: given(reversed_by), ..Step::one_way(it).marked(Role::Reversible) })
    };
    let comes_up =
        |step: &Step| step.action == InstanceAction::Start || step.action == InstanceAction::Reboot;
    let comes_up = change.steps.iter().any(comes_up);
    if let Some((before, down)) = step(Hook::Before, Hook::After).zip(down) {
        let role = if comes_up && rollout.hooks.after { Role::Debt } else { Role::Reversible };
        change.steps.insert(down, before.marked(role));
    }
    if comes_up {
        // A rollback would end in the same command, so its failure is no reason for a second outage.
        change.steps.extend(step(Hook::After, Hook::Before).map(|it| it.keep_on_failure(true)));
        let health = given(Hook::Health).map(|it| Step::one_way(it).marked(Role::Gate));
        change.steps.extend(health.map(|it| it.keep_on_failure(!rollout.rollback)));
    }
}

/// Environment variables. Each is always there, and is empty where the instance has no such thing.
pub fn hook_facts(change: &Change, lookup: &Lookup<'_>) -> Vec<(&'static str, String)> {
    let Some(now) = watch::instance(&change.key, lookup) else { return Vec::new() };
    let [old, new] = [&change.before, &change.after]
        .map(|values| values.get(&Field::InstanceType).and_then(Value::text).unwrap_or(&now.instance_type));
    let tags = serde_json::to_string(&now.tags).ok();
    let facts = [
        ("REFIT_ACCOUNT", Some(&*now.key.scope.account)),
        ("REFIT_REGION", Some(&*now.key.scope.region)),
        ("REFIT_ZONE", now.zone.as_deref()),
        ("REFIT_INSTANCE_ID", Some(&*now.key.id)),
        ("REFIT_INSTANCE_NAME", now.name()),
        ("REFIT_INSTANCE_TYPE", Some(&now.instance_type)),
        ("REFIT_OLD_TYPE", Some(old)),
        ("REFIT_NEW_TYPE", Some(new)),
        ("REFIT_PRIVATE_IP", now.private_ip.as_deref()),
        ("REFIT_PUBLIC_IP", now.public_ip.as_deref()),
        ("REFIT_TAGS", tags.as_deref()),
    ];
    // No variable can hold a NUL.
    facts.into_iter().map(|(name, text)| (name, text.unwrap_or_default().replace('\0', ""))).collect()
}
