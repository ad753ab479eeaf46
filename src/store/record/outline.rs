//! The few keys of a stored plan that say which resources it is about. Reading only those is far quicker.

use serde::Deserialize;

use super::{Format, Record, ResourceKey};
use crate::kinds::Kind;
use crate::model::NamedResource;

#[derive(Deserialize)]
struct Plan {
    changes: Vec<Change>,
}

#[derive(Deserialize)]
struct Change {
    key: ResourceKey,
    name: Option<String>,
    stack: Option<StackPlan>,
}

#[derive(Deserialize)]
struct StackPlan {
    #[serde(default)]
    instances: Vec<ResizedInstance>,
}

#[derive(Deserialize)]
struct ResizedInstance {
    id: String,
    name: Option<String>,
}

/// Those of its changes, and the instances that its stacks resize. A launch has its placeholder key.
pub fn planned_resources(plan: &str) -> serde_json::Result<Vec<NamedResource>> {
    let mut resources = Vec::new();
    for Change { key, name, stack } in Format::CURRENT.read::<Plan>(plan.as_bytes())?.changes {
        let key = key.into_live();
        let resized = stack.into_iter().flat_map(|plan| plan.instances);
        resources.extend(
            resized.map(|it| NamedResource { key: key.scope.key(Kind::Instance, &it.id), name: it.name }),
        );
        resources.push(NamedResource { key, name });
    }
    Ok(resources)
}
