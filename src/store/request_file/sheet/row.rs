//! One row of a spreadsheet. It is read as a table of a request file, so both get the same checks.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    columns::{Form, Header, Role},
    grid::Record,
};
use crate::kinds::{Kind, instance::Instance};
use crate::model::{Entry, RowKey, cell::unescape};
use crate::store::request_file::{
    KeyError, Table, environment::EnvironmentTable, instance::InstanceTable, stack::StackTable, tree,
};

/// Stands in for the row's id or name, since only the table's edit is used.
const ANY_NAME: &str = "row";

/// The entry's target is left for the caller to set.
pub(super) fn parse(record: &Record, header: &Header, file: &Path) -> Result<(RowKey, Entry), Vec<KeyError>> {
    if record.has_spaced_quote {
        return Err(vec![
            KeyError::new("a space before a double quote makes it text").hint("delete the space"),
        ]);
    }
    let key = key(record, header);
    let mut mistakes = Vec::new();
    let mut table = json!({});
    for (index, cell) in record.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
        let Some(column) = header.columns.get(index).filter(|it| it.role != Role::Blank) else {
            let error = KeyError::new(format!("cell {} has no heading", index + 1));
            mistakes.push(error.hint("if a value holds the separator, put it in double quotes"));
            break;
        };
        let result = match &column.role {
            Role::Tag(key) => text(cell).map(|text| table["tags"][key] = text.into()),
            Role::Key(key, form) => value(key, *form, cell).map(|value| {
                if let Some(value) = value {
                    *key.split('.').fold(&mut table, |table, key| &mut table[key]) = value;
                }
            }),
            _ => Ok(()),
        };
        mistakes.extend(result.err().map(|mistake| mistake.at(&column.heading)));
    }
    let entry = match header.kind {
        Kind::Instance => entry::<InstanceTable>(table, "name", file),
        Kind::Stack => entry::<StackTable>(table, "stack_name", file),
        Kind::Environment => entry::<EnvironmentTable>(table, "compute_environment_name", file),
    };
    match (key, entry) {
        // A list shows a terminated instance for an hour, often beside a new one of the same name.
        (Ok(RowKey::Name(_)), Ok(entry)) if entry.edit.removes() => {
            mistakes.push(
                KeyError::new("a row that terminates needs an id").hint("add the id, or delete the row"),
            );
        }
        (Ok(key), Ok(entry)) if mistakes.is_empty() => return Ok((key, entry)),
        (key, entry) => mistakes.extend(key.err().into_iter().chain(entry.err())),
    }
    Err(mistakes)
}

fn entry<T: Table + DeserializeOwned>(
    mut table: Value,
    name_key: &str,
    file: &Path,
) -> Result<Entry, KeyError> {
    table[name_key] = ANY_NAME.into();
    tree::read::<T>(&table)?.entry(file)
}

fn key(record: &Record, header: &Header) -> Result<RowKey, KeyError> {
    let name = header.cell(&Role::Name, record).map(unescape);
    let id = match header.cell(&Role::Id, record) {
        Some(id) if header.kind != Kind::Instance => id.to_owned(),
        Some(id) if Instance::is_id(&id.to_lowercase()) => id.to_lowercase(),
        Some(id) => return Err(KeyError::new(format!("{} is not an instance id", quoted(id)))),
        None => return name.map(RowKey::Name).ok_or_else(|| KeyError::new("it has no id or name")),
    };
    Ok(match name {
        Some(name) => RowKey::Both { id, name },
        None => RowKey::Id(id),
    })
}

fn text(cell: &str) -> Result<String, KeyError> {
    // `list` prints a control character as one of these symbols, and an invisible one as its code.
    let is_code = |(code, _): (&str, _)| code.len() == 4 && u16::from_str_radix(code, 16).is_ok();
    if cell.split('‹').skip(1).filter_map(|rest| rest.split_once('›')).any(is_code)
        || cell.contains(|it: char| it.is_control() || ('\u{2400}'..='\u{241f}').contains(&it))
    {
        return Err(KeyError::new("it holds a line break or another control character")
            .hint("empty the cell, or retype it"));
    }
    if ["#N/A", "#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"]
        .contains(&cell)
    {
        return Err(KeyError::new(format!("{cell} is the error of a formula")));
    }
    Ok(unescape(cell))
}

/// `None` for what `list` prints in place of a value that could be asked for.
fn value(key: &str, form: Form, cell: &str) -> Result<Option<Value>, KeyError> {
    let (text, lowercase) = (text(cell)?, cell.to_lowercase());
    let unfit = |wanted: &str| KeyError::new(format!("{} is not {wanted}", quoted(cell)));
    Ok(Some(match (form, lowercase.as_str()) {
        (Form::Flag, "unknown") => return Ok(None),
        (_, "pending" | "stopping" | "shutting-down" | "unknown") if key == "state" => return Ok(None),
        (Form::Flag, "yes" | "y" | "true" | "on" | "1") => true.into(),
        (Form::Flag, "no" | "n" | "false" | "off" | "0") => false.into(),
        (Form::Flag, _) => return Err(unfit("yes or no")),
        (Form::Number, _) => cell
            .strip_suffix(".0")
            .unwrap_or(cell)
            .parse::<u32>()
            .map_err(|_| unfit("a whole number in plain digits"))?
            .into(),
        (Form::List, _) => text.split([',', ';']).map(str::trim).filter(|it| !it.is_empty()).collect(),
        (Form::Lowercase, _) => lowercase.into(),
        (Form::Uppercase, _) => cell.to_uppercase().into(),
        (Form::Text, _) => text.into(),
    }))
}

fn quoted(cell: &str) -> String {
    format!("\"{}\"", cell.chars().take(40).collect::<String>())
}
