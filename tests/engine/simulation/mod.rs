//! Seeded histories: one seed draws an account, a request and all that goes wrong, and the cloud's own
//! record judges what refit did.
//!
//! `REFIT_SEEDS=1000..21000` tries those seeds. `REFIT_SEEDS=1234` replays one, and prints its history.

mod draw;
mod extras;
mod judge;
mod play;
mod service;
mod troubles;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    panic::{RefUnwindSafe, catch_unwind},
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

pub(super) use self::draw::{chance, pick};
use self::play::Played;
use super::account::on_a_paused_clock;

/// The second range has a batch in which every start that names one instance fails. In the third, old reads
/// hide that a start has fallen back until the last read of all.
const FIXED_SEEDS: [Range<u64>; 3] = [0..200, 280..290, 9191..9192];

fn play(seed: u64) -> Played {
    on_a_paused_clock(Box::pin(play::play(seed)))
}

fn chosen_seeds() -> Option<Range<u64>> {
    let text = std::env::var("REFIT_SEEDS").ok()?;
    let number = |text: &str| text.parse().expect("REFIT_SEEDS is a seed or a range, such as 0..20000");
    Some(
        text.split_once("..")
            .map_or_else(|| number(&text)..number(&text) + 1, |(from, to)| number(from)..number(to)),
    )
}

/// Plays the seeds on every core. `play` is told if its seed is the only one, and gives the history's marks and its verdict.
pub(super) fn for_each_seed(
    fixed: &[Range<u64>],
    expected_marks: &[&str],
    play: impl Fn(u64, bool) -> (BTreeSet<String>, Result<(), String>) + Sync + RefUnwindSafe,
) {
    let ranges = chosen_seeds().map_or(fixed.to_vec(), |chosen| vec![chosen]);
    let seeds: Vec<_> = ranges.iter().cloned().flatten().collect();
    let next = AtomicUsize::new(0);
    let (failures, tally) = (Mutex::new(BTreeMap::new()), Mutex::new(BTreeMap::<String, usize>::new()));
    let try_seed = |seed| {
        let (marks, verdict) = play(seed, seeds.len() == 1);
        marks.into_iter().for_each(|mark| *tally.lock().unwrap().entry(mark).or_default() += 1);
        verdict
    };
    let work = || {
        while let Some(&seed) = seeds.get(next.fetch_add(1, Ordering::Relaxed)) {
            if let Err(broken) = catch_unwind(|| try_seed(seed)).unwrap_or_else(|_| Err("it panicked".into()))
            {
                eprintln!("REFIT_SEEDS={seed}: {broken}");
                failures.lock().unwrap().insert(seed, broken);
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            std::thread::Builder::new().stack_size(16 << 20).spawn_scoped(scope, work).unwrap();
        }
    });
    let (failures, tally) = (failures.into_inner().unwrap(), tally.into_inner().unwrap());
    println!("of seeds {ranges:?}, so many had: {tally:#?}");
    assert!(
        failures.is_empty(),
        "{} seeds failed; the first is {:?}",
        failures.len(),
        failures.first_key_value()
    );
    // Histories in which nothing happens would pass too.
    for mark in expected_marks.iter().filter(|_| ranges == fixed) {
        assert!(tally.contains_key(*mark), "no history had {mark}");
    }
}

#[test]
fn every_history_keeps_the_promises() {
    let kinds = ["Resize", "Power", "Tags", "Count", "Stack", "Batch"];
    let ends = ["applied", "rolled back", "left stopped", "unknown", "crash", "resume"];
    let extras = ["drain", "standby", "hooks", "restart", "through the owner"];
    for_each_seed(&FIXED_SEEDS, &[&kinds[..], &ends, &extras].concat(), |seed, is_replay| {
        let played = play(seed);
        if is_replay {
            println!("{}", played.story());
        }
        (played.marks(), judge::judge(&played))
    });
}

#[test]
fn seed_replays_its_history() {
    let calls = |seed| -> Vec<_> {
        play(seed).calls.into_iter().map(|call| (call.at, call.action, call.error)).collect()
    };
    for seed in 0..6 {
        assert!(calls(seed) == calls(seed), "seed {seed} went two ways");
    }
}
