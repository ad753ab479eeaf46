//! What can be copied: facts about the targets, a run's id, and the draft as commands.

use super::{Item, Menu};
use crate::console::{
    dialog::{AppView, Intent},
    pane::{Focus, Scene, view},
};
use crate::kinds::Resource;
use crate::model::{Identity, ResourceKey};
use crate::render::{self, Line, Tone, words};

pub fn copy(app: AppView<'_>) -> Menu {
    let (targets, run) = match app.panes.focus {
        Focus::Resources(_) | Focus::Advice => (app.panes.list().targets(), None),
        Focus::History => (Vec::new(), app.panes.history.current()),
    };
    let joined = |part: &dyn Fn(&Resource) -> Option<String>| {
        targets.iter().filter_map(|it| part(it)).collect::<Vec<_>>().join("\n")
    };
    let Scene { draft, staged, identities, .. } = app.scene;
    let of_region = |identity: &Identity| {
        let draft = draft.only(draft.iter().map(|(key, _)| key).filter(|key| key.scope == identity.scope));
        (!draft.is_empty()).then(|| render::command::commands(&draft, staged, &app.context.flags(identity)))
    };
    let commands = identities.iter().filter_map(of_region);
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

/// The resource's page in AWS's web console.
fn web_link(key: &ResourceKey) -> String {
    let region = &*key.scope.region;
    let site = match key.scope.partition() {
        "aws-cn" => "console.amazonaws.cn".to_owned(),
        "aws-us-gov" => "console.amazonaws-us-gov.com".to_owned(),
        _ => format!("{region}.console.aws.amazon.com"),
    };
    let id: String = form_urlencoded::byte_serialize(key.id.as_bytes()).collect();
    let (service, page) = (view(key.kind).web_page)(&key.id, &id);
    format!("https://{site}/{service}/home?region={region}#{page}")
}
