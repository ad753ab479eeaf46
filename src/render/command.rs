//! Staged edits as the refit commands that make them.

use std::collections::{BTreeMap, BTreeSet};

use crate::kinds::{
    Kind,
    stack::{StackField, Waiting},
};
use crate::model::{
    Change, Code, Consent, Draft, Edit, Field, MASK, Plan, Power, Protection, ResourceKey, Value,
};

/// One command a line. `context` is the flags that choose the account and region.
pub fn commands(draft: &Draft, plan: &Plan, context: &[String]) -> String {
    let planned: BTreeMap<_, _> = plan.changes.iter().map(|change| (&change.key, change)).collect();
    let by_stack: BTreeMap<_, _> = plan
        .changes
        .iter()
        .flat_map(|change| change.serves().skip(1).map(move |key| (key, change)))
        .collect();
    // Resources that get the same edit share a command.
    let mut groups = BTreeMap::<(usize, Vec<String>, Option<&ResourceKey>), (Vec<String>, Consent)>::new();
    for (key, edit) in draft.iter() {
        let change = planned.get(key);
        let verbs =
            stack_verbs(edit, change.copied()).into_iter().chain(verbs(edit)).chain(volume_verbs(edit));
        for (order, mut verb) in verbs.enumerate().filter(|(_, verb)| !verb.is_empty()) {
            let drains = matches!(verb[0].as_str(), "resize" | "reboot" | "relocate")
                && change.is_some_and(|it| it.drains());
            verb.extend(drains.then(|| "--drain".to_owned()));
            let through_owner = verb[0] == "resize" && edit.instance.through_owner;
            verb.extend(through_owner.then(|| "--through-owner".to_owned()));
            let takes_down = matches!(verb[0].as_str(), "resize" | "reboot" | "relocate" | "stop")
                && key.kind == Kind::Instance;
            let takes_down = takes_down || matches!(verb[0].as_str(), "deploy" | "execute");
            let grows = verb.iter().any(|word| word.starts_with("--size="));
            // These verbs take one stack each.
            let alone = matches!(verb[0].as_str(), "deploy" | "execute" | "discard").then_some(key);
            let (selector, risks) = groups.entry((order, verb, alone)).or_default();
            selector.extend(select(key, change.and_then(|change| change.name.as_deref())));
            let changes = change.into_iter().chain(by_stack.get(key));
            let applies = |risk: &Code| if *risk == Code::VolumeGrowth { grows } else { takes_down };
            risks.extend(changes.flat_map(|change| change.risks()).filter(applies));
        }
    }
    let commands = groups.into_iter().map(|((_, verb, _), (selector, risks))| {
        let allow = risks.into_iter().flat_map(|risk| ["--allow".to_owned(), risk.to_string()]).collect();
        let words = [vec!["refit".to_owned()], verb, selector, allow, context.to_vec()].concat();
        // Only a NUL cannot be quoted, and no shell could pass one on.
        words.iter().map(|word| quote(&word.replace('\0', ""))).collect::<Vec<_>>().join(" ")
    });
    commands.chain(left_out(draft)).collect::<Vec<_>>().join("\n")
}

/// A shell comment that lists the staged fields which no command sets.
fn left_out(draft: &Draft) -> Option<String> {
    let has_no_verb = |field: &Field| {
        !matches!(
            field,
            Field::InstanceType | Field::State | Field::Protection(_) | Field::Tag(_) | Field::Volume(..)
        )
    };
    let fields = draft.iter().flat_map(|(_, edit)| edit.values()).map(|(field, _)| field).filter(has_no_verb);
    let names: Vec<_> = BTreeSet::from_iter(fields).into_iter().map(String::from).collect();
    let comment = format!("# Left out, since only a request file sets them: {}", names.join(", "));
    (!names.is_empty()).then(|| super::visible(&comment).into_owned())
}

