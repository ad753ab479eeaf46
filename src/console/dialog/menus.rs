//! What each menu offers.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Backdrop, Intent, describe_targets,
    menu::{Item, Menu},
    resources,
};
use crate::{
    console::{
        context::{Context, web_link},
        keymap::{Binding, COMMANDS, Command},
        pane::{Column, Count, ResourcePane, Scene},
    },
    engine::{Profile, Reach},
    model::{Identity, Kind, Power, Resource, ResourceKey, State},
    query::Filter,
    render::{self, Line, Tone, words},
};

/// The commercial regions. Any other can be typed.
const REGIONS: &str = "us-east-1 us-east-2 us-west-1 us-west-2 ca-central-1 ca-west-1 mx-central-1 sa-east-1 \
    eu-west-1 eu-west-2 eu-west-3 eu-central-1 eu-central-2 eu-north-1 eu-south-1 eu-south-2 il-central-1 \
    me-central-1 me-south-1 af-south-1 ap-east-1 ap-east-2 ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-south-1 \
    ap-south-2 ap-southeast-1 ap-southeast-2 ap-southeast-3 ap-southeast-4 ap-southeast-5 ap-southeast-6 ap-southeast-7";

const INSTANCE_AUDITS: &[(&str, &str)] = &[
    ("unprotected", "is:unprotected"),
    ("stopped", "state:stopped"),
    ("failing a status check", "is:failing"),
    ("with a scheduled event", "is:scheduled"),
    ("with a public address", "is:public"),
    ("with staged changes", "is:staged"),
];
const STACK_AUDITS: &[(&str, &str)] = &[
    ("unprotected", "is:unprotected"),
    ("failed or rolled back", "state:failed,rollback"),
    ("with staged changes", "is:staged"),
];
const ENVIRONMENT_AUDITS: &[(&str, &str)] =
    &[("invalid", "state:invalid"), ("disabled", "state:disabled"), ("with staged changes", "is:staged")];

pub fn palette() -> Menu {
    Menu::searched("Commands", |_, behind| {
        let offered = COMMANDS.iter().filter(|it| {
            it.is_for_a_pane()
                && it.group != "Move"
                && !matches!(it.command, Command::Palette | Command::Back)
        });
        let item = |it: &Binding| {
            Item::new(it.help, Intent::Command(it.command))
                .lead(behind.scene.keys.label(it.command))
                .also_found_by(format!("{},{}", it.name, synonyms(it.command)))
        };
        offered.map(item).collect()
    })
    .fuzzy()
}

fn synonyms(command: Command) -> &'static str {
    match command {
        Command::Protect | Command::ProtectStop => "unprotect",
        Command::Resize => "type",
        Command::Power => "restart,delete,kill",
        Command::Output => "logs",
        Command::Calls => "logs,debug",
        Command::Shell => "ssh,ssm,exec",
        Command::Switch => "ctx,account",
        Command::Open => "describe",
        Command::Copy => "yank",
        Command::Quit => "exit",
        _ => "",
    }
}

pub fn stack_deletion(targets: Vec<ResourceKey>, behind: Backdrop<'_>) -> Menu {
    let title = format!("Stage for {}", describe_targets(&targets, behind));
    let intent = Intent::Power(targets.clone(), Power::Terminate);
    let note = Line::of(Tone::Warn, "with its resources, after a typed confirmation");
    let items = move |_: &str, _: Backdrop<'_>| vec![Item::new("delete", intent.clone()).note(note.clone())];
    Menu::numbered(title, items).about(targets)
}

pub fn power(targets: Vec<ResourceKey>, behind: Backdrop<'_>) -> Menu {
    let count = |keys: &[ResourceKey], behind: Backdrop<'_>, state| {
        let instances = resources(keys, behind.scene).into_iter().filter_map(Resource::instance);
        instances.filter(|instance| instance.state.heading() == state).count()
    };
    let all_stopped = count(&targets, behind, State::Stopped) == targets.len();
    let keys = targets.clone();
    let items = move |_: &str, behind: Backdrop<'_>| {
        let already = |state: State, otherwise: &str| match count(&keys, behind, state) {
            0 => Line::of(Tone::Dim, otherwise),
            count if count == keys.len() => Line::of(Tone::Dim, format!("already {}", state.name())),
            count => Line::of(Tone::Dim, format!("{count} already {}", state.name())),
        };
        let note = |power| match power {
            Power::Start => already(State::Running, "boot it again"),
            Power::Stop => already(State::Stopped, "shut down, and keep the EBS volumes"),
            Power::Reboot => Line::of(Tone::Dim, "restart, keeping the host and the addresses"),
            Power::Terminate => Line::of(Tone::Warn, "delete for good, after a typed confirmation"),
        };
        Power::ALL
            .map(|power| Item::new(power.verb(), Intent::Power(keys.clone(), power)).note(note(power)))
            .into()
    };
    let title = format!("Stage for {}", describe_targets(&targets, behind));
    Menu::numbered(title, items).about(targets).starting_at(usize::from(!all_stopped))
}

