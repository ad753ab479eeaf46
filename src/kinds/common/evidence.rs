//! Decides when eventually consistent reads are enough to act on.
//!
//! AWS answers each read from one of many copies, so a read can be older than the one before it. A
//! watch says what one reading shows and whether an old read could show that too. This is the one
//! place that says how often, and for how long, it must then be seen.

use std::{mem::discriminant, time::Duration};

use super::verdict::{MUST_SHOW_WITHIN, Verdict};
use crate::kinds::instance::Instance;
use crate::model::{Fact, Lookup, Reading, ResourceKey, Values, once_settled, phrase::span};

/// This many reads are unlikely to come all from an outdated replica.
const SEVERAL_READS: usize = 3;
/// If this many polls have each shown their write done at once, reads are taken to be up to date.
const MANY_POLLS: usize = 8;
/// Any read may trail a write by a moment. One that trails it by more shows that reads lag.
const USUAL_DELAY: Duration = Duration::from_secs(1);
/// After a longer gap between reads, as in a suspended run, the count of agreeing reads starts again.
const LONGEST_GAP: Duration = Duration::from_mins(2);
/// An unconfirmed failure is shown only after this long, since it is usually just a late read.
const SHOW_DOUBT_AFTER: Duration = Duration::from_secs(2);

/// How far one reading can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// No read from before the write could show this.
    Fresh,
    /// It is what the write should lead to, but things also looked like this before it.
    Likely,
    /// It is unexpected, but an old read would look the same.
    MayBeOld,
    /// It is current, but often clears by itself within this time.
    MayPass(Duration),
}

/// What one reading shows.
#[derive(Clone, Debug, PartialEq)]
pub struct Sighting {
    pub shows: Verdict,
    pub trust: Trust,
    /// It shows the resource as it was before the write.
    pub is_behind: bool,
}

impl Sighting {
    pub fn new(shows: Verdict, trust: Trust) -> Self {
        Self { shows, trust, is_behind: false }
    }

    pub(crate) fn fresh(shows: Verdict) -> Self {
        Self::new(shows, Trust::Fresh)
    }

    pub(crate) fn done() -> Self {
        Self::fresh(Verdict::Done)
    }

    pub(crate) fn not_yet() -> Self {
        Self::fresh(Verdict::NotYet)
    }

    pub(crate) fn behind() -> Self {
        Self { is_behind: true, ..Self::not_yet() }
    }

    pub(crate) fn broken(cause: impl Into<String>, trust: Trust) -> Self {
        Self::new(Verdict::Broken(cause.into()), trust)
    }

    /// The read does not show the write yet, which counts as a failure after [`MUST_SHOW_WITHIN`].
    pub(crate) fn not_shown(waited: Duration, cause: String) -> Self {
        if waited > MUST_SHOW_WITHIN { Self::broken(cause, Trust::Fresh) } else { Self::behind() }
    }

    /// Somebody else seems to have changed the resource, though an old read would look the same.
    pub(crate) fn overtaken(cause: &str) -> Self {
        Self::new(Verdict::Overtaken(cause.into()), Trust::MayBeOld)
    }
}

/// What a run has learnt about the age of its reads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Freshness {
    polls: usize,
    has_waited: bool,
    has_lagged: bool,
}

impl Freshness {
    pub fn note(&mut self, sighting: &Sighting, waited: Duration) {
        self.polls += 1;
        self.has_waited |= sighting.is_behind || sighting.shows == Verdict::NotYet;
        self.has_lagged |= sighting.is_behind && waited >= USUAL_DELAY;
    }

    /// The newer of a reading and the one before it. A launch time never falls, and nothing comes back
    /// from termination, so some readings are certain to be old.
    pub fn newer(&mut self, reading: Reading, earlier: Option<&Reading>) -> Reading {
        match (instance(&reading), earlier.and_then(instance), earlier) {
            (Some(now), Some(then), Some(earlier))
                if then.started_after(now) || (then.is_gone() && !now.is_gone()) =>
            {
                self.has_lagged = true;
                earlier.clone()
            }
            _ => reading,
        }
    }

    fn is_likely_fresh(self, reads: usize) -> bool {
        !self.has_lagged && (reads >= SEVERAL_READS || (self.polls >= MANY_POLLS && !self.has_waited))
    }
}

fn instance(reading: &Reading) -> Option<&Instance> {
    if let Ok(Fact::Resource(Some(resource))) = reading { resource.instance() } else { None }
}

