//! Writes edits that were staged by hand as a request file.

use std::{collections::BTreeMap, path::Path};

use serde_json::json;
use toml::{Table, Value as Toml};

use crate::kinds::{
    Kind, Resource,
    batch::BatchSetting,
    instance::{TemplateChoice, VolumeField},
    stack::StackField,
};
use crate::model::{
    Code, Consent, Edit, Error, ErrorCode, Field, FieldChange, Power, Scope, Value, is_reserved_tag,
    phrase::is_unsafe,
};

#[derive(Clone)]
pub struct Staged {
    pub resource: Resource,
    pub edit: Edit,
    /// The fields that are known not to be secret. Any other stack parameter is saved as an `env` reference.
    pub shown: Vec<Field>,
    /// Whether its plan drains it.
    pub drains: bool,
    /// Its plan's diff, whose old values are saved as a comment.
    pub fields: Vec<FieldChange>,
}

/// Never replaces a file. `risks` are those that the edits run.
pub fn save(path: &Path, edits: &[Staged], risks: &Consent) -> Result<(), Error> {
    let error = Error::failed(ErrorCode::RequestFile, format!("cannot save {}", path.display()));
    let Some(Staged { resource: first, .. }) = edits.first() else {
        return Err(error.cause("nothing is staged"));
    };
    let scope = &first.key().scope;
    if edits.iter().any(|it| it.resource.key().scope != *scope) {
        let error = error.cause("a request is for one account and region, and these changes span several");
        return Err(error.hint("unstage the others, and save each on its own"));
    }
    if edits.iter().any(|it| it.edit.stack.waiting.is_some()) {
        let error = error.cause("a request cannot execute or discard a change set");
        return Err(error.hint("unstage that, and save the rest"));
    }
    // A rename is saved as its result, so the file would hide the conflict.
    for Staged { resource, edit, .. } in edits {
        if let Some(conflict) = edit.tags.conflicts(resource.tags()).pop() {
            let error = error.cause(format!("{}: {conflict}", resource.label()));
            return Err(error.hint("remove the one that is wrong first"));
        }
    }
    let is_json = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"));
    let text = match is_json {
        true => format!("{:#}\n", document(scope, edits, risks)),
        false => commented_toml(scope, edits, risks).map_err(|cause| error.clone().cause(cause))?,
    };
    crate::store::create_new(path, &text, error)
}

/// Each table comes under the names and present values of its resources, and the reasons for the edit.
fn commented_toml(scope: &Scope, edits: &[Staged], risks: &Consent) -> Result<String, toml::ser::Error> {
    let mut text = toml::to_string(&top_level(scope, edits, risks))?;
    for (heading, keys, members) in tables(edits) {
        text.push('\n');
        let comments = |it: &&Staged| [vec![present_values(it)], it.edit.instance.reasons.clone()].concat();
        for comment in members.iter().flat_map(comments) {
            // A line break in a name would end the comment, and what follows it would be applied.
            let comment: String = comment
                .chars()
                .map(|it| if is_unsafe(it) { char::REPLACEMENT_CHARACTER } else { it })
                .collect();
            text.push_str(&format!("# {comment}\n"));
        }
        text.push_str(&toml::to_string(&json!({ heading: [keys] }))?);
    }
    Ok(text)
}

/// Such as `web-1, now t3.small, tag Owner (none)`. An instance that may share its table gets its id too.
fn present_values(Staged { resource, edit, shown, fields, .. }: &Staged) -> String {
    let is_typed = edit.instance.instance_type.is_some() || !edit.instance.reasons.is_empty();
    let type_name = resource.type_name().filter(|_| is_typed).map(str::to_owned);
    let others = fields.iter().filter(|it| match &it.field {
        Field::InstanceType => false,
        field @ Field::Stack(StackField::Parameter(_)) => shown.contains(field),
        _ => true,
    });
    let others = others.map(|it| format!("{} {}", it.field, it.field.show(&it.before)));
    let values: Vec<_> = type_name.into_iter().chain(others).collect();
    let (label, id) = (resource.label(), &*resource.key().id);
    let shares_a_table = resource.key().kind == Kind::Instance && edit.instance.reasons.is_empty();
    let name = if shares_a_table && label != id { format!("{label} ({id})") } else { label.to_owned() };
    if values.is_empty() { name } else { format!("{name}, now {}", values.join(", ")) }
}

