//! An EBS volume: its settings, the speed that they give, and its latest modification and snapshots.

use std::ops::RangeInclusive;

use jiff::Timestamp;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Volume {
    pub id: String,
    /// Where the instance that it was read for has it.
    pub device: String,
    pub encrypted: bool,
    pub kms_key: Option<String>,
    pub volume_type: Option<String>,
    /// In GiB.
    pub size: Option<i32>,
    /// As EC2 shows it, which for gp2 is what follows from the size.
    pub iops: Option<i32>,
    pub throughput: Option<i32>,
    pub snapshot_id: Option<String>,
    /// It is attached to other instances too.
    pub is_shared: bool,
}

impl Volume {
    /// `None` if EC2 left out its type or its size.
    pub fn settings(&self) -> Option<VolumeSettings> {
        let volume_type = self.volume_type.clone()?;
        let limits = VolumeLimits::of(&volume_type);
        Some(VolumeSettings {
            size: self.size?,
            iops: self.iops.filter(|_| limits.as_ref().is_none_or(|it| it.iops.is_some())),
            throughput: self.throughput.filter(|_| limits.as_ref().is_none_or(|it| it.throughput.is_some())),
            volume_type,
        })
    }
}

/// All that a modification can change.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct VolumeSettings {
    pub volume_type: String,
    /// In GiB.
    pub size: i32,
    /// `None` for a type whose IOPS cannot be chosen.
    pub iops: Option<i32>,
    /// In MiB/s. `None` for a type whose throughput cannot be chosen.
    pub throughput: Option<i32>,
}

/// What every gp3 volume has at no charge.
pub const GP3_IOPS: i32 = 3000;
pub const GP3_THROUGHPUT: i32 = 125;

impl VolumeSettings {
    /// The IOPS that it sustains, whether chosen or given by its size.
    pub fn steady_iops(&self) -> Option<i32> {
        self.iops.or(self.is_gp2().then(|| self.size.saturating_mul(3).clamp(100, 16_000)))
    }

    /// The most MiB/s that it reaches, whether chosen or given by its size or its IOPS.
    pub fn peak_throughput(&self) -> Option<i32> {
        let by_iops = self.iops.map(|iops| iops / VolumeLimits::IOPS_PER_MIB);
        let per_tib = |rate: i32| self.size.saturating_mul(rate) / 1024;
        self.throughput.or(match self.volume_type.as_str() {
            "gp2" => Some(if self.size <= 170 { 128 } else { 250 }),
            "io1" => by_iops.map(|it| it.min(500).max(it / 16)),
            "io2" => by_iops.map(|it| it.min(4000)),
            "st1" => Some(per_tib(250).min(500)),
            "sc1" => Some(per_tib(80).min(250)),
            _ => None,
        })
    }

    /// The same size on gp3, as fast as this is where gp3 can be. A small gp2 volume bursts to gp3's free IOPS.
    pub fn as_gp3(&self) -> Self {
        let iops = self.steady_iops().unwrap_or(GP3_IOPS).clamp(GP3_IOPS, GP3.most_iops(self.size));
        let throughput = self.peak_throughput().unwrap_or(GP3_THROUGHPUT);
        Self {
            volume_type: GP3.name.into(),
            size: self.size,
            iops: Some(iops),
            throughput: Some(throughput.clamp(GP3_THROUGHPUT, GP3.most_throughput(iops))),
        }
    }

    pub fn is_gp2(&self) -> bool {
        self.volume_type == "gp2"
    }
}

/// What EBS allows a type of volume.
#[derive(Clone, Debug)]
pub struct VolumeLimits {
    pub name: &'static str,
    pub sizes: RangeInclusive<i32>,
    /// With the most for each GiB.
    pub iops: Option<(RangeInclusive<i32>, i32)>,
    pub throughput: Option<RangeInclusive<i32>>,
    pub can_boot: bool,
}

const PLAIN: VolumeLimits =
    VolumeLimits { name: "", sizes: 1..=16_384, iops: None, throughput: None, can_boot: true };