/// The power menu's counterpart for compute environments.
pub fn environment_state(targets: Vec<ResourceKey>, behind: Backdrop<'_>) -> Menu {
    let environments = resources(&targets, behind.scene).into_iter().filter_map(Resource::environment);
    let any_enabled = environments.into_iter().any(|environment| environment.state == "ENABLED");
    let choices = [
        ("enable", Power::Start, Tone::Dim, "take jobs from its queues"),
        ("disable", Power::Stop, Tone::Dim, "let running jobs finish, and start no more"),
        ("delete", Power::Terminate, Tone::Warn, "for good, after a typed confirmation"),
    ];
    let keys = targets.clone();
    let item = move |(verb, power, tone, note): (&str, Power, Tone, &str)| {
        Item::new(verb, Intent::Power(keys.clone(), power)).note(Line::of(tone, note))
    };
    Menu::numbered(format!("Stage for {}", describe_targets(&targets, behind)), move |_, _| {
        choices.map(&item).into()
    })
    .about(targets)
    .starting_at(usize::from(any_enabled))
}

fn every_column(pane: &ResourcePane) -> impl Iterator<Item = Column> {
    let tags = pane.tag_keys().map(|key| Column::Tag(key.to_owned()));
    let all: Vec<_> = Column::all(pane.kind).chain(tags).collect();
    let absent: Vec<_> = pane.chosen.iter().filter(|column| !all.contains(column)).cloned().collect();
    all.into_iter().chain(absent)
}

pub fn sort() -> Menu {
    Menu::searched("Sort by", |_, behind| {
        let pane = behind.panes.list();
        let item = |column: Column| {
            let note = if column == *pane.sorted_by() { "the present order; pick it to reverse" } else { "" };
            Item::new(column.to_string(), Intent::Sort(column)).note(Line::of(Tone::Dim, note))
        };
        every_column(pane).map(item).collect()
    })
}

pub fn columns() -> Menu {
    let items = |_: &str, behind: Backdrop<'_>| {
        let pane = behind.panes.list();
        let on_screen = pane.columns_on_screen(behind.scene);
        let chosen = if pane.chosen.is_empty() { &on_screen } else { &pane.chosen };
        let item = |column: Column| {
            let is_on = chosen.contains(&column);
            let mut after: Vec<_> = chosen.iter().filter(|other| **other != column).cloned().collect();
            after.extend((!is_on).then(|| column.clone()));
            let note = if is_on && !on_screen.contains(&column) {
                "no room: hide another, or widen the window"
            } else {
                ""
            };
            Item::new(column.to_string(), Intent::Columns(after))
                .lead(if is_on { "✓" } else { " " })
                .note(Line::of(Tone::Warn, note))
        };
        let reset = Item::new("automatic", Intent::Columns(Vec::new()))
            .note(Line::of(Tone::Dim, "as many as fit the window"));
        every_column(pane)
            .map(item)
            .chain([reset.lead(if pane.chosen.is_empty() { "✓" } else { " " })])
            .collect()
    };
    Menu::searched("Columns", items).staying_open("show or hide")
}

/// An audit narrows the filter in force, and takes the place of any audit that is part of it.
pub fn audits(
    pane: &ResourcePane,
    from_config: BTreeMap<String, String>,
    saved: BTreeMap<String, String>,
) -> Menu {
    let audits = match pane.kind {
        Kind::Instance => INSTANCE_AUDITS,
        Kind::Stack => STACK_AUDITS,
        Kind::Environment => ENVIRONMENT_AUDITS,
    };
    let standing = pane.filter_text().trim().to_owned();
    let is_audit = |word: &str| {
        word.trim_start_matches('"').starts_with("!tag:") && !word.contains('=')
            || audits.iter().any(|(_, term)| *term == word)
    };
    let base = Filter::words(&standing).filter(|word| !is_audit(word)).collect::<Vec<_>>().join(" ");
    let title = if base.is_empty() {
        "Audits and saved filters".to_owned()
    } else {
        format!("Audits within /{base}")
    };
    Menu::searched(title, move |typed, behind| {
        let pane = behind.panes.list();
        let item = |label: String, text: String| {
            let count = pane.judge(&Filter::parse(&text), behind.scene.lookup, behind.scene.draft, |_| {});
            Item::new(label, Intent::Filter(text)).note(count_note(count))
        };
        let narrowed = |label: String, term: &str| item(label, format!("{base} {term}").trim().to_owned());
        let missing = |key: &str| {
            let quote = if key.contains(char::is_whitespace) { "\"" } else { "" };
            narrowed(format!("missing the tag {key}"), &format!("{quote}!tag:{key}{quote}"))
        };
        let mut items: Vec<_> =
            audits.iter().map(|(label, term)| narrowed((*label).to_owned(), term)).collect();
        items.extend(pane.common_tag_keys().map(|key| missing(key).also_found_by(key)));
        items.extend(
            from_config
                .iter()
                .chain(&saved)
                .map(|(name, text)| item(format!("saved: {name}"), text.clone()).also_found_by(name)),
        );
        if !typed.is_empty() && !pane.common_tag_keys().any(|key| key.eq_ignore_ascii_case(typed)) {
            items.push(missing(typed).always_shown());
        }
        match saved.iter().find(|(_, text)| **text == standing) {
            Some((name, _)) => items.push(Item::new(
                format!("forget the saved filter {name}"),
                Intent::SaveFilter(name.clone(), None),
            )),
            None if standing.is_empty() => {}
            None => {
                let name = if typed.is_empty() { &standing } else { typed };
                let save = Item::new(
                    format!("save this filter as {name}"),
                    Intent::SaveFilter(name.to_owned(), Some(standing.clone())),
                );
                items.push(
                    save.note(Line::of(Tone::Dim, if typed.is_empty() { "or type a name" } else { "" }))
                        .always_shown(),
                );
            }
        }
        items
    })
}