fn document(scope: &Scope, edits: &[Staged], risks: &Consent) -> serde_json::Value {
    let mut document = top_level(scope, edits, risks);
    for (heading, keys, _) in tables(edits) {
        match document[heading].as_array_mut() {
            Some(tables) => tables.push(keys),
            None => document[heading] = json!([keys]),
        }
    }
    document
}

fn top_level(scope: &Scope, edits: &[Staged], risks: &Consent) -> serde_json::Value {
    let mut document = json!({ "account": scope.account, "region": scope.region });
    // The review accepts downtime with its `y`. Every other risk is left for a deliberate edit.
    if risks.contains(&Code::Downtime) {
        document["allow"] = json!([Code::Downtime]);
    }
    if edits.iter().any(|it| it.drains) {
        document["drain"] = true.into();
    }
    document
}

/// The heading, keys and resources of each table. Instances with the same edit share one, unless they have
/// reasons of their own.
fn tables(edits: &[Staged]) -> Vec<(&'static str, serde_json::Value, Vec<&Staged>)> {
    let can_share =
        |it: &Staged| it.resource.key().kind == Kind::Instance && it.edit.instance.reasons.is_empty();
    let mut groups: Vec<(Table, Vec<&Staged>)> = Vec::new();
    for staged in edits {
        let table = table(staged);
        let mut open = groups.iter_mut().filter(|(_, members)| can_share(staged) && can_share(members[0]));
        match open.find(|(other, _)| *other == table) {
            Some((_, members)) => members.push(staged),
            None => groups.push((table, vec![staged])),
        }
    }
    let mut tables = Vec::new();
    for (table, members) in groups {
        let first = &members[0].resource;
        let (heading, key) = first.key().kind.row().table;
        let selected = match first.key().kind {
            Kind::Instance => json!(Vec::from_iter(members.iter().map(|it| &*it.resource.key().id))),
            _ => json!(first.label()),
        };
        // JSON's maps keep their order, which puts each table's selector first.
        let mut keys = json!({ key: selected });
        table.into_iter().for_each(|(key, value)| keys[key] = json!(value));
        tables.push((heading, keys, members));
    }
    tables
}

fn table(Staged { resource, edit, shown, .. }: &Staged) -> Table {
    let mut table = Table::new();
    // A rename or a purge is saved as its result on this resource.
    let (before, after) = (resource.tags(), edit.tags.applied_to(resource.tags()));
    let mut edit = edit.clone();
    edit.tags.set.extend(after.clone().into_iter().filter(|(key, value)| before.get(key) != Some(value)));
    edit.tags.remove.extend(before.keys().filter(|key| !after.contains_key(*key)).cloned());
    let is_instance = resource.key().kind == Kind::Instance;
    // Only an instance's table can remove one tag, so any other lists those that stay.
    if !is_instance && !std::mem::take(&mut edit.tags.remove).is_empty() {
        edit.tags.set = after.into_iter().filter(|(key, _)| !is_reserved_tag(key)).collect();
        table.insert("purge_tags".into(), true.into());
        inner(&mut table, "tags");
    }
    stack_keys(&mut table, &edit, shown);
    for (field, value) in edit.values() {
        let text = value.text().unwrap_or_default();
        let value: Toml = match (&field, &value) {
            (Field::Tag(key), Value::Absent) => {
                push(&mut table, "remove_tags", key);
                continue;
            }
            (Field::Interface(id), _) => {
                let key = if value == true.into() { "interfaces" } else { "detach_interfaces" };
                inner(&mut table, "network").into_iter().for_each(|network| push(network, key, id));
                continue;
            }
            (Field::Volume(..), _) => continue,
            (Field::Tag(_), _) if is_instance => text.replace("{n}", "{{n}}").into(),
            (Field::State, _) if edit.power == Some(Power::Terminate) => "absent".into(),
            (Field::Batch(BatchSetting::LaunchTemplate), _) => launch_template(text).into(),
            (_, Value::Flag(on)) => (*on).into(),
            (_, Value::Number(number)) => (*number).into(),
            (_, Value::List(items)) => items.clone().into(),
            (_, Value::Text(_) | Value::Absent) => text.into(),
        };
        // A field's name is its key in a request file.
        put(&mut table, &String::from(field), value);
    }
    volume_keys(&mut table, &edit);
    if edit.instance.through_owner {
        table.insert("through_owner".into(), true.into());
    }
    table
}