const GP3: VolumeLimits = VolumeLimits {
    name: "gp3",
    sizes: 1..=65_536,
    iops: Some((GP3_IOPS..=80_000, 500)),
    throughput: Some(GP3_THROUGHPUT..=2000),
    ..PLAIN
};

impl VolumeLimits {
    pub const IOPS_PER_MIB: i32 = 4;
    pub const ALL: [Self; 7] = [
        Self { name: "gp2", ..PLAIN },
        GP3,
        Self { name: "io2", sizes: 4..=65_536, iops: Some((100..=256_000, 1000)), ..PLAIN },
        Self { name: "io1", sizes: 4..=16_384, iops: Some((100..=64_000, 50)), ..PLAIN },
        Self { name: "st1", sizes: 125..=16_384, can_boot: false, ..PLAIN },
        Self { name: "sc1", sizes: 125..=16_384, can_boot: false, ..PLAIN },
        Self { name: "standard", sizes: 1..=1024, ..PLAIN },
    ];

    pub const NAMES: [&str; 7] = {
        let [a, b, c, d, e, f, g] = Self::ALL;
        [a.name, b.name, c.name, d.name, e.name, f.name, g.name]
    };

    pub fn of(volume_type: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.name == volume_type)
    }

    /// Zero for a type whose IOPS cannot be chosen.
    pub fn most_iops(&self, size: i32) -> i32 {
        self.iops
            .as_ref()
            .map_or(0, |(range, per_gib)| size.saturating_mul(*per_gib).clamp(*range.start(), *range.end()))
    }

    /// Zero for a type whose throughput cannot be chosen.
    pub fn most_throughput(&self, iops: i32) -> i32 {
        self.throughput
            .as_ref()
            .map_or(0, |range| (iops / Self::IOPS_PER_MIB).clamp(*range.start(), *range.end()))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ModificationState {
    /// A state that refit does not know counts as this one.
    #[default]
    Modifying,
    /// The new size can be used, and the speed is somewhere between the old and the new.
    Optimizing,
    Completed,
    Failed,
}

/// The latest modification of a volume. EC2 shows no earlier one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Modification {
    pub state: ModificationState,
    /// In percent.
    pub progress: Option<i64>,
    pub message: Option<String>,
    pub started: Option<Timestamp>,
    /// It began in the 24 hours before it was read, and so counts against the daily limit.
    pub is_recent: bool,
    pub volume_type: Option<String>,
    pub size: Option<i32>,
    pub iops: Option<i32>,
    pub throughput: Option<i32>,
}

impl Modification {
    pub fn is_under_way(&self) -> bool {
        matches!(self.state, ModificationState::Modifying | ModificationState::Optimizing)
    }

    /// Such as `optimizing (40%)`.
    pub fn status(&self) -> String {
        format!("{}{}", self.state, self.progress.map(|it| format!(" ({it}%)")).unwrap_or_default())
    }

    /// A target that the reply leaves out contradicts nothing.
    pub fn aims_at(&self, wanted: &VolumeSettings) -> bool {
        let numbers =
            [(self.size, Some(wanted.size)), (self.iops, wanted.iops), (self.throughput, wanted.throughput)];
        self.volume_type.as_ref().is_none_or(|it| *it == wanted.volume_type)
            && numbers
                .iter()
                .all(|(target, wanted)| target.zip(*wanted).is_none_or(|(one, other)| one == other))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    pub id: String,
    pub volume_id: String,
    /// Why it has failed, if it has.
    pub failure: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gp3_matches_the_iops_and_the_throughput_of_gp2_at_each_size() {
        for (size, iops, throughput) in [
            (1, 3000, 128),
            (170, 3000, 128),
            (171, 3000, 250),
            (1000, 3000, 250),
            (2000, 6000, 250),
            (16_384, 16_000, 250),
        ] {
            let gp3 = VolumeSettings { volume_type: "gp2".into(), size, ..Default::default() }.as_gp3();
            assert_eq!((gp3.size, gp3.iops, gp3.throughput), (size, Some(iops), Some(throughput)));
        }
    }
}
