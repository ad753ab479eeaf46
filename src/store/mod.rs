//! What refit keeps on disk: config, request files, saved plans, the journal, the cache and the last context.

mod cache;
mod config;
mod files;
mod journal;
mod json_lines;
mod last_context;
mod listing_cache;
mod paths;
pub mod record;
pub mod request_file;
pub mod saved_filters;
mod saved_plan;
mod syntax;
pub mod team;
mod usage_cache;
mod warnings;

pub use cache::Cache;
pub use config::{Config, ConsoleConfig, Keys, ThemeName};
pub use files::{create_new, read_stdin};
pub use journal::{DamagedRun, Fetched, Journal, OpenRun, Runs, Shared};
pub use last_context::LastContext;
pub use listing_cache::{ListingCache, Recalled};
pub use paths::Paths;
pub use saved_plan::{Opened, SavedPlan, open, open_stdin};
pub use usage_cache::UsageCache;
pub use warnings::{Warnings, cannot_write};
