//! The rules that several kinds share.

pub mod change;
pub mod checks;
pub mod evidence;
pub mod findings;
pub mod overlap;
pub mod protection;
pub mod recheck;
pub mod resume;
pub mod selection;
pub mod tags;
pub mod verdict;
pub mod watch;