/// Whether what has been read differs from the values that a run left. Either is then out of date.
pub fn contradicts(key: &ResourceKey, left: &Values, lookup: &Lookup<'_>) -> bool {
    let read = left.keys().filter_map(|field| Some((field.clone(), lookup.value(key, field).value()?)));
    let left = once_settled(left);
    once_settled(&read.collect()).iter().any(|(field, value)| left.get(field) != Some(value))
}

/// Accumulates the readings of one wait, in order. Times count from the start of the wait.
pub struct Evidence {
    /// How old a read may be.
    lag: Duration,
    streak: Option<Streak>,
}

/// The latest readings, all of which show the same.
struct Streak {
    sighting: Sighting,
    since: Duration,
    lasted: Duration,
    reads: usize,
}

impl Evidence {
    pub fn new(lag: Duration) -> Self {
        Self { lag, streak: None }
    }

    /// What can be acted on, which is `NotYet` until there is enough.
    pub fn weigh(&mut self, sighting: Sighting, waited: Duration, freshness: Freshness) -> Verdict {
        let earlier = self.streak.take();
        if sighting.shows == Verdict::NotYet {
            return Verdict::NotYet;
        }
        let earlier = earlier.filter(|it| discriminant(&it.sighting.shows) == discriminant(&sighting.shows));
        let earlier = earlier.filter(|it| waited.saturating_sub(it.since + it.lasted) <= LONGEST_GAP);
        let (since, reads) = earlier.map_or((waited, 1), |it| (it.since, it.reads + 1));
        let lasted = waited.saturating_sub(since);
        let is_enough = match sighting.trust {
            Trust::Fresh => sighting.shows == Verdict::Done || reads > 1,
            Trust::Likely => waited >= self.lag || freshness.is_likely_fresh(reads),
            Trust::MayBeOld => reads >= SEVERAL_READS && lasted >= self.lag,
            Trust::MayPass(within) => reads >= SEVERAL_READS && lasted >= within,
        };
        if is_enough {
            return sighting.shows;
        }
        self.streak = Some(Streak { sighting, since, lasted, reads });
        Verdict::NotYet
    }

    /// Whether the latest reading shows an outcome that is not confirmed yet.
    pub fn is_undecided(&self) -> bool {
        self.streak.is_some()
    }

    /// How soon another read would help, if that is sooner than a usual poll.
    pub fn next_read_within(&self) -> Duration {
        match &self.streak {
            Some(Streak { sighting: Sighting { trust: Trust::MayPass(_), .. }, .. }) | None => Duration::MAX,
            Some(streak) if streak.reads < SEVERAL_READS => Duration::from_millis(200),
            Some(_) => Duration::from_secs(1),
        }
    }

    /// A message about a failure that is not confirmed yet, if the operator should see one.
    pub fn doubt(&self) -> Option<String> {
        let Streak { sighting, lasted, .. } = self.streak.as_ref()?;
        let cause = sighting.shows.cause()?;
        match sighting.trust {
            Trust::MayPass(within) => Some(format!("{cause}; waiting {} in case that passes", span(within))),
            Trust::MayBeOld if *lasted >= SHOW_DOUBT_AFTER => {
                Some(format!("it looks as if {cause}; waiting {} to be sure", span(self.lag)))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// When a failure that is seen at each of these seconds is first believed.
    fn believed_at(trust: Trust, seconds: &[u64]) -> Option<u64> {
        let mut evidence = Evidence::new(Duration::from_secs(15));
        seconds.iter().copied().find(|second| {
            let sighting = Sighting::new(Verdict::Broken(String::new()), trust);
            evidence.weigh(sighting, Duration::from_secs(*second), Freshness::default()) != Verdict::NotYet
        })
    }

    #[test]
    fn bad_news_takes_two_reads_or_the_whole_lag_if_it_may_be_old() {
        assert_eq!(believed_at(Trust::Fresh, &[0, 1, 2]), Some(1));
        assert_eq!(believed_at(Trust::MayBeOld, &[0, 1, 2, 14, 15]), Some(15));
        assert_eq!(believed_at(Trust::MayBeOld, &[0, 60, 61]), Some(61));
    }

    #[test]
    fn time_without_reads_does_not_count_as_failing() {
        let trust = Trust::MayPass(Duration::from_secs(60));
        assert_eq!(believed_at(trust, &[0, 5, 3600, 3605, 3655, 3660]), Some(3660));
    }
}
