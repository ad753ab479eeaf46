//! Whether an instance that does not exist yet will match a selector.
//!
//! An instance that does not match its own selector would be launched again by every run.

use crate::kinds::{
    common::overlap,
    instance::{Fleet, Launch, MAX_INSTANCES, Size, State},
};
use crate::model::{
    Change, Code, Edit, Entry, Error, ErrorCode, Field, Filter, Finding, Power, Selector, Target, Value,
};
use crate::query;

pub(super) const STATE_FILTER: &str = "instance-state-name";

/// A filter that a new instance does not pass, or may not.
pub(super) enum Mismatch {
    Fails(Filter),
    /// refit cannot predict the value that this filter tests.
    Unknown(Filter),
}

impl Mismatch {
    pub fn blocker(&self) -> Finding {
        let (Self::Fails(filter) | Self::Unknown(filter)) = self;
        let condition = condition(filter);
        if let Self::Unknown(_) = self {
            return Code::Selector
                .blocker(format!("refit cannot tell whether a new instance would match {condition}"))
                .remedy("select by name, tags, type, image, key, subnet, VPC, zone, groups or state");
        }
        let message =
            format!("a new instance would not match {condition}, so every run would launch another");
        Code::Selector.blocker(message).remedy(match filter.name.strip_prefix("tag:") {
            Some(key) => format!("give {key} such a value in tags"),
            None => "make the filter and the settings agree".into(),
        })
    }
}

/// The values that a filter will test on the new instance. `None` if they cannot be predicted.
fn values<'a>(launch: &'a Launch, state: Option<State>, filter: &str) -> Option<Vec<&'a str>> {
    let Launch { blueprint, tags, security_groups: groups, .. } = launch;
    Some(match filter {
        "instance-id" => Vec::new(),
        "tag-key" => tags.keys().map(String::as_str).collect(),
        "tag-value" => tags.values().map(String::as_str).collect(),
        "instance.group-id" if !groups.is_empty() => groups.iter().map(|it| &*it.id).collect(),
        "instance.group-name" if !groups.is_empty() => groups.iter().map(|it| &*it.name).collect(),
        "network-interface.network-interface-id" => blueprint.interfaces.iter().map(String::as_str).collect(),
        STATE_FILTER => vec![state?.name()],
        "instance-type" if !launch.instance_type.is_empty() => vec![&launch.instance_type],
        "image-id" => vec![blueprint.ami()?],
        "key-name" => vec![blueprint.key_name.as_ref()?],
        "subnet-id" | "network-interface.subnet-id" => vec![blueprint.subnet_id.as_ref()?],
        "vpc-id" => vec![launch.vpc_id.as_ref()?],
        "availability-zone" => vec![blueprint.availability_zone.as_ref()?],
        "private-ip-address" => vec![blueprint.private_ip_address.as_ref()?],
        "placement-group-name" => vec![blueprint.placement_group.as_ref()?],
        "tenancy" => vec![blueprint.tenancy.as_ref()?],
        "architecture" => vec![launch.architecture.as_ref()?],
        _ => Vec::from_iter(tags.get(filter.strip_prefix("tag:")?).map(String::as_str)),
    })
}

/// The first filter that the new instance fails, or else the first that cannot be predicted.
pub(super) fn mismatch(launch: &Launch, state: Option<State>, selector: &Selector) -> Option<Mismatch> {
    let mut unknown = None;
    for filter in query::as_filters(selector) {
        match values(launch, state, &filter.name) {
            Some(values) if values.iter().any(|value| passes(&filter, value)) => {}
            Some(_) => return Some(Mismatch::Fails(filter)),
            None => unknown = unknown.or(Some(Mismatch::Unknown(filter))),
        }
    }
    unknown
}

pub(super) fn may_match(launch: &Launch, selector: &Selector) -> bool {
    selector.selects_instances() && !matches!(mismatch(launch, None, selector), Some(Mismatch::Fails(_)))
}

pub(super) fn condition(filter: &Filter) -> String {
    format!("{}={}", filter.name, filter.values.join("|"))
}

pub(super) fn passes(filter: &Filter, value: &str) -> bool {
    filter.values.iter().any(|pattern| query::wildcard_matches(pattern, value))
}

/// The selector without its filter on state, and that filter as a test in which pending counts as
/// running. A selector that has no other condition keeps one that every state passes.
pub(super) fn split_state_filter(selector: &Selector) -> (Selector, impl Fn(State) -> bool + use<>) {
    let mut rest = selector.clone();
    let filters: Vec<_> = rest.any_of.extract_if(.., |filter| filter.name == STATE_FILTER).collect();
    if rest.is_empty() && !filters.is_empty() {
        rest.any_of.push(Filter { name: "instance-type".into(), values: vec!["*".into()] });
    }
    let admits = move |state: State| {
        let names =
            [state.name(), if state == State::Pending { State::Running.name() } else { state.name() }];
        filters.iter().all(|filter| names.iter().any(|name| passes(filter, name)))
    };
    (rest, admits)
}

pub(super) fn final_state(edit: &Edit) -> State {
    if edit.power == Some(Power::Stop) { State::Stopped } else { State::Running }
}

/// Errors that show without any read.
pub(crate) fn validate(fleet: &Fleet) -> Result<(), Error> {
    if let Size::Exactly(count) | Size::More(count) = fleet.size
        && count > MAX_INSTANCES
    {
        let message =
            format!("{count} instances are more than the {MAX_INSTANCES} that refit counts or launches");
        return Err(Error::bad_input(ErrorCode::Limit, message).hint("split them over several requests"));
    }
    query::validate_selector(&fleet.selector)
}

/// Refuses a launch that another entry would go on to count or change, since the next run would
/// then not be a no-op.
pub(crate) fn check_overlap(own: &Entry, change: &Change, entries: &[Entry]) -> Result<(), Error> {
    let Some(launch) = change.launch() else { return Ok(()) };
    for other in entries.iter().filter(|other| !std::ptr::eq(*other, own)) {
        let Target::Fleet(fleet) = &other.target else { continue };
        if matches!(fleet.size, Size::More(_))
            || fleet.selector.is_empty()
            || mismatch(launch, Some(final_state(&change.edit)), &fleet.selector).is_some()
        {
            continue;
        }
        let lacks = |(field, value): &(Field, Value)| {
            change.edit.get(field).or_else(|| change.after.get(field).cloned()).unwrap_or(Value::Absent)
                != *value
        };
        let purged =
            launch.tags.keys().find(|key| other.edit.tags.purge && !other.edit.tags.set.contains_key(key));
        let name = overlap::name(other);
        let cause = match (other.edit.values().into_iter().find(lacks), purged) {
            _ if fleet.size != Size::Any || fleet.can_launch() => "both would count it".to_owned(),
            (Some((field, value)), _) => {
                format!("it would be launched without the {field} {value} that {name} asks for")
            }
            (None, Some(key)) => format!("{name} would purge its tag {key}"),
            (None, None) => continue,
        };
        let label =
            change.name.as_ref().map_or("a new instance".to_owned(), |name| format!("the new {name}"));
        return Err(overlap::conflict(&label, own, other).cause(cause));
    }
    Ok(())
}
