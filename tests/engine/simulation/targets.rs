//! The promises of a drain, held against the cloud's own record of a history.

use refit::model::{Change, Code, Event, Field};
use refit::sim::{Fleet, State};

use super::{
    judge::{Verdict, ensure},
    play::Played,
};
use crate::engine::draining::dropped;

pub fn is_registered(fleet: &Fleet, group: &str, id: &str) -> bool {
    let targets = fleet.target_groups.iter().filter(|it| it.name == group).flat_map(|it| &it.targets);
    targets
        .filter(|it| it.deregistered.is_none())
        .any(|it| fleet.instance(&it.instance).is_some_and(|it| it.id == id))
}

pub fn judge(played: &Played) -> Verdict {
    let Played { fleet, history, .. } = played;
    let was_meddled_with = history[1..].iter().any(|it| it.call.is_none());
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
        let is_told = played
            .runs
            .iter()
            .flat_map(|run| run.still_to_do())
            .any(|it| it.starts_with(&format!("{}: ", instance.name)));
        ensure!(
            is_registered(fleet, group, &instance.id) || is_told,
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
