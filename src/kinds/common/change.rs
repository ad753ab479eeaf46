//! Hands a resource and its edit to the planner of its kind.

use super::checks;
use crate::kinds::Resource;
use crate::model::{Change, Code, Edit, Lookup, Rollout, is_metal};

pub(crate) fn change_for(resource: &Resource, edit: &Edit, rollout: Rollout, lookup: &Lookup<'_>) -> Change {
    let mut change = Change {
        key: resource.key().clone(),
        name: resource.name().map(str::to_owned),
        edit: edit.clone(),
        public_ip: resource.instance().and_then(|instance| instance.public_ip.clone()),
        metal_type: resource.instance().map(|it| it.instance_type.clone()).filter(|name| is_metal(name)),
        ..Change::default()
    };
    let mismatches = lookup.mismatches();
    change.key.kind.rules().plan(&mut change, resource, edit, rollout, lookup);
    checks::moved_since(&mut change, lookup);
    if lookup.mismatches() > mismatches {
        let finding = Code::Unknown.blocker("a check got the answer to another question, so it was not made");
        change.report(finding.remedy("this is a fault in refit; please report it"));
    }
    change.fields.sort_by(|a, b| a.field.cmp(&b.field));
    change
}
