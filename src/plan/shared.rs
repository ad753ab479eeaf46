//! What two runs of a team must not work on at once, beside one resource: a count, and a group that is being drained.

use std::collections::BTreeSet;

use crate::kinds::{
    common::checks::claimed,
    instance::{Registration, fleet::counted_by},
};
use crate::model::{Change, Claim, Finding, Plan, Run};

/// The blocker for a change of `plan` while `other` is unfinished.
pub fn held_by<'a>(
    other: &'a Run,
    claim: &'a Claim,
    plan: &'a Plan,
) -> impl Fn(&Change) -> Option<Finding> + 'a {
    let open: Vec<_> = other.changes().filter(|(_, log)| log.is_open()).map(|(change, _)| change).collect();
    let drained: BTreeSet<_> = open.iter().flat_map(|change| groups(change)).collect();
    let moving = |plan: &'a Plan| plan.headcounts.iter().filter(|it| it.members.len() != it.wanted as usize);
    // Theirs while they still move it, and ours if they launch or end one of its members.
    let counts: Vec<_> = (moving(&other.plan).chain(moving(plan)))
        .filter(|count| open.iter().any(|change| counted_by(count, change)))
        .collect();
    move |change| {
        let group = groups(change).find(|it| drained.contains(it));
        let what = match group {
            Some((_, name)) => format!("it shares {name} with another run"),
            None if counts.iter().any(|count| counted_by(count, change)) => {
                "another run is changing this count".into()
            }
            None => return None,
        };
        let finding = claimed(claim);
        Some(Finding { message: format!("{what}: {}", finding.message), ..finding })
    }
}

/// The region and name of each group that the change takes its instance out of.
fn groups(change: &Change) -> impl Iterator<Item = (&str, String)> {
    let name = |it| format!("target group {}", Registration::group_names(std::slice::from_ref(it)));
    let standby = change.standby().map(|group| format!("Auto Scaling group {group}"));
    change.drained().iter().map(name).chain(standby).map(|name| (&*change.key.scope.region, name))
}
