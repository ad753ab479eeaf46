//! How far the long scans of target groups or metrics have come, for a front end to show.

use std::{
    fmt,
    sync::atomic::{AtomicUsize, Ordering},
};

use tokio::sync::watch;

/// Fewer than this are read within a few seconds.
const LONG_SCAN: usize = 30;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
pub enum Scanned {
    #[default]
    #[strum(to_string = "target groups")]
    TargetGroups,
    #[strum(to_string = "metrics")]
    Metrics,
}

/// The sum over the scans that are under way, since each region and VPC has its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ScanProgress {
    /// Of the scan that began last.
    pub what: Scanned,
    pub read: usize,
    pub total: usize,
}

impl ScanProgress {
    pub fn is_active(self) -> bool {
        self.total > 0
    }
}

impl fmt::Display for ScanProgress {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "reading {}: {} of {}", self.what, self.read, self.total)
    }
}

/// One scan's share of the sum. Dropping it takes the share out, so a failed or cancelled scan leaves nothing behind.
pub(crate) struct Scan {
    sum: watch::Sender<ScanProgress>,
    read: AtomicUsize,
    total: usize,
}

impl Scan {
    /// `None` for a scan that is too short to show.
    pub fn begin(sum: &watch::Sender<ScanProgress>, what: Scanned, total: usize) -> Option<Self> {
        (total >= LONG_SCAN).then(|| {
            sum.send_modify(|sum| (sum.what, sum.total) = (what, sum.total + total));
            Self { sum: sum.clone(), read: AtomicUsize::new(0), total }
        })
    }

    pub fn advance(&self) {
        self.read.fetch_add(1, Ordering::Relaxed);
        self.sum.send_modify(|sum| sum.read += 1);
    }
}

impl Drop for Scan {
    fn drop(&mut self) {
        let read = *self.read.get_mut();
        self.sum.send_modify(|sum| {
            *sum = ScanProgress { read: sum.read - read, total: sum.total - self.total, ..*sum }
        });
    }
}

#[test]
fn scans_add_up_and_one_that_is_dropped_takes_its_share_out() {
    let sum = watch::Sender::default();
    let what = Scanned::TargetGroups;
    let scans = [100, 50, LONG_SCAN - 1].map(|total| Scan::begin(&sum, what, total));
    scans.iter().flatten().for_each(Scan::advance);
    assert_eq!(*sum.borrow(), ScanProgress { what, read: 2, total: 150 });
    let [first, second, _] = scans;
    drop(first);
    assert_eq!(*sum.borrow(), ScanProgress { what, read: 1, total: 50 });
    drop(second);
    assert!(!sum.borrow().is_active());
}
