//! What each column of a spreadsheet stands for.

use super::{KeyError, grid::Record};
use crate::kinds::Kind;
use crate::model::{is_reserved_tag, spelling::which_of};

/// How a cell becomes the value of a request key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    Text,
    Lowercase,
    Uppercase,
    Flag,
    Number,
    List,
}

/// A request key, its other headings, and its form.
type Key = (&'static str, &'static [&'static str], Form);

const INSTANCE_KEYS: &[Key] = &[
    ("instance_type", &["type"], Form::Lowercase),
    ("state", &[], Form::Lowercase),
    ("termination_protection", &["protected"], Form::Flag),
    ("stop_protection", &["stop_protected"], Form::Flag),
    ("through_owner", &[], Form::Flag),
    ("snapshot", &[], Form::Flag),
    ("ebs_optimized", &[], Form::Flag),
    ("remove_tags", &[], Form::List),
    ("security_groups", &["security_group"], Form::List),
    ("iam_instance_profile", &["instance_role"], Form::Text),
    ("detailed_monitoring", &[], Form::Flag),
    ("cpu_credit_specification", &[], Form::Lowercase),
    ("instance_initiated_shutdown_behavior", &[], Form::Lowercase),
    ("metadata_options.http_tokens", &["http_tokens"], Form::Lowercase),
    ("metadata_options.http_endpoint", &["http_endpoint"], Form::Lowercase),
    ("metadata_options.http_put_response_hop_limit", &["http_put_response_hop_limit"], Form::Number),
    ("metadata_options.http_protocol_ipv6", &["http_protocol_ipv6"], Form::Lowercase),
    ("metadata_options.instance_metadata_tags", &["instance_metadata_tags"], Form::Lowercase),
    ("network.source_dest_check", &["source_dest_check"], Form::Flag),
    ("wait", &[], Form::Flag),
    ("wait_timeout", &[], Form::Number),
];

const STACK_KEYS: &[Key] = &[("termination_protection", &["protected"], Form::Flag)];

const ENVIRONMENT_KEYS: &[Key] = &[
    ("compute_environment_state", &["state"], Form::Uppercase),
    ("minv_cpus", &["min"], Form::Number),
    ("maxv_cpus", &["max"], Form::Number),
    ("desiredv_cpus", &[], Form::Number),
    ("instance_types", &[], Form::List),
    ("allocation_strategy", &["strategy"], Form::Uppercase),
    ("bid_percentage", &[], Form::Number),
    ("subnets", &[], Form::List),
    ("security_group_ids", &[], Form::List),
];

/// The keys that a kind takes, and the other columns that `list` prints for it.
fn known(kind: Kind) -> (&'static [Key], &'static str) {
    match kind {
        Kind::Instance => (
            INSTANCE_KEYS,
            "zone private_ip public_ip checks monthly price cpu memory verdict proposed change age architecture \
             platform imds target_groups vpc subnet image",
        ),
        Kind::Stack => (STACK_KEYS, "status updated root drift cause description"),
        // Batch moves `desired` by itself, so a list's value is not a wish.
        Kind::Environment => (ENVIRONMENT_KEYS, "status type desired vcpus queues reason"),
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Role {
    Id,
    Name,
    Account,
    Region,
    Tag(String),
    Key(&'static str, Form),
    ReadOnly,
    /// It has no heading.
    Blank,
}

pub(super) struct Column {
    pub heading: String,
    pub role: Role,
}

pub(super) struct Header {
    pub kind: Kind,
    pub columns: Vec<Column>,
}

impl Header {
    pub fn parse(header: &Record, rows: &[Record]) -> Result<Self, Vec<KeyError>> {
        let mut parsed = Self { kind: kind_of(header, rows), columns: Vec::new() };
        let mut mistakes = Vec::new();
        for heading in &header.cells {
            match role(parsed.kind, heading) {
                Ok(role) if !matches!(role, Role::ReadOnly | Role::Blank) && parsed.has(&role) => {
                    mistakes.push(KeyError::new("an earlier column means the same").at(heading));
                }
                Ok(role) => parsed.columns.push(Column { heading: heading.clone(), role }),
                Err(mistake) => mistakes.push(mistake.at(heading)),
            }
        }
        if mistakes.is_empty()
            && !parsed.columns.iter().any(|it| matches!(it.role, Role::Tag(_) | Role::Key(..)))
        {
            mistakes.push(KeyError::new("no column can be changed").hint("add one, such as tag:Owner"));
        }
        if mistakes.is_empty() { Ok(parsed) } else { Err(mistakes) }
    }

    pub fn has(&self, role: &Role) -> bool {
        self.columns.iter().any(|it| it.role == *role)
    }

    /// `None` if there is no such column, or the cell is empty.
    pub fn cell<'a>(&self, role: &Role, record: &'a Record) -> Option<&'a str> {
        let cell = record.cells.get(self.columns.iter().position(|it| it.role == *role)?)?;
        Some(cell.as_str()).filter(|cell| !cell.is_empty())
    }
}

fn plain(heading: &str) -> String {
    let words =
        heading.split(|it: char| it.is_whitespace() || "_-.".contains(it)).filter(|it| !it.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

const IDS: [&str; 4] = ["id", "instance_id", "instance_ids", "instanceid"];
const NAMES: [&str; 4] = ["name", "instance_name", "stack_name", "compute_environment_name"];

pub(super) fn names_resources(heading: &str) -> bool {
    IDS.iter().chain(&NAMES).any(|it| *it == plain(heading))
}

/// Instances, unless an id or a heading belongs only to another kind.
fn kind_of(header: &Record, rows: &[Record]) -> Kind {
    let position = |name: &str| header.cells.iter().position(|it| plain(it) == name);
    let id = position("id").and_then(|index| rows.first()?.cells.get(index)).map_or("", String::as_str);
    let has_any = |names: &[&str]| !id.starts_with("i-") && names.iter().any(|name| position(name).is_some());
    if id.contains(":cloudformation:") || has_any(&["stack_name", "root", "drift"]) {
        Kind::Stack
    } else if id.contains(":batch:")
        || has_any(&["compute_environment_name", "queues", "instance_types", "max"])
    {
        Kind::Environment
    } else {
        Kind::Instance
    }
}

fn role(kind: Kind, heading: &str) -> Result<Role, KeyError> {
    // A tag's key keeps its case and its spaces.
    if let Some((_, key)) = heading.split_once(':').filter(|(prefix, _)| plain(prefix) == "tag") {
        let key = key.trim();
        return Ok(if is_reserved_tag(key) { Role::ReadOnly } else { Role::Tag(key.to_owned()) });
    }
    let ((keys, read_only), name) = (known(kind), plain(heading));
    let key = keys.iter().find(|(key, others, _)| plain(key) == name || others.contains(&name.as_str()));
    Ok(match (name.as_str(), key) {
        (_, Some((key, _, form))) => Role::Key(key, *form),
        ("", _) => Role::Blank,
        ("account", _) => Role::Account,
        ("region", _) => Role::Region,
        ("note" | "notes" | "comment" | "comments", _) => Role::ReadOnly,
        (name, _) if IDS.contains(&name) => Role::Id,
        (name, _) if NAMES.contains(&name) => Role::Name,
        (name, _) if name.starts_with('#') || read_only.split_whitespace().any(|it| it == name) => {
            Role::ReadOnly
        }
        (name, _) => {
            let keys: Vec<_> =
                keys.iter().flat_map(|(key, others, _)| others.iter().chain([key])).copied().collect();
            let near = Some(which_of(name, &keys)).filter(|hint| hint.ends_with('?'));
            let hint = near.unwrap_or_else(|| format!("for a tag, write tag:{heading}"));
            return Err(
                KeyError::new(format!("a spreadsheet of {}s has no such column", kind.noun())).hint(hint)
            );
        }
    })
}
