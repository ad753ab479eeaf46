//! Whether an instance that does not exist yet will match a selector.
//!
//! One that escapes its own selector would be launched again by every run.

use crate::kinds::{
    common::overlap,
    instance::{Fleet, Launch, MAX_INSTANCES, Size, State},
};
use crate::model::{Change, Edit, Entry, Error, ErrorCode, Field, Filter, Power, Selector, Target, Value};
use crate::query;

pub(super) const STATE_FILTER: &str = "instance-state-name";

pub(super) struct Traits<'a> {
    launch: &'a Launch,
    state: Option<State>,
}

pub(super) enum Escape {
    Fails(Filter),
    /// refit cannot foresee what this filter looks at.
    Unforeseen(Filter),
}

impl Escape {
    pub fn describe(&self) -> (String, String) {
        let (Self::Fails(filter) | Self::Unforeseen(filter)) = self;
        let condition = condition(filter);
        match (self, filter.name.strip_prefix("tag:")) {
            (Self::Unforeseen(_), _) => (
                format!("refit cannot tell whether a new instance would match {condition}"),
                "select by name, tags, type, image, key, subnet, VPC, zone, groups or state".into(),
            ),
            (_, tag) => (
                format!("a new instance would not match {condition}, so every run would launch another"),
                tag.map_or("make the filter and the settings agree".into(), |key| {
                    format!("give {key} such a value in tags")
                }),
            ),
        }
    }
}

impl<'a> Traits<'a> {
    pub fn of_launch(launch: &'a Launch, state: Option<State>) -> Self {
        Self { launch, state }
    }

    /// `None` where it cannot be foreseen.
    fn values(&self, filter: &str) -> Option<Vec<&str>> {
        let Launch { blueprint, tags, security_groups: groups, .. } = self.launch;
        let known = match filter {
            "instance-id" => return Some(Vec::new()),
            "tag-key" => return Some(tags.keys().map(String::as_str).collect()),
            "tag-value" => return Some(tags.values().map(String::as_str).collect()),
            "instance.group-id" if !groups.is_empty() => {
                return Some(groups.iter().map(|it| &*it.id).collect());
            }
            "instance.group-name" if !groups.is_empty() => {
                return Some(groups.iter().map(|it| &*it.name).collect());
            }
            "network-interface.network-interface-id" => {
                return Some(blueprint.interfaces.iter().map(String::as_str).collect());
            }
            STATE_FILTER => self.state.map(State::name),
            "instance-type" => Some(&*self.launch.instance_type).filter(|name| !name.is_empty()),
            "image-id" => blueprint.image_id.as_deref().filter(|id| id.starts_with("ami-")),
            "key-name" => blueprint.key_name.as_deref(),
            "subnet-id" | "network-interface.subnet-id" => blueprint.subnet_id.as_deref(),
            "vpc-id" => self.launch.vpc_id.as_deref(),
            "availability-zone" => blueprint.availability_zone.as_deref(),
            "private-ip-address" => blueprint.private_ip_address.as_deref(),
            "placement-group-name" => blueprint.placement_group.as_deref(),
            "tenancy" => blueprint.tenancy.as_deref(),
            "architecture" => self.launch.architecture.as_deref(),
            _ => return Some(Vec::from_iter(tags.get(filter.strip_prefix("tag:")?).map(String::as_str))),
        };
        known.map(|value| vec![value])
    }

    /// The first condition that it fails, or else the first that cannot be judged.
    pub fn escape(&self, selector: &Selector) -> Option<Escape> {
        let mut unforeseen = None;
        for filter in query::as_filters(selector) {
            match self.values(&filter.name) {
                Some(values) if values.iter().any(|value| passes(&filter, value)) => {}
                Some(_) => return Some(Escape::Fails(filter)),
                None => unforeseen = unforeseen.or(Some(Escape::Unforeseen(filter))),
            }
        }
        unforeseen
    }

    pub fn may_match(&self, selector: &Selector) -> bool {
        selector.selects_instances() && !matches!(self.escape(selector), Some(Escape::Fails(_)))
    }
}

pub(super) fn condition(filter: &Filter) -> String {
    format!("{}={}", filter.name, filter.values.join("|"))
}

pub(super) fn passes(filter: &Filter, value: &str) -> bool {
    filter.values.iter().any(|pattern| query::wildcard_matches(pattern, value))
}

/// The selector without its filter on state, and that filter as a test in which pending counts as
/// running. A selector that has no other condition keeps one that every state passes.
pub(super) fn states_of(selector: &Selector) -> (Selector, impl Fn(State) -> bool + use<>) {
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
    let traits = Traits::of_launch(launch, Some(final_state(&change.edit)));
    for other in entries.iter().filter(|other| !std::ptr::eq(*other, own)) {
        let Target::Fleet(fleet) = &other.target else { continue };
        if matches!(fleet.size, Size::More(_))
            || fleet.selector.is_empty()
            || traits.escape(&fleet.selector).is_some()
        {
            continue;
        }
        let lacks = |(field, value): &(Field, Value)| {
            change.edit.get(field).or_else(|| change.after.get(field).cloned()).unwrap_or(Value::Absent)
                != *value
        };
        let purged =
            launch.tags.keys().find(|key| other.edit.tags.purge && !other.edit.tags.set.contains_key(*key));
        let cause = match (other.edit.values().into_iter().find(lacks), purged) {
            _ if fleet.size != Size::Any || fleet.can_launch() => "both would count it".to_owned(),
            (Some((field, value)), _) => format!(
                "it would be launched without the {field} {value} that {} asks for",
                overlap::name(other)
            ),
            (None, Some(key)) => format!("{} would purge its tag {key}", overlap::name(other)),
            (None, None) => continue,
        };
        let label =
            change.name.as_ref().map_or("a new instance".to_owned(), |name| format!("the new {name}"));
        return Err(overlap::conflict(&label, own, other).cause(cause));
    }
    Ok(())
}
