//! Writes edits that were staged by hand as a request file.

use std::{collections::BTreeMap, fs::File, io::Write, path::Path};

use serde_json::json;
use toml::{Table, Value as Toml};

use crate::kinds::{
    Kind, Resource,
    batch::BatchSetting,
    instance::{TemplateChoice, VolumeField},
    stack::StackField,
};
use crate::model::{
    Code, Consent, Edit, Error, ErrorCode, Field, Power, Scope, Value, is_reserved_tag, phrase::is_unsafe,
};

#[derive(Clone)]
pub struct Staged {
    pub resource: Resource,
    pub edit: Edit,
    /// The fields that are known not to be secret. Any other stack parameter is saved as an `env` reference.
    pub shown: Vec<Field>,
    /// Whether its plan drains it.
    pub drains: bool,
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
    File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())).map_err(|cause| {
        let taken = cause.kind() == std::io::ErrorKind::AlreadyExists;
        let hint = if taken { "choose another name" } else { "check that the folder exists and is writable" };
        error.cause(cause).hint(hint)
    })
}

/// Each edit that has reasons gets a table of its own, under its name and those reasons.
fn commented_toml(scope: &Scope, edits: &[Staged], risks: &Consent) -> Result<String, toml::ser::Error> {
    let (advised, others): (Vec<_>, Vec<_>) =
        edits.iter().cloned().partition(|it| !it.edit.instance.reasons.is_empty());
    let mut top = document(scope, &others, risks);
    if advised.iter().any(|it| it.drains) {
        top["drain"] = true.into();
    }
    let mut text = toml::to_string(&top)?;
    for staged in advised {
        let name =
            format!("{}, now {}", staged.resource.label(), staged.resource.type_name().unwrap_or_default());
        text.push('\n');
        for comment in [&name].into_iter().chain(&staged.edit.instance.reasons) {
            // A line break in a name would end the comment, and what follows it would be applied.
            let comment: String = comment
                .chars()
                .map(|it| if is_unsafe(it) { char::REPLACEMENT_CHARACTER } else { it })
                .collect();
            text.push_str(&format!("# {comment}\n"));
        }
        let (heading, _) = staged.resource.key().kind.row().table;
        text.push_str(&toml::to_string(&json!({ heading: document(scope, &[staged], risks)[heading] }))?);
    }
    Ok(text)
}

fn document(scope: &Scope, edits: &[Staged], risks: &Consent) -> serde_json::Value {
    // JSON's maps keep their order, which puts each table's selector first.
    let mut document = json!({ "account": scope.account, "region": scope.region });
    // The review accepts downtime with its `y`. Every other risk is left for a deliberate edit.
    if risks.contains(&Code::Downtime) {
        document["allow"] = json!([Code::Downtime]);
    }
    if edits.iter().any(|it| it.drains) {
        document["drain"] = true.into();
    }
    let mut groups: Vec<(Kind, Table, Vec<&str>)> = Vec::new();
    for staged @ Staged { resource, .. } in edits {
        let (kind, table) = (resource.key().kind, table(staged));
        let name = if kind == Kind::Instance { &*resource.key().id } else { resource.label() };
        // Instances that get the same edit share a table.
        let mut same_kind = groups.iter_mut().filter(|(known, ..)| *known == kind);
        match same_kind.find(|(_, other, _)| kind == Kind::Instance && *other == table) {
            Some((.., names)) => names.push(name),
            None => groups.push((kind, table, vec![name])),
        }
    }
    for (kind, table, names) in groups {
        let (heading, key) = kind.row().table;
        let selected = if kind == Kind::Instance { Toml::from(names) } else { names.concat().into() };
        let mut keys = json!({ key: selected });
        table.into_iter().for_each(|(key, value)| keys[key] = json!(value));
        match document[heading].as_array_mut() {
            Some(tables) => tables.push(keys),
            None => document[heading] = json!([keys]),
        }
    }
    document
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
