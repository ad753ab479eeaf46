//! The engine, in this process: the real SDK against the simulator, on a paused clock.

mod account;
mod batch;
mod batch_sweep;
mod chaos;
mod faults;
mod findings;
mod guards;
mod journal;
mod journal_format;
mod pacing;
mod power;
mod prices;
mod probe;
mod promises;
mod properties;
mod protection;
mod reports;
mod requests;
mod resize;
mod resume;
mod rolling;
mod stacks;
mod sweep;
mod tags;
mod undo;
