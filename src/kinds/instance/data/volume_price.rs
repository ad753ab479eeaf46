//! What volumes cost, and what gp3 would save over gp2.

use std::collections::BTreeMap;

use super::{GP3_IOPS, GP3_THROUGHPUT, Volume, VolumeSettings};

/// io2 charges less for the IOPS beyond each of these.
const IO2_TIERS: [i32; 2] = [32_000, 64_000];

/// One thing that a type of volume is billed for.
#[derive(Clone, Copy, Debug)]
pub enum VolumeRate {
    Size,
    /// With its tier, from 1.
    Iops(u8),
    Throughput,
}

impl VolumeRate {
    /// The cache stores prices under this name.
    pub fn key(self, volume_type: &str) -> String {
        match self {
            Self::Size => format!("{volume_type} size"),
            Self::Iops(tier) => format!("{volume_type} iops {tier}"),
            Self::Throughput => format!("{volume_type} throughput"),
        }
    }
}

/// A region's list prices in dollars a month: for a GiB, an IOPS or a MiB/s, by [`VolumeRate::key`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VolumePrices<'a>(pub &'a BTreeMap<String, f64>);

impl VolumePrices<'_> {
    /// `None` if a rate that it needs is missing. A magnetic volume's requests are billed on top.
    pub fn monthly(self, volume: &VolumeSettings) -> Option<f64> {
        use VolumeRate::{Iops, Size, Throughput};
        let iops = volume.iops.unwrap_or(0);
        let [second, third] = IO2_TIERS;
        let speed = match volume.volume_type.as_str() {
            "gp3" => vec![
                (Iops(1), iops - GP3_IOPS),
                (Throughput, volume.throughput.unwrap_or(0) - GP3_THROUGHPUT),
            ],
            "io2" => vec![
                (Iops(1), iops.min(second)),
                (Iops(2), iops.min(third) - second),
                (Iops(3), iops - third),
            ],
            "gp2" | "io1" | "st1" | "sc1" | "standard" => vec![(Iops(1), iops)],
            _ => return None,
        };
        let billed = speed.into_iter().chain([(Size, volume.size)]).filter(|(_, units)| *units > 0);
        billed.map(|(rate, units)| Some(self.0.get(&rate.key(&volume.volume_type))? * f64::from(units))).sum()
    }
}

/// A gp2 volume as gp3, at no less speed.
#[derive(Clone, Debug, PartialEq)]
pub struct Gp3Move {
    pub settings: VolumeSettings,
    /// In dollars, and negative for a saving. `None` without prices.
    pub monthly_difference: Option<f64>,
}

/// `None` unless the volume is gp2.
pub fn gp2_to_gp3(volume: &Volume, prices: Option<VolumePrices<'_>>) -> Option<Gp3Move> {
    let now = volume.settings().filter(VolumeSettings::is_gp2)?;
    let settings = now.as_gp3();
    let monthly_difference = prices.and_then(|it| Some(it.monthly(&settings)? - it.monthly(&now)?));
    Some(Gp3Move { settings, monthly_difference })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rates() -> BTreeMap<String, f64> {
        let rates = [
            ("gp2 size", 0.1),
            ("gp3 size", 0.08),
            ("gp3 iops 1", 0.005),
            ("gp3 throughput", 0.04),
            ("io2 size", 0.125),
            ("io2 iops 1", 0.065),
            ("io2 iops 2", 0.0455),
        ];
        rates.map(|(key, rate)| (key.to_owned(), rate)).into()
    }

    fn cents(dollars: Option<f64>) -> Option<i64> {
        dollars.map(|it| (it * 100.0).round() as i64)
    }

    #[test]
    fn the_saving_of_gp3_counts_the_speed_that_it_must_buy() {
        let rates = rates();
        let saving = |volume_type: &str, size| {
            let volume = Volume {
                volume_type: Some(volume_type.into()),
                size: Some(size),
                iops: Some(3 * size),
                ..Volume::default()
            };
            gp2_to_gp3(&volume, Some(VolumePrices(&rates))).map(|it| cents(it.monthly_difference))
        };
        assert_eq!(saving("gp2", 100), Some(Some(-188)));
        assert_eq!(saving("gp2", 200), Some(Some(100)));
        assert_eq!(saving("gp2", 2000), Some(Some(-2000)));
        assert_eq!(saving("gp3", 2000), None);
    }

    #[test]
    fn io2_is_priced_by_tier_and_not_at_all_without_a_rate() {
        let rates = rates();
        let io2 = |iops| VolumeSettings {
            volume_type: "io2".into(),
            size: 100,
            iops: Some(iops),
            throughput: None,
        };
        assert_eq!(cents(VolumePrices(&rates).monthly(&io2(40_000))), Some(1250 + 208_000 + 36_400));
        assert_eq!(VolumePrices(&rates).monthly(&io2(70_000)), None);
    }
}
