//! The promises of a drain, a standby, hooks and a deadline, held against the cloud's own record of a history.

use std::collections::BTreeSet;

use refit::kinds::instance::GroupField;
use refit::model::{Change, Code, Event, Field, Value};
use refit::sim::{Fleet, Instance, State};

use super::{
    judge::{Verdict, ensure},
    play::{LEAD, Played},
};
use crate::engine::draining::dropped;

pub fn is_registered(fleet: &Fleet, group: &str, id: &str) -> bool {
    let targets = fleet.target_groups.iter().filter(|it| it.name == group).flat_map(|it| &it.targets);
    targets
        .filter(|it| it.deregistered.is_none())
        .any(|it| fleet.instance(&it.instance).is_some_and(|it| it.id == id))
}

pub fn group_value(fleet: &Fleet, field: GroupField, id: &str) -> Option<Value> {
    let group = &fleet.scaling_groups[0];
    Some(match field {
        GroupField::InstanceType => fleet.group_template(group)?.1.instance_type.as_ref().into(),
        // Every member's change moves it, so it is judged with the group.
        GroupField::MinSize => return None,
        GroupField::Standby => fleet
            .instance(id)
            .filter(|it| it.state != State::Terminated)?
            .group_state()
            .ends_with("Standby")
            .into(),
    })
}

pub fn judge(played: &Played) -> Verdict {
    targets_lose_nothing(played)?;
    the_group_ends_as_it_was(played)?;
    the_after_hook_has_the_last_word(played)?;
    none_goes_down_late(played)
}

fn was_meddled_with(played: &Played) -> bool {
    played.history[1..].iter().any(|it| it.call.is_none())
}

/// Whether a run says that this is still to do for the instance.
fn is_told(played: &Played, name: &str, what: &str) -> bool {
    played
        .runs
        .iter()
        .flat_map(|run| run.still_to_do())
        .any(|it| it.starts_with(&format!("{name}: ")) && it.contains(what))
}

fn the_group_ends_as_it_was(played: &Played) -> Verdict {
    let Played { fleet, scenario, .. } = played;
    let (Some(was), Some(is)) =
        (played.history[0].after.scaling_groups.first(), fleet.scaling_groups.first())
    else {
        return Ok(());
    };
    let members = || fleet.instances[..scenario.size].iter();
    let any_told = |what| members().any(|it| is_told(played, &it.name, what));
    ensure!(is.min == was.min || any_told("minimum"), "the minimum is {}, and no run says so", is.min);
    for member in
        members().filter(|it| it.state != State::Terminated && it.group_state().ends_with("Standby"))
    {
        ensure!(
            is_told(played, &member.name, "exit standby"),
            "{} is on standby, and no run says so",
            member.name
        );
    }
    ensure!(
        fleet.template_versions("web").0.len() <= 1 + played.attempts.len(),
        "an attempt made two versions"
    );
    if !was_meddled_with(played) {
        ensure!(
            is.replaced == 0 && fleet.instances.len() == scenario.size + 1,
            "the group replaced or launched one"
        );
        ensure!(
            is.desired == was.desired || any_told("exit standby"),
            "the desired capacity is {:?}",
            is.desired
        );
    }
    Ok(())
}

fn the_after_hook_has_the_last_word(played: &Played) -> Verdict {
    let is_hooked = |it: &&Instance| it.state != State::Terminated && !played.scenario.hooks.after.is_empty();
    for instance in played.fleet.instances.iter().filter(is_hooked) {
        let events = played.attempts.iter().flat_map(|it| &it.events).filter(|(id, _)| *id == instance.id);
        let mut notes =
            events.filter_map(|(_, event)| if let Event::Note(note) = event { Some(&**note) } else { None });
        let has_left = notes.rfind(|it| ["before", "after"].contains(it)) == Some("before");
        // A rollback puts one that was stopped at first back to stopped.
        let was_running =
            played.history[0].after.instance(&instance.id).is_some_and(|it| it.state == State::Running);
        ensure!(
            !has_left
                || !was_running
                || was_meddled_with(played)
                || is_told(played, &instance.name, "after hook"),
            "{} had no after hook, and no run says so",
            instance.name
        );
    }
    Ok(())
}

fn none_goes_down_late(played: &Played) -> Verdict {
    let Some(window) = played.scenario.window else { return Ok(()) };
    let mut touched = BTreeSet::new();
    for call in played
        .calls
        .iter()
        .filter(|it| !it.dry_run && ["StopInstances", "RebootInstances"].contains(&&*it.action))
    {
        let is_first = call.ids.iter().any(|id| touched.insert(id));
        // One that was on its way out when refit crashed or lost contact is finished.
        let is_late = is_first && call.at > LEAD + window && played.attempts.len() == 1;
        ensure!(
            !is_late || played.calls.iter().any(|it| it.was_disturbed),
            "{:?} went down after the deadline",
            call.ids
        );
    }
    Ok(())
}

fn targets_lose_nothing(played: &Played) -> Verdict {
    let Played { fleet, history, .. } = played;
    let was_meddled_with = was_meddled_with(played);
    // A rollback stops an instance even if its drain has failed.
    let drain_failed = played.calls.iter().any(|it| it.was_disturbed && it.action == "DeregisterTargets");
    // Nor is one drained that was stopped at first, and that a rollback stops again.
    let found_stopped = |change: &&Change| change.before.get(&Field::State) == Some(&"stopped".into());
    let mut undrained = played.attempts.iter().flat_map(|it| &it.plan.changes).filter(found_stopped);
    let stopped_again = undrained.any(|change| {
        played.calls.iter().any(|it| {
            it.action == "StopInstances" && !it.dry_run && it.ids.contains(&change.key.id.to_string())
        })
    });
    ensure!(
        dropped(fleet) == 0 || drain_failed || stopped_again || was_meddled_with,
        "a target went down with requests on it"
    );
    let instances = fleet.instances[..played.scenario.size].iter().filter(|it| it.state != State::Terminated);
    for (instance, group) in
        instances.flat_map(|it| fleet.target_groups.iter().map(move |group| (it, &group.name)))
    {
        ensure!(
            is_registered(fleet, group, &instance.id) || is_told(played, &instance.name, ""),
            "{} is out of {group}, and no run says so",
            instance.name
        );
    }
    // A resume can find that a peer has failed, and a rollback must drain whatever the floor.
    for attempt in played.attempts.iter().filter(|it| it.resumes.is_none() && !was_meddled_with) {
        let is_exempt = attempt.plan.risks().contains(&Code::MinHealthy)
            || attempt.events.iter().any(|(_, it)| *it == Event::RollingBack);
        for moment in history[attempt.moments.clone()].iter().filter(|_| !is_exempt) {
            let healthy = |fleet: &Fleet, group: usize| {
                let group = &fleet.target_groups[group];
                let views = group.targets.iter().filter_map(|it| fleet.view_target(group, it, moment.time));
                views.filter(|it| it.state == "healthy").count()
            };
            for group in 0..fleet.target_groups.len() {
                ensure!(
                    healthy(&moment.before, group) == 0 || healthy(&moment.after, group) > 0,
                    "a group lost its last healthy target"
                );
            }
        }
    }
    Ok(())
}
