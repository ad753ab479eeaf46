//! What has been read so far, and a view of it that notes what was wanted but not read yet.
//!
//! Pure code asks a [`Lookup`] for whatever it needs. The reads that it missed are then exactly
//! the ones to make next, so no separate list of needs has to be kept in step with the rules.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use super::{
    Attribute, Claim, CpuHistory, Environment, Fact, Fault, Field, Health, Kind, Platform, Protection, Read,
    Reading, Resource, ResourceKey, Scope, TypeSpec, Value, Values, Volume,
};

#[derive(Clone, Debug, Default)]
pub struct Observation {
    readings: HashMap<Read, Reading>,
    /// The usual account and region, if reads may also be asked of others.
    home: Option<Scope>,
}

impl Observation {
    pub fn at(home: &Scope) -> Self {
        Self { home: Some(home.clone()), ..Self::default() }
    }

    /// Takes in another region's readings about its resources.
    pub fn absorb(&mut self, other: Self) {
        if self.readings.is_empty() {
            self.readings = other.readings;
        } else {
            self.readings.extend(other.readings);
        }
    }

    /// Stores a reading, and whatever else it happens to tell.
    pub fn record(&mut self, read: Read, reading: Reading) {
        match &reading {
            Ok(Fact::Listing(resources)) => {
                resources.iter().for_each(|resource| self.record_resource(resource.clone()))
            }
            Ok(Fact::Resource(Some(Resource::Stack(stack)))) => {
                if let Some(on) = stack.termination_protection {
                    self.readings.insert(
                        Read::Protection(stack.key.clone(), Protection::Termination),
                        Ok(Fact::Flag(on)),
                    );
                }
            }
            // A stack carries its own flag, and the two must not disagree.
            Ok(Fact::Flag(on)) => {
                if let Read::Protection(key, Protection::Termination) = &read
                    && let Some(Ok(Fact::Resource(Some(Resource::Stack(stack))))) =
                        self.readings.get_mut(&Read::Resource(key.clone()))
                {
                    Arc::make_mut(stack).termination_protection = Some(*on);
                }
            }
            _ => {}
        }
        self.readings.insert(read, reading);
    }

    pub fn record_resource(&mut self, resource: Resource) {
        self.record(Read::Resource(resource.key().clone()), Ok(Fact::Resource(Some(resource))));
    }

    pub fn get(&self, read: &Read) -> Option<&Reading> {
        self.readings.get(read)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Read, &Reading) -> bool) {
        self.readings.retain(|read, reading| keep(read, reading));
    }

    pub fn lookup(&self) -> Lookup<'_> {
        Lookup {
            fresh: self,
            earlier: None,
            missed: RefCell::default(),
            misses: Cell::new(0),
            most_missed: usize::MAX,
            elsewhere: RefCell::default(),
        }
    }

    /// Like [`Self::lookup`], but what is not volatile may come from `earlier`.
    pub fn lookup_over<'a>(&'a self, earlier: &'a Self) -> Lookup<'a> {
        Lookup { earlier: Some(earlier), ..self.lookup() }
    }
}

impl Extend<(Read, Reading)> for Observation {
    fn extend<T: IntoIterator<Item = (Read, Reading)>>(&mut self, readings: T) {
        readings.into_iter().for_each(|(read, reading)| self.record(read, reading));
    }
}

impl IntoIterator for Observation {
    type Item = (Read, Reading);
    type IntoIter = std::vec::IntoIter<(Read, Reading)>;

    /// Listings come first, so that recording them again cannot undo a later read of one resource.
    fn into_iter(self) -> Self::IntoIter {
        let mut readings: Vec<_> = self.readings.into_iter().collect();
        readings.sort_by_key(|(_, reading)| !matches!(reading, Ok(Fact::Listing(_))));
        readings.into_iter()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Known<'a, T> {
    Unread,
    Failed(&'a Fault),
    Is(T),
}

impl<'a, T> Known<'a, T> {
    pub fn value(self) -> Option<T> {
        match self {
            Self::Is(value) => Some(value),
            Self::Unread | Self::Failed(_) => None,
        }
    }

    pub fn fault(self) -> Option<&'a Fault> {
        match self {
            Self::Failed(fault) => Some(fault),
            Self::Unread | Self::Is(_) => None,
        }
    }

    pub fn and_then<U>(self, next: impl FnOnce(T) -> Known<'a, U>) -> Known<'a, U> {
        match self {
            Self::Unread => Known::Unread,
            Self::Failed(fault) => Known::Failed(fault),
            Self::Is(value) => next(value),
        }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Known<'a, U> {
        self.and_then(|value| Known::Is(change(value)))
    }
}

pub struct Lookup<'a> {
    fresh: &'a Observation,
    earlier: Option<&'a Observation>,
    missed: RefCell<BTreeSet<Read>>,
    most_missed: usize,
    elsewhere: RefCell<Option<Scope>>,
    misses: Cell<usize>,
}

/// Asks for a read, and unpacks the one kind of fact that answers it.
macro_rules! ask {
    ($lookup:ident, $read:expr, $fact:pat => $value:expr) => {
        $lookup.ask($read).and_then(|fact| match fact {
            $fact => Known::Is($value),
            _ => Known::Unread,
        })
    };
}

impl<'a> Lookup<'a> {
    /// The reads that were asked for and are not in the observation.
    pub fn needs(self) -> BTreeSet<Read> {
        self.missed.into_inner()
    }

