//! The menu that starts, stops and deletes resources, with each kind's own verbs.

use super::{Item, Menu};
use crate::console::{
    dialog::{AppView, Intent, resources},
    pane::view,
};
use crate::kinds::{Kind, Resource};
use crate::model::{Power, ResourceKey};
use crate::render::{Line, Tone};

/// Whether it is where `power` would take it, or on its way there.
pub fn is_already(resource: &Resource, power: Power) -> bool {
    (view(resource.key().kind).is_already)(resource, power)
}

fn count_already(keys: &[ResourceKey], power: Power, app: AppView<'_>) -> usize {
    resources(keys, app.scene).into_iter().filter(|it| is_already(it, power)).count()
}

/// It opens on stopping, unless everything is stopped.
pub fn power(targets: Vec<ResourceKey>, app: AppView<'_>) -> Menu {
    let kind = app.panes.list().kind;
    let all_stopped = count_already(&targets, Power::Stop, app) == targets.len();
    let first = view(kind).power.iter().position(|(power, ..)| *power == Power::Stop && !all_stopped);
    let keys = targets.clone();
    let items = move |_: &str, app: AppView<'_>| {
        let item = |&(power, verb, effect): &(Power, &str, &str)| {
            let note = match count_already(&keys, power, app) {
                _ if power == Power::Terminate => Line::of(Tone::Warn, effect),
                count if count == 0 || kind != Kind::Instance => Line::of(Tone::Dim, effect),
                count if count == keys.len() => Line::of(Tone::Dim, format!("already {}", power.leads_to())),
                count => Line::of(Tone::Dim, format!("{count} already {}", power.leads_to())),
            };
            Item::new(verb, Intent::Power(keys.clone(), power)).note(note)
        };
        view(kind).power.iter().map(item).collect()
    };
    let title = format!("Stage for {}", app.panes.describe(&targets));
    let mut menu = Menu { targets, ..Menu::numbered(title, items) };
    menu.cursor.index = first.unwrap_or(0);
    menu
}
