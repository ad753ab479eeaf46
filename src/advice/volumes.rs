//! Prices an instance's volumes, and proposes gp3 for gp2 where that is cheaper.

use crate::kinds::instance::{Advice, Instance, Volume, VolumeProposal, gp2_to_gp3};
use crate::model::{Known, Lookup, phrase::dollars};

pub(super) fn advise(advice: &mut Advice, instance: &Instance, may_propose: bool, lookup: &Lookup<'_>) {
    if instance.volumes.is_empty() {
        return;
    }
    let (volumes, prices) = (lookup.volumes(&instance.key), lookup.volume_prices());
    if let Some(error) = volumes.error() {
        advice.notes.push(format!("Its volumes were not judged: {}.", error.brief()));
    }
    let (Known::Is(volumes), Known::Is(prices)) = (volumes, prices) else { return };
    advice.monthly_volume_price = Some(volumes.iter().filter_map(|it| prices.monthly(&it.settings()?)).sum());
    let propose = |volume: &Volume| {
        let change = gp2_to_gp3(volume, Some(prices))?;
        let saving = dollars(change.monthly_difference.filter(|it| *it < 0.0)?);
        let (device, size, iops) = (volume.device.clone(), change.settings.size, change.settings.iops?);
        let speed = format!("{iops} IOPS and {} MiB/s", change.settings.throughput?);
        let reason = format!(
            "{device} is {size} GiB of gp2; gp3 with {speed} is as fast, and saves {saving} a month."
        );
        Some(VolumeProposal { volume_id: volume.id.clone(), device, change, reason })
    };
    advice.volumes = volumes.iter().filter(|_| may_propose).filter_map(propose).collect();
}
