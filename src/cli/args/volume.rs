//! The arguments of `refit volume`.

use clap::{builder::NonEmptyStringValueParser, value_parser};

use super::Targets;
use crate::kinds::instance::{ROOT_DEVICE, VolumeLimits};

#[derive(Debug, clap::Args)]
pub struct Volume {
    /// Which of each instance's volumes, such as /dev/sdf
    #[arg(long, value_name = "NAME", default_value = ROOT_DEVICE, value_parser = NonEmptyStringValueParser::new())]
    pub device: String,
    /// The new size; a volume can grow, and never shrink
    #[arg(long, value_name = "GIB", value_parser = value_parser!(i32).range(1..))]
    pub size: Option<i32>,
    /// The new type; as gp3 it keeps the speed that it has
    #[arg(long = "type", value_name = "TYPE", value_parser = VolumeLimits::NAMES)]
    pub volume_type: Option<String>,
    /// For gp3, io1 and io2
    #[arg(long, value_name = "N", value_parser = value_parser!(i32).range(1..))]
    pub iops: Option<i32>,
    /// In MiB/s, for gp3
    #[arg(long, value_name = "N", value_parser = value_parser!(i32).range(1..))]
    pub throughput: Option<i32>,
    /// First take a snapshot of each volume that changes
    #[arg(long)]
    pub snapshot: bool,
    #[command(flatten)]
    pub on: Targets,
}