fn quote(word: &str) -> String {
    let plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.:/=@".contains(letter);
    if word.chars().all(plain) { word.into() } else { shlex::try_quote(word).unwrap_or_default().into() }
}

fn select(key: &ResourceKey, name: Option<&str>) -> [String; 2] {
    let name = name.filter(|_| key.kind != Kind::Instance).unwrap_or(&key.id);
    [key.kind.row().flag, name].map(str::to_owned)
}

/// A parameter's value is written out only if the plan shows that it is not a secret.
fn stack_verbs(edit: &Edit, change: Option<&Change>) -> [Vec<String>; 2] {
    let parameter = |key: &String| {
        let field = Field::Stack(StackField::Parameter(key.clone()));
        let shown = change.and_then(|change| change.field(&field)).filter(|it| it.before != MASK.into());
        match edit.get(&field).filter(|value| shown.is_some_and(|it| it.after == *value)) {
            Some(Value::Text(text)) => format!("--parameter={key}={text}"),
            _ => format!("--secret={key}={}", key.to_uppercase()),
        }
    };
    let template = edit.stack.get(&StackField::Template).map(|place| format!("--template={place}"));
    let flags: Vec<_> = template.into_iter().chain(edit.stack.parameters.keys().map(parameter)).collect();
    let waiting = match &edit.stack.waiting {
        Some(Waiting::Execute(name)) => vec!["execute".to_owned(), format!("--change-set={name}")],
        Some(Waiting::Discard(name)) => vec!["discard".to_owned(), format!("--change-set={name}")],
        None => Vec::new(),
    };
    [waiting, if flags.is_empty() { flags } else { [vec!["deploy".to_owned()], flags].concat() }]
}

/// One for each volume.
fn volume_verbs(edit: &Edit) -> impl Iterator<Item = Vec<String>> {
    let mut verbs = BTreeMap::<&str, Vec<String>>::new();
    for (field, value) in &edit.instance.volumes {
        let Field::Volume(device, field) = field else { continue };
        let verb = verbs.entry(device).or_insert_with(|| vec!["volume".into(), format!("--device={device}")]);
        verb.push(format!("--{field}={value}"));
    }
    verbs.into_values()
}

/// In the order that they must run; an empty one is not needed.
fn verbs(edit: &Edit) -> [Vec<String>; 7] {
    let words = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect::<Vec<_>>();
    let tags = &edit.tags;
    // Joined with `=`, so that a key which begins with a dash is not read as a flag.
    let set = tags.set.iter().map(|(key, value)| format!("--set={key}={value}"));
    let remove = tags.remove.iter().map(|key| format!("--remove={key}"));
    let rename = tags.rename.iter().map(|(old, new)| format!("--rename={old}={new}"));
    let tag = words(&["tag"]).into_iter().chain(set).chain(remove).chain(rename).collect();
    let protection = |which, on, verb: &[&str]| {
        if edit.protection.get(&which) == Some(&on) { words(verb) } else { Vec::new() }
    };
    let power = match (&edit.instance.instance_type, edit.power) {
        (Some(name), Some(Power::Start)) => words(&["resize", "--type", name, "--state", "running"]),
        (Some(name), Some(Power::Stop)) => words(&["resize", "--type", name, "--state", "stopped"]),
        (Some(name), None | Some(Power::Reboot | Power::Relocate)) => words(&["resize", "--type", name]),
        (_, Some(power)) if power != Power::Terminate => words(&[power.verb()]),
        _ => Vec::new(),
    };
    [
        if tags.is_empty() { Vec::new() } else { tag },
        protection(Protection::Termination, true, &["protect"]),
        protection(Protection::Termination, false, &["unprotect"]),
        protection(Protection::Stop, false, &["unprotect", "--stop"]),
        power,
        protection(Protection::Stop, true, &["protect", "--stop"]),
        if edit.power == Some(Power::Terminate) { words(&["terminate"]) } else { Vec::new() },
    ]
}
