//! The arguments of `refit volume`.

use clap::builder::NonEmptyStringValueParser;

use super::Targets;
use crate::kinds::instance::{ROOT_DEVICE, VolumeLimits};

#[derive(Debug, clap::Args)]
pub struct Volume {
    /// Which of each instance's volumes, such as /dev/sdf
    #[arg(long, value_name = "NAME", default_value = ROOT_DEVICE, value_parser = NonEmptyStringValueParser::new())]
    pub device: String,
    /// The new size; a volume can grow, and never shrink
    #[arg(long, value_name = "GIB", value_parser = size)]
    pub size: Option<i32>,
    /// The new type; as gp3 it keeps the speed that it has
    #[arg(long = "type", value_name = "TYPE", value_parser = VolumeLimits::NAMES)]
    pub volume_type: Option<String>,
    /// For gp3, io1 and io2
    #[arg(long, value_name = "N", value_parser = amount)]
    pub iops: Option<i32>,
    /// In MiB/s, for gp3
    #[arg(long, value_name = "N", value_parser = amount)]
    pub throughput: Option<i32>,
    /// First take a snapshot of each volume that changes
    #[arg(long)]
    pub snapshot: bool,
    #[command(flatten)]
    pub on: Targets,
}

/// `+50` would parse as 50, and is meant as 50 more.
fn amount(text: &str) -> Result<i32, &'static str> {
    let number = text.trim().parse().ok().filter(|it| *it > 0 && !text.contains('+'));
    number.ok_or("give the new total, as a whole number above zero")
}

fn size(text: &str) -> Result<i32, &'static str> {
    let text = text.trim().to_lowercase();
    let in_unit = |(unit, gib): (&str, i32)| amount(text.strip_suffix(unit)?).ok()?.checked_mul(gib);
    let units = [("", 1), ("g", 1), ("gib", 1), ("t", 1024), ("tib", 1024)];
    units.into_iter().find_map(in_unit).ok_or("give the new total in GiB or TiB, such as 100, 100GiB or 2TiB")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_size_is_a_total_in_binary_units() {
        for (text, gib) in [("100", 100), ("100G", 100), ("100 GiB", 100), ("2TiB", 2048)] {
            assert_eq!(super::size(text), Ok(gib));
        }
        for text in ["+50", "0", "1.5T", "100GB", "9999999T", ""] {
            assert!(super::size(text).is_err(), "{text}");
        }
    }
}
