//! What has been read so far.

use std::{collections::HashMap, sync::Arc};

use crate::kinds::{Resource, instance::Targets};
use crate::model::{Fact, Protection, Read, Reading, Scope};

#[derive(Clone, Debug, Default)]
pub struct Observation {
    readings: HashMap<Read, Reading>,
    /// The usual account and region, if reads may also be asked of others.
    pub(crate) home: Option<Scope>,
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
                    let read = Read::Protection(stack.key.clone(), Protection::Termination);
                    self.readings.insert(read, Ok(Fact::Flag(on)));
                }
            }
            Ok(Fact::Targets(all)) => {
                if let Read::TargetScan(scope, _) = &read {
                    let reading = |(group, targets): (&str, Targets)| {
                        (Read::TargetGroup(scope.clone(), group.into()), Ok(Fact::Targets(targets.into())))
                    };
                    self.readings.extend(all.by_group().into_iter().map(reading));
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
        readings.sort_by_key(|pair| !matches!(pair, (_, Ok(Fact::Listing(_))) | (Read::TargetScan(..), _)));
        readings.into_iter()
    }
}
