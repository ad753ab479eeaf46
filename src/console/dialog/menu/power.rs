//! Starting, stopping and ending resources, in the words of each kind.

use super::{Item, Menu};
use crate::console::dialog::{Backdrop, Intent, resources};
use crate::kinds::{Kind, Resource, batch::Environment};
use crate::model::{Power, ResourceKey};
use crate::render::{Line, Tone};

/// Each with its verb, and what it comes to.
fn choices(kind: Kind) -> &'static [(Power, &'static str, &'static str)] {
    match kind {
        Kind::Instance => &[
            (Power::Start, "start", "boot it again"),
            (Power::Stop, "stop", "shut down, and keep the EBS volumes"),
            (Power::Reboot, "reboot", "restart, keeping the host and the addresses"),
            (Power::Terminate, "terminate", "delete for good, after a typed confirmation"),
        ],
        Kind::Stack => &[(Power::Terminate, "delete", "with its resources, after a typed confirmation")],
        Kind::Environment => &[
            (Power::Start, "enable", "take jobs from its queues"),
            (Power::Stop, "disable", "let running jobs finish, and start no more"),
            (Power::Terminate, "delete", "for good, after a typed confirmation"),
        ],
    }
}

/// Whether it is where `power` would take it, or on its way there.
pub fn is_already(resource: &Resource, power: Power) -> bool {
    match resource {
        Resource::Instance(it) => power.leads_to() == it.state.heading().into(),
        Resource::Environment(it) => Environment::state_after(power) == Some(&it.state),
        Resource::Stack(_) => false,
    }
}

fn count_already(keys: &[ResourceKey], power: Power, behind: Backdrop<'_>) -> usize {
    resources(keys, behind.scene).into_iter().filter(|it| is_already(it, power)).count()
}

/// It opens on stopping, unless everything is stopped.
pub fn power(targets: Vec<ResourceKey>, behind: Backdrop<'_>) -> Menu {
    let kind = behind.panes.list().kind;
    let all_stopped = count_already(&targets, Power::Stop, behind) == targets.len();
    let first = choices(kind).iter().position(|(power, ..)| *power == Power::Stop && !all_stopped);
    let keys = targets.clone();
    let items = move |_: &str, behind: Backdrop<'_>| {
        let item = |&(power, verb, effect): &(Power, &str, &str)| {
            let note = match count_already(&keys, power, behind) {
                _ if power == Power::Terminate => Line::of(Tone::Warn, effect),
                count if count == 0 || kind != Kind::Instance => Line::of(Tone::Dim, effect),
                count if count == keys.len() => Line::of(Tone::Dim, format!("already {}", power.leads_to())),
                count => Line::of(Tone::Dim, format!("{count} already {}", power.leads_to())),
            };
            Item::new(verb, Intent::Power(keys.clone(), power)).note(note)
        };
        choices(kind).iter().map(item).collect()
    };
    let title = format!("Stage for {}", behind.panes.describe(&targets));
    Menu::numbered(title, items).about(targets).starting_at(first.unwrap_or(0))
}