    /// Keeps only the first misses, for a caller that asks again once those are read.
    pub fn missing_at_most(self, most_missed: usize) -> Self {
        Self { most_missed, ..self }
    }

    /// During `work`, reads that name no resource are about `scope`.
    pub fn within<T>(&self, scope: &Scope, work: impl FnOnce() -> T) -> T {
        let home = self.fresh.home.as_ref().or_else(|| self.earlier?.home.as_ref());
        let before = self.elsewhere.replace(home.filter(|home| *home != scope).map(|_| scope.clone()));
        let result = work();
        self.elsewhere.replace(before);
        result
    }

    fn placed(&self, read: Read) -> Read {
        match &*self.elsewhere.borrow() {
            Some(scope) if read.scope().is_none() => Read::In(scope.clone(), Box::new(read)),
            _ => read,
        }
    }

    /// How many reads have been missed so far.
    pub fn misses(&self) -> usize {
        self.misses.get()
    }

    fn peek(&self, read: &Read) -> Option<&'a Reading> {
        self.fresh.get(read).or_else(|| self.earlier.filter(|_| !read.is_volatile())?.get(read))
    }

    pub(super) fn ask(&self, read: Read) -> Known<'a, &'a Fact> {
        let read = self.placed(read);
        match self.peek(&read) {
            Some(Ok(fact)) => Known::Is(fact),
            Some(Err(fault)) => Known::Failed(fault),
            None => {
                let mut missed = self.missed.borrow_mut();
                if missed.len() < self.most_missed {
                    missed.insert(read);
                }
                self.misses.set(self.misses.get() + 1);
                Known::Unread
            }
        }
    }

    pub fn listing(&self, read: Read) -> Known<'a, &'a [Resource]> {
        ask!(self, read, Fact::Listing(resources) => resources.as_slice())
    }

    pub fn resource(&self, key: &ResourceKey) -> Known<'a, Option<&'a Resource>> {
        ask!(self, Read::Resource(key.clone()), Fact::Resource(resource) => resource.as_ref())
    }