fn count_note(count: Count) -> Line {
    let mut note =
        Line::of(if count.shown > 0 { Tone::Strong } else { Tone::Dim }, format!("{:>4}", count.shown));
    for (count, what) in [(count.unread, "still unread"), (count.unknown, "unknown")] {
        note = note.add(Tone::Warn, if count > 0 { format!(" · {count} {what}") } else { String::new() });
    }
    note
}

pub fn copy(targets: &[&Resource], behind: Backdrop<'_>) -> Menu {
    let joined = |part: &dyn Fn(&Resource) -> Option<String>| {
        targets.iter().filter_map(|it| part(it)).collect::<Vec<_>>().join("\n")
    };
    let scene = behind.scene;
    let run = behind.panes.history.current().filter(|_| targets.is_empty());
    let of_region = |identity: &Identity| {
        let draft = scene
            .draft
            .only(scene.draft.iter().map(|(key, _)| key).filter(|key| key.scope == identity.scope));
        (!draft.is_empty())
            .then(|| render::command::commands(&draft, scene.staged, &behind.context.flags(identity)))
    };
    let commands = scene.identities.iter().filter_map(of_region);
    let choices = [
        ("id", joined(&|it| Some(it.key().id.to_string()))),
        ("private address", joined(&|it| it.instance()?.private_ip.clone())),
        ("public address", joined(&|it| it.instance()?.public_ip.clone())),
        ("web console link", joined(&|it| Some(web_link(it.key())))),
        // What is pasted into a shell must hold no escape codes either.
        ("name", joined(&|it| it.name().map(|name| render::visible(name).into_owned()))),
        ("run id", run.map(|run| run.id.clone()).unwrap_or_default()),
        ("staged plan as a command", commands.collect::<Vec<_>>().join("\n")),
    ];
    Menu::numbered("Copy", move |_, _| {
        let item = |(what, text): &(&str, String)| {
            let first = Line::of(Tone::Dim, text.lines().next()?);
            let note = match text.lines().count() {
                1 => first,
                lines => Line::of(Tone::Plain, format!("{}: ", words::count(lines, "line"))).join(first),
            };
            Some(Item::new(*what, Intent::Copy((*what).to_owned(), text.clone())).note(note))
        };
        choices.iter().filter_map(item).collect()
    })
}

/// `names` with `name` added or, if it is there, taken out.
fn toggled(names: &[String], name: &str) -> Vec<String> {
    let others = names.iter().filter(|other| *other != name).cloned();
    others.chain(names.iter().all(|other| other != name).then(|| name.to_owned())).collect()
}

pub fn switch(context: Context, profiles: Vec<Profile>) -> Menu {
    Menu::searched("Switch profile or region; type one's name to add it", move |typed, behind| {
        let Scene { identity, identities, .. } = behind.scene;
        let distinct = |names: BTreeSet<&str>| Vec::from_iter(names.into_iter().map(str::to_owned));
        let open_regions = distinct(identities.iter().map(|it| &*it.scope.region).collect());
        let mut open_profiles = distinct(
            identities.iter().map(|it| it.profile.as_str()).chain(context.chosen_profiles()).collect(),
        );
        open_profiles.retain(|name| profiles.iter().any(|profile| profile.name == *name));
        // Each name switches to it alone. Once it is typed, it can also join or leave those in view.
        let choices = |noun: &str, name: &str, open: &[String], with: &dyn Fn(&[String]) -> Context| {
            let is_open = open.iter().any(|it| it == name);
            let item =
                |label: String, names: &[String]| Item::new(label, Intent::Switch(Box::new(with(names))));
            let alone = item(format!("{noun} {name}"), &[name.to_owned()])
                .lead(if is_open { "✓" } else { " " })
                .also_found_by(name);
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
        let everywhere = Intent::Switch(Box::new(context.in_regions(&[Reach::ALL.to_owned()])));
        items.push(
            Item::new("all regions", everywhere)
                .lead(if context.reach.regions == [Reach::ALL] { "✓" } else { " " })
                .also_found_by(Reach::ALL),
        );
        let is_region = typed.split('-').count() >= 3
            && typed.ends_with(|letter: char| letter.is_ascii_digit())
            && !typed.contains(' ');
        let unlisted = (is_region && REGIONS.split(' ').all(|name| name != typed)).then_some(typed);
        for name in REGIONS.split(' ').chain(unlisted) {
            items.extend(choices("region", name, &open_regions, &|names| context.in_regions(names)));
        }
        items
    })
}
