//! The reads behind a list of resources.

use super::select;
use crate::kinds::{Kind, Resource};
use crate::model::{Error, Known, Lookup, Read, Selector};

/// The resources of one kind that the selector matches; all of them if it is empty. It also asks
/// for what their rows show: job queues, and protection flags if those are wanted.
pub fn list(
    kind: Kind,
    selector: &Selector,
    protection: bool,
    lookup: &Lookup<'_>,
) -> Result<Vec<Resource>, Error> {
    let found = match selector.is_empty().then(|| lookup.listing(Read::all(kind))) {
        Some(Known::Failed(error)) => return Err(error.to_error(&format!("list {}s", kind.noun()))),
        Some(all) => all.value().unwrap_or_default().to_vec(),
        None => select(selector, lookup)?.into_iter().cloned().collect(),
    };
    for environment in found.iter().filter_map(Resource::environment) {
        lookup.job_queues(&environment.key);
    }
    for resource in found.iter().filter(|_| protection) {
        for which in kind.row().protections {
            lookup.protection(resource.key(), *which);
        }
    }
    Ok(found)
}