fn volume_keys(table: &mut Table, edit: &Edit) {
    let mut volumes = BTreeMap::<&str, Table>::new();
    for (field, value) in &edit.instance.volumes {
        let Field::Volume(device, field) = field else { continue };
        let prefix = if matches!(field, VolumeField::Type | VolumeField::Size) { "volume_" } else { "" };
        let value = value.number().map_or_else(|| value.text().unwrap_or_default().into(), Toml::from);
        volumes.entry(device).or_default().insert(format!("{prefix}{field}"), value);
    }
    if !volumes.is_empty() {
        let volume = |(device, ebs): (&str, Table)| {
            Table::from_iter([("device_name".to_owned(), device.into()), ("ebs".to_owned(), ebs.into())])
        };
        table.insert("modify_volumes".into(), true.into());
        table.insert("volumes".into(), Vec::from_iter(volumes.into_iter().map(volume)).into());
    }
}

fn stack_keys(table: &mut Table, edit: &Edit, shown: &[Field]) {
    if let Some(Value::Text(place)) = edit.get(&Field::Stack(StackField::Template)) {
        let is_url = place.starts_with("https://");
        let path = std::path::absolute(&place).ok().filter(|_| !is_url);
        let place = path.map_or(place, |path| path.display().to_string());
        put(table, if is_url { "template_url" } else { "template" }, place.into());
    }
    for key in edit.stack.parameters.keys() {
        let field = Field::Stack(StackField::Parameter(key.clone()));
        let value = match edit.get(&field) {
            Some(Value::Text(text)) if shown.contains(&field) => text.into(),
            _ => Toml::Table(Table::from_iter([("env".to_owned(), key.as_str().into())])),
        };
        put(table, &format!("template_parameters.{key}"), value);
    }
}

/// The empty table removes it.
fn launch_template(text: &str) -> Table {
    let TemplateChoice { id, name, version } = TemplateChoice::parse(text);
    let keys = [("id", id), ("name", name), ("version", Some(version).filter(|it| it != "$Default"))];
    let keys = keys.into_iter().filter(|_| !text.is_empty());
    keys.filter_map(|(key, part)| Some((key.to_owned(), part?.into()))).collect()
}

/// A name with a dot goes in a nested table. Any later dots are part of the key.
fn put(table: &mut Table, name: &str, value: Toml) {
    match name.split_once('.') {
        Some((outer, key)) => inner(table, outer).and_then(|table| table.insert(key.into(), value)),
        None => table.insert(name.into(), value),
    };
}

fn inner<'a>(table: &'a mut Table, key: &str) -> Option<&'a mut Table> {
    table.entry(key).or_insert_with(|| Table::new().into()).as_table_mut()
}

fn push(table: &mut Table, key: &str, item: &str) {
    if let Toml::Array(items) = table.entry(key).or_insert_with(|| Toml::Array(Vec::new())) {
        items.push(item.into());
    }
}
