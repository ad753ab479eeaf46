//! Switching to another profile or region, or adding it to those in view.

use std::collections::BTreeSet;

use super::{Item, Menu};
use crate::console::{context::Context, dialog::Intent, pane::Scene};
use crate::engine::{Accounts, Profile, commercial_regions};

/// `names` with `name` added or, if it is there, taken out.
fn toggled(names: &[String], name: &str) -> Vec<String> {
    let others = names.iter().filter(|other| *other != name).cloned();
    others.chain(names.iter().all(|other| other != name).then(|| name.to_owned())).collect()
}

pub fn switch(context: Context, profiles: Vec<Profile>) -> Menu {
    Menu::searched("Switch profile or region; type one's name to add it", move |typed, app| {
        let Scene { identity, identities, .. } = app.scene;
        let distinct = |names: BTreeSet<&str>| Vec::from_iter(names.into_iter().map(str::to_owned));
        let open_regions = distinct(identities.iter().map(|it| &*it.scope.region).collect());
        // In the order in which they were chosen, which is that of their runs.
        let (signed_in, mut seen) = (identities.iter().map(|it| it.profile.as_str()), BTreeSet::new());
        let open_profiles = context.chosen_profiles().chain(signed_in).filter(|name| seen.insert(*name));
        let open_profiles = open_profiles.filter(|name| profiles.iter().any(|profile| profile.name == *name));
        let open_profiles: Vec<_> = open_profiles.map(str::to_owned).collect();
        // Each name switches to it alone. Once it is typed, it can also join or leave those in view.
        let choices = |noun: &str, name: &str, open: &[String], with: &dyn Fn(&[String]) -> Context| {
            let is_open = open.iter().any(|it| it == name);
            let item =
                |label: String, names: &[String]| Item::new(label, Intent::Switch(Box::new(with(names))));
            let alone = item(format!("{noun} {name}"), &[name.to_owned()]).tick(is_open).also_found_by(name);
            let beside = (!typed.is_empty() && open.len() > usize::from(is_open)).then(|| {
                item(format!("{} {noun} {name}", if is_open { "drop" } else { "add" }), &toggled(open, name))
            });
            [alone].into_iter().chain(beside)
        };
        let mut items = Vec::new();
        for Profile { name, region } in &profiles {
            let here = Some(&*identity.scope.region).filter(|region| !region.is_empty());
            let with = |names: &[String]| {
                context.with_profiles(names, if names.len() > 1 { here } else { region.as_deref().or(here) })
            };
            items.extend(choices("profile", name, &open_profiles, &with));
        }
        let everywhere = Intent::Switch(Box::new(context.in_regions(&[Accounts::ALL.to_owned()])));
        let all = Item::new("all regions", everywhere).tick(context.accounts.regions == [Accounts::ALL]);
        items.push(all.also_found_by(Accounts::ALL));
        let is_region = typed.split('-').count() >= 3
            && typed.ends_with(|letter: char| letter.is_ascii_digit())
            && !typed.contains(' ');
        let unlisted = (is_region && commercial_regions().all(|name| name != typed)).then_some(typed);
        for name in commercial_regions().chain(unlisted) {
            items.extend(choices("region", name, &open_regions, &|names| context.in_regions(names)));
        }
        items
    })
}
