//! What refit keeps on disk: config, request files, saved plans, the journal, the cache and the last context.

mod cache;
mod config;
mod files;
mod journal;
mod last_context;
mod nesting;
mod opened;
mod paths;
pub mod record;
pub mod request_file;
pub mod saved_filters;
mod saved_plan;
mod typing;
mod warnings;

pub use cache::Cache;
pub use config::{Config, ConsoleConfig, Keys, ThemeName};
pub use journal::{DamagedRun, Journal, OpenRun, Runs};
pub use last_context::LastContext;
pub use opened::{Opened, open};
pub use paths::Paths;
pub use saved_plan::SavedPlan;
pub use warnings::{Warnings, cannot_write};
