//! Warns where Reserved Instances make a list price untrue.

use crate::kinds::instance::{Instance, ReservedInstances, TypeSpec};

const LINUX: &str = "Linux/UNIX";

/// EC2 does not say which instance a reservation is applied to, so any that could cover this one counts.
pub(super) fn warning(instance: &Instance, proposed: &TypeSpec, all: &[ReservedInstances]) -> Option<String> {
    let reserved = all.iter().find(|it| could_cover(it, instance))?;
    let until = reserved.end.map(|end| end.strftime(" until %F").to_string()).unwrap_or_default();
    let reservation =
        format!("A reservation for {} × {}{until} may cover it", reserved.count, reserved.instance_type);
    Some(if is_flexible(reserved) && family(&reserved.instance_type) == proposed.family() {
        format!(
            "{reservation}: a smaller size saves only if other {} instances use the rest.",
            proposed.family()
        )
    } else {
        format!("{reservation}: unless another instance uses that, {} raises the bill.", proposed.name)
    })
}

fn could_cover(reserved: &ReservedInstances, instance: &Instance) -> bool {
    let platform =
        instance.platform_details.as_deref().unwrap_or(if instance.windows { "Windows" } else { LINUX });
    let is_its_type = reserved.instance_type == instance.instance_type
        || (is_flexible(reserved) && family(&reserved.instance_type) == family(&instance.instance_type));
    is_its_type
        && reserved.platform == platform
        && reserved.tenancy == instance.platform().tenancy
        && (reserved.zone.is_none() || reserved.zone == instance.zone)
}

/// Whether it applies to every size of its family.
fn is_flexible(reserved: &ReservedInstances) -> bool {
    reserved.zone.is_none() && reserved.platform == LINUX && reserved.tenancy == "default"
}

fn family(name: &str) -> &str {
    name.split_once('.').map_or(name, |(family, _)| family)
}
