//! Which runs a history shows: by resource, person and date.

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp, civil, tz::Offset};

use crate::kinds::Kind;
use crate::model::{ResourceKey, RunSummary, Scope};

/// A resource with the name that it has, or had at the time.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedResource {
    pub key: ResourceKey,
    pub name: Option<String>,
}

impl NamedResource {
    pub fn from_arn(arn: &str) -> Option<Self> {
        let ["arn", _, service, region, account, resource] = arn.split(':').collect::<Vec<_>>()[..] else {
            return None;
        };
        let (kind, name) = match (service, &resource.split('/').collect::<Vec<_>>()[..]) {
            ("ec2", ["instance", id]) => (Kind::Instance, *id),
            ("cloudformation", ["stack", name, _]) => (Kind::Stack, *name),
            ("batch", ["compute-environment", name]) => (Kind::Environment, *name),
            _ => return None,
        };
        let scope = Scope { account: account.into(), region: region.into() };
        let (id, label) = if kind == Kind::Instance { (name, None) } else { (arn, Some(name.to_owned())) };
        (![region, account, name].contains(&"")).then(|| Self { key: scope.key(kind, id), name: label })
    }

    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.key.id)
    }

    /// An instance's id, or any other's name: a stack has no id yet in the run that creates it.
    pub fn handle(&self) -> &str {
        if self.key.kind == Kind::Instance { &self.key.id } else { self.label() }
    }

    pub fn is(&self, other: &Self) -> bool {
        (self.key.kind, &self.key.scope, self.handle()) == (other.key.kind, &other.key.scope, other.handle())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ResourceMatch {
    /// An instance's id, in any region.
    Id(String),
    Name(Kind, String),
    Exactly(NamedResource),
}

impl ResourceMatch {
    pub fn id(text: &str) -> Result<Self, &'static str> {
        match NamedResource::from_arn(text) {
            Some(resource) => Ok(Self::Exactly(resource)),
            None if text.starts_with("i-") => Ok(Self::Id(text.to_owned())),
            None => Err("give an instance id, or the ARN of an instance, a stack or a compute environment"),
        }
    }

    /// An ARN does for a name.
    pub fn name(kind: Kind, text: &str) -> Self {
        let exact = NamedResource::from_arn(text).filter(|it| it.key.kind == kind);
        exact.map_or_else(|| Self::Name(kind, text.to_owned()), Self::Exactly)
    }

    pub fn matches(&self, resource: &NamedResource) -> bool {
        match self {
            Self::Id(id) => *resource.key.id == **id,
            Self::Name(kind, name) => resource.key.kind == *kind && resource.label() == name,
            Self::Exactly(wanted) => wanted.is(resource),
        }
    }
}

/// Resources are alternatives, and so are people. All else must hold.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunFilter {
    pub resources: Vec<ResourceMatch>,
    /// Parts of a caller's ARN, in any case.
    pub people: Vec<String>,
    pub since: Option<Timestamp>,
    /// The first moment that is left out.
    pub until: Option<Timestamp>,
    /// In lower case. Each must be part of the run's row, or of a resource's name or id.
    pub words: Vec<String>,
}

impl RunFilter {
    /// As typed in the console: `web by:maria since:7d`.
    pub fn parse(text: &str, now: Timestamp) -> Result<Self, String> {
        let mut filter = Self::default();
        for term in shlex::split(text).ok_or("a quote is not closed")? {
            let (key, value) = term.split_once(':').unwrap_or(("", &term));
            let explain = |cause| format!("{key}: {cause}");
            match key {
                // It is still being typed.
                _ if value.is_empty() => {}
                "" => filter.words.push(value.to_lowercase()),
                "arn" => filter.resources.push(ResourceMatch::id(&term).map_err(explain)?),
                "id" => filter.resources.push(ResourceMatch::id(value).map_err(explain)?),
                "name" => filter.resources.push(ResourceMatch::name(Kind::Instance, value)),
                "stack" => filter.resources.push(ResourceMatch::name(Kind::Stack, value)),
                "environment" => filter.resources.push(ResourceMatch::name(Kind::Environment, value)),
                "by" => filter.people.push(value.to_owned()),
                "since" => filter.since = Some(Self::since(value, now).map_err(explain)?),
                "until" => filter.until = Some(Self::until(value, now).map_err(explain)?),
                _ => return Err(explain("use by:, since:, until:, id:, name:, stack: or environment:")),
            }
        }
        Ok(filter)
    }

