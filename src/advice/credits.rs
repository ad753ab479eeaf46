//! Replays a load on a burstable type's CPU credits.

use crate::kinds::instance::{HOURS_PER_MONTH, TypeSpec};

/// Both the balance and the surplus that is lent stop at a day's earnings.
const HOURS_BANKED: f64 = 24.0;

/// The vCPUs that a burstable type can use for ever. EC2's API does not give it, so this is from the user guide.
pub(super) fn baseline(spec: &TypeSpec) -> Option<f64> {
    let (family, size) = spec.name.split_once('.')?;
    let share = match (family, size) {
        ("t2", "xlarge") => 0.225,
        ("t2", "2xlarge") => 0.17,
        ("t2" | "t3" | "t3a" | "t4g", size) => match size {
            "nano" => 0.05,
            "micro" => 0.1,
            "small" | "medium" => 0.2,
            "large" => 0.3,
            "xlarge" | "2xlarge" => 0.4,
            _ => return None,
        },
        _ => return None,
    };
    Some(share * f64::from(spec.vcpus))
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Replay {
    /// With standard credits it would have been throttled.
    pub ran_out: bool,
    /// Dollars a month, with unlimited credits.
    pub surplus: f64,
}

/// `hourly` is the mean vCPUs in use. `None` for a type with no known baseline.
pub(super) fn replay(spec: &TypeSpec, windows: bool, hourly: &[f64]) -> Option<Replay> {
    let earned = baseline(spec)?;
    let limit = earned * HOURS_BANKED;
    let (mut balance, mut charged, mut ran_out) = (limit, 0.0, false);
    for used in hourly {
        balance = (balance + earned - used).min(limit);
        ran_out |= balance < 0.0;
        if balance < -limit {
            charged += -limit - balance;
            balance = -limit;
        }
    }
    // The opening balance and the loan are had once, so over months the mean above the baseline is paid in full.
    let sustained = hourly.iter().sum::<f64>() - earned * hourly.len() as f64;
    let dollars_per_vcpu_hour = match spec.family() {
        _ if windows => 0.096,
        "t4g" => 0.04,
        _ => 0.05,
    };
    let vcpus = sustained.max(charged) / hourly.len().max(1) as f64;
    Some(Replay {
        ran_out: ran_out || sustained > 0.0,
        surplus: vcpus * dollars_per_vcpu_hour * HOURS_PER_MONTH,
    })
}