    pub fn protection(&self, key: &ResourceKey, which: Protection) -> Known<'a, bool> {
        ask!(self, Read::Protection(key.clone(), which), Fact::Flag(on) => *on)
    }

    pub fn health(&self, key: &ResourceKey) -> Known<'a, &'a Health> {
        ask!(self, Read::Health(key.clone()), Fact::Health(health) => health)
    }

    pub fn text(&self, read: Read) -> Known<'a, Option<&'a str>> {
        ask!(self, read, Fact::Text(text) => text.as_deref())
    }

    pub fn names(&self, read: Read) -> Known<'a, &'a BTreeSet<String>> {
        ask!(self, read, Fact::Names(names) => names)
    }

    pub fn volumes(&self, key: &ResourceKey) -> Known<'a, &'a [Volume]> {
        ask!(self, Read::Volumes(key.clone()), Fact::Volumes(volumes) => volumes.as_slice())
    }

    pub fn cpu(&self, key: &ResourceKey) -> Known<'a, &'a CpuHistory> {
        ask!(self, Read::Cpu(key.clone()), Fact::Cpu(history) => history)
    }

    pub fn catalogue(&self) -> Known<'a, &'a BTreeMap<String, TypeSpec>> {
        ask!(self, Read::Catalogue, Fact::Types(types) => &**types)
    }

    /// `None` when the region has no such type. The catalogue may be older than the type, so only
    /// a read by name can say that.
    pub fn instance_type(&self, name: &str) -> Known<'a, Option<&'a TypeSpec>> {
        if let Some(Ok(Fact::Types(types))) = self.peek(&self.placed(Read::Catalogue))
            && let Some(spec) = types.get(name)
        {
            return Known::Is(Some(spec));
        }
        ask!(self, Read::Type(name.to_owned()), Fact::Types(types) => types.get(name))
    }

    pub fn prices(&self, platform: &Platform) -> Known<'a, &'a BTreeMap<String, f64>> {
        ask!(self, Read::Prices(platform.clone()), Fact::Prices(prices) => &**prices)
    }

    /// One price. The whole list is many pages, so it is used only if it is already here.
    pub fn price(&self, platform: &Platform, name: &str) -> Option<f64> {
        let prices = match self.peek(&self.placed(Read::Prices(platform.clone()))) {
            Some(_) => self.prices(platform),
            None => {
                ask!(self, Read::Price(platform.clone(), name.to_owned()), Fact::Prices(prices) => &**prices)
            }
        };
        prices.value()?.get(name).copied()
    }

    pub fn claim(&self, key: &ResourceKey) -> Known<'a, Option<&'a Claim>> {
        ask!(self, Read::Claims, Fact::Claims(claims) => claims.get(key))
    }

    /// The present value of a field. A power state counts as the one that it is heading for.
    pub fn value(&self, key: &ResourceKey, field: &Field) -> Known<'a, Value> {
        if let Field::Stack(field) = field {
            return self.stack_value(key, field);
        }
        if let Field::Protection(which) = field {
            return self.protection(key, *which).map(Value::Flag);
        }
        if *field == Field::Attribute(Attribute::Credits) {
            return self.credits(key);
        }
        self.resource(key).map(|resource| match (field, resource, resource.and_then(Resource::instance)) {
            (Field::Tag(name), Some(resource), _) => resource.tags().get(name).into(),
            (Field::Batch(setting), Some(Resource::Environment(it)), _) => it.value(*setting),
            (Field::State, ..) if key.kind == Kind::Environment => Environment::presence(resource.is_some()),
            (Field::InstanceType, _, Some(instance)) => instance.instance_type.as_str().into(),
            (Field::EbsOptimized, _, Some(instance)) => {
                instance.ebs_optimized.map_or(Value::Absent, Value::Flag)
            }
            (Field::Attribute(attribute), _, Some(instance)) => attribute.of(instance),
            (Field::Interface(id), _, Some(instance)) => {
                instance.interfaces.iter().any(|it| it.id == *id).into()
            }
            (Field::State, _, Some(instance)) => instance.state.heading().into(),
            _ => Value::Absent,
        })
    }

    /// For showing: `value` as [`Self::value`] gave it, but `stopping` where that is not yet `stopped`.
    pub fn exact(&self, key: &ResourceKey, field: &Field, value: Value) -> Value {
        let resource = (*field == Field::State).then(|| self.resource(key).value()).flatten().flatten();
        resource.and_then(Resource::instance).map_or(value, |instance| instance.state.into())
    }

    /// Like [`Self::values`], with each one [`Self::exact`].
    pub fn exact_values(&self, key: &ResourceKey, like: &Values) -> Known<'a, Values> {
        let exact = |(field, value): (Field, Value)| (field.clone(), self.exact(key, &field, value));
        self.values(key, like).map(|values| values.into_iter().map(exact).collect())
    }

    /// Absent on a type that is not burstable, whatever EC2 says of it.
    fn credits(&self, key: &ResourceKey) -> Known<'a, Value> {
        self.resource(key).and_then(|resource| {
            let Some(instance) = resource.and_then(Resource::instance) else {
                return Known::Is(Value::Absent);
            };
            self.instance_type(&instance.instance_type).and_then(|spec| match spec {
                Some(spec) if spec.burstable => {
                    self.text(Read::Credits(key.clone())).map(|mode| mode.map_or(Value::Absent, Value::from))
                }
                _ => Known::Is(Value::Absent),
            })
        })
    }

    /// The present values of the same fields as `like`.
    pub fn values(&self, key: &ResourceKey, like: &Values) -> Known<'a, Values> {
        // Asked for together first, so that they are read in one round.
        let asked: Vec<_> = like.keys().map(|field| (field, self.value(key, field))).collect();
        asked.into_iter().fold(Known::Is(Values::new()), |values, (field, value)| {
            values.and_then(|mut values| {
                value.map(|value| {
                    values.insert(field.clone(), value);
                    values
                })
            })
        })
    }
}