    pub fn since(text: &str, now: Timestamp) -> Result<Timestamp, &'static str> {
        past_time(text, now, SignedDuration::ZERO).ok_or(TIME_FORMS)
    }

    /// A date alone includes that day.
    pub fn until(text: &str, now: Timestamp) -> Result<Timestamp, &'static str> {
        past_time(text, now, SignedDuration::from_hours(24)).ok_or(TIME_FORMS)
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// As far as the summary can tell. See also [`Self::admits_resources`].
    pub fn admits(&self, run: &RunSummary) -> bool {
        self.admits_time(run.started) && self.admits_people_of(run)
    }

    fn admits_people_of(&self, run: &RunSummary) -> bool {
        self.admits_person(&run.who) || run.acts.iter().any(|act| self.admits_person(&act.by.who))
    }

    pub fn admits_person(&self, who: &str) -> bool {
        self.people.is_empty() || self.people.iter().any(|it| who.to_lowercase().contains(&it.to_lowercase()))
    }

    pub fn admits_time(&self, at: Timestamp) -> bool {
        self.since.is_none_or(|since| at >= since) && self.until.is_none_or(|until| at < until)
    }

    pub fn needs_resources(&self) -> bool {
        !self.resources.is_empty() || !self.words.is_empty()
    }

    pub fn admits_resources(&self, run: &RunSummary, resources: &[NamedResource]) -> bool {
        let has_word = |word: &String| {
            let person = run.who.split_once('/').map_or("", |(_, name)| name);
            let row = [&run.id, &run.what, person, run.state().label()].into_iter();
            // A short word would be found in almost any id.
            let ids = resources.iter().map(NamedResource::handle).filter(|_| word.len() >= 4);
            let names = resources.iter().filter_map(|it| it.name.as_deref());
            row.chain(names).chain(ids).any(|text| text.to_lowercase().contains(word))
        };
        let is_wanted = |resource| self.resources.iter().any(|wanted| wanted.matches(resource));
        (self.resources.is_empty() || resources.iter().any(is_wanted)) && self.words.iter().all(has_word)
    }
}

const TIME_FORMS: &str =
    "give an age such as 12h or 7d, or a time in UTC such as 2026-03-01 or 2026-03-01T14:30";

/// With no offset it is in UTC, as the history shows times. A date alone is `into_day` after its midnight.
fn past_time(text: &str, now: Timestamp, into_day: SignedDuration) -> Option<Timestamp> {
    let text = text.trim().trim_end_matches(" UTC");
    let in_utc = |time: civil::DateTime| Offset::UTC.to_timestamp(time).ok();
    // As an age, `14:30:00` would be fourteen and a half hours.
    if text.contains(':') {
        return text.parse().ok().or_else(|| in_utc(text.parse().ok().filter(|_| !text.contains('['))?));
    }
    if let Ok(day) = civil::Date::strptime("%Y-%m-%d", text) {
        // `01-03-26` would be read as a day in the year 1.
        return in_utc(day.into()).filter(|_| day.year() >= 1970)?.checked_add(into_day).ok();
    }
    let age = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    now.checked_sub(age.abs()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_in_utc_and_a_last_day_is_included() {
        let now = "2026-03-10T12:00Z".parse().unwrap();
        for (text, meant) in [
            ("7d", Some("2026-03-03T12:00:00Z")),
            ("1w", Some("2026-03-03T12:00:00Z")),
            ("90m", Some("2026-03-10T10:30:00Z")),
            ("2 days ago", Some("2026-03-08T12:00:00Z")),
            ("2026-03-01", Some("2026-03-02T00:00:00Z")),
            ("2026-03-01 14:30 UTC", Some("2026-03-01T14:30:00Z")),
            ("2026-03-01T14:30+02:00", Some("2026-03-01T12:30:00Z")),
            ("2026-03-01T14:30[Europe/Paris]", None),
            ("14:30:00", None),
            ("01-03-26", None),
            ("2026-02-30", None),
            ("7", None),
            ("7000000d", None),
        ] {
            assert_eq!(RunFilter::until(text, now).ok().map(|it| it.to_string()).as_deref(), meant, "{text}");
        }
        assert_eq!(RunFilter::since("2026-03-01", now).unwrap().to_string(), "2026-03-01T00:00:00Z");
    }
}
