//! Members of Auto Scaling groups. The simulator's groups replace a member that goes down outside standby.

mod standby;
mod template;

use refit::sim::Fleet;

use super::account::Account;

/// Members `web-1` and so on of the group `web`, which has these keys, behind the target group `web`.
async fn group(members: &[&str], keys: &str, more: &str) -> Account {
    let member = |(number, keys): (usize, _)| {
        let zone = ["c", "a", "b"][number % 3];
        format!(
            "[[instance]]; name = 'web-{number}'; auto_scaling_group = 'web'; zone = 'eu-west-1{zone}'; {keys}; "
        )
    };
    let members: String = (1..).zip(members).map(member).collect();
    let tables = format!(
        "{members}[[target_group]]; name = 'web'; delay = 20; \
         [[scaling_group]]; name = 'web'; target_groups = ['web']; health_check = 'ELB'; {keys}; {more}"
    );
    let account = Account::new(&tables.replace("; ", "\n")).await;
    account.sim.edit(|fleet| (fleet.timing.warm_up, fleet.timing.standby) = (3_000, 1_000));
    account
}

/// All that a rollout must leave as it found it: the sizes, each member's state, and the registrations.
pub fn shape(fleet: &Fleet) -> Vec<String> {
    let groups =
        fleet.scaling_groups.iter().map(|it| format!("{} {}..{:?}..{}", it.name, it.min, it.desired, it.max));
    let states =
        fleet.instances.iter().map(|it| format!("{} {} {}", it.id, it.state.name(), it.group_state()));
    let mut targets = super::draining::members(fleet);
    targets.sort();
    groups.chain(states).chain(targets).collect()
}
