//! The menu that asks whether a resize goes through the stack or Auto Scaling group that owns an instance.

use std::collections::BTreeSet;

use super::{Item, Menu};
use crate::console::dialog::{AppView, Intent};
use crate::kinds::instance::Instance;
use crate::model::{ResourceKey, phrase::count};
use crate::render::{Line, Tone};

/// `None` if none of those that would change has an owner.
pub fn owner(targets: &[ResourceKey], new_type: &str, app: AppView<'_>) -> Option<Menu> {
    let instances = targets.iter().filter_map(|key| app.panes.get(key)?.instance());
    let owners: BTreeSet<_> =
        instances.filter(|it| it.instance_type != new_type).filter_map(owner_of).collect();
    let (noun, name) = owners.first()?;
    let (through, them) = match owners.len() {
        1 => (format!("through {noun} {name}"), format!("the {noun} keeps")),
        number => (format!("through their {}", count(number, "owner")), "the owners keep".to_owned()),
    };
    let reach = match owners.iter().any(|(noun, _)| *noun == "stack") {
        true => "it lasts; may restart others too",
        false => "it lasts; new members get it too",
    };
    let title = format!("Resize {} to {new_type}", app.panes.describe(targets));
    let (keys, new_type) = (targets.to_vec(), new_type.to_owned());
    let items = move |_: &str, _: AppView<'_>| {
        let item = |label: &str, through_owner, note: &str| {
            let intent = Intent::StageResize { targets: keys.clone(), name: new_type.clone(), through_owner };
            Item::new(label, intent).note(Line::of(Tone::Dim, note))
        };
        vec![item(&through, true, reach), item("only in place", false, &format!("{them} the old type"))]
    };
    Some(Menu { targets: targets.to_vec(), ..Menu::numbered(title, items) })
}

/// A stack comes first, since it owns the group too.
pub fn owner_of(instance: &Instance) -> Option<(&'static str, &str)> {
    let stack = instance.stack_name().map(|name| ("stack", name));
    stack.or_else(|| instance.scaling_group().map(|name| ("group", name)))
}
