//! A view of an observation that notes what was wanted but not read yet.
//!
//! Pure code asks a [`Lookup`] for whatever it needs. The reads that it missed are then exactly
//! the ones to make next, so no separate list of needs has to be kept in step with the rules.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    sync::LazyLock,
};

use crate::model::{AwsError, DatedFlags, Fact, Known, Observation, Read, Reading, Scope};

static MISMATCH: LazyLock<AwsError> = LazyLock::new(|| AwsError::local("the answer is to another question"));

pub struct Lookup<'a> {
    fresh: &'a Observation,
    earlier: Option<&'a Observation>,
    old_flags: Option<&'a DatedFlags>,
    missed: RefCell<BTreeSet<Read>>,
    most_missed: usize,
    elsewhere: RefCell<Option<Scope>>,
    misses: Cell<usize>,
    mismatches: Cell<usize>,
}

impl Observation {
    pub fn lookup(&self) -> Lookup<'_> {
        Lookup {
            fresh: self,
            earlier: None,
            old_flags: None,
            missed: RefCell::default(),
            misses: Cell::new(0),
            mismatches: Cell::new(0),
            most_missed: usize::MAX,
            elsewhere: RefCell::default(),
        }
    }

    /// Like [`Self::lookup`], but what outlasts a preview may come from `earlier`.
    pub fn lookup_over<'a>(&'a self, earlier: &'a Self) -> Lookup<'a> {
        Lookup { earlier: Some(earlier), ..self.lookup() }
    }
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

    /// Answers with these where it has no value. That is for showing and searching, never for planning.
    pub fn with_old_flags(self, flags: &'a DatedFlags) -> Self {
        Self { old_flags: Some(flags), ..self }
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

    /// How many reads have found the wrong kind of fact so far. Nothing may be planned past one.
    pub fn mismatches(&self) -> usize {
        self.mismatches.get()
    }

    /// The reading, if it is here. It is not asked for.
    pub(crate) fn peek(&self, read: Read) -> Option<&'a Reading> {
        self.find(&self.placed(read))
    }

    fn find(&self, read: &Read) -> Option<&'a Reading> {
        let found =
            self.fresh.get(read).or_else(|| self.earlier.filter(|_| read.outlasts_a_preview())?.get(read));
        match self.old_flags {
            Some(old) if !matches!(found, Some(Ok(_))) => old.get(read).map(|it| it.reading()).or(found),
            _ => found,
        }
    }

    /// `unpack` takes the answer out of the one kind of fact that answers this read.
    pub(crate) fn ask<T>(&self, read: Read, unpack: impl FnOnce(&'a Fact) -> Option<T>) -> Known<'a, T> {
        let read = self.placed(read);
        match self.find(&read) {
            Some(Ok(fact)) => unpack(fact).map(Known::Is).unwrap_or_else(|| {
                self.mismatches.update(|count| count + 1);
                Known::Failed(&MISMATCH)
            }),
            Some(Err(error)) => Known::Failed(error),
            None => {
                let mut missed = self.missed.borrow_mut();
                if missed.len() < self.most_missed {
                    missed.insert(read);
                }
                self.misses.update(|count| count + 1);
                Known::Unread
            }
        }
    }
}
