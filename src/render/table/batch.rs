//! The columns of a compute environment.

use super::{Source, text};

pub(super) const COLUMNS: &[(&str, Source)] = &[
    ("state", |it, _, _| text(&it.environment()?.state)),
    ("status", |it, _, _| text(&it.environment()?.status)),
    ("type", |it, _, _| text(it.environment()?.type_name())),
    ("min", |it, _, _| text(it.environment()?.compute.min?)),
    ("desired", |it, _, _| text(it.environment()?.compute.desired?)),
    ("max", |it, _, _| text(it.environment()?.compute.max?)),
    ("vcpus", |it, _, _| {
        let it = &it.environment()?.compute;
        text(
            Vec::from_iter([it.min, it.desired, it.max].into_iter().flatten().map(|it| it.to_string()))
                .join(" ≤ "),
        )
    }),
    ("instance_types", |it, _, _| text(it.environment()?.compute.instance_types.join(","))),
    ("queues", |it, lookup, _| {
        let queues = lookup.job_queues(it.key()).value();
        text(queues.map_or("unknown".to_owned(), |names| Vec::from_iter(names.iter().cloned()).join(",")))
    }),
    ("strategy", |it, _, _| text(it.environment()?.compute.strategy.as_ref()?)),
    ("reason", |it, _, _| text(it.environment().filter(|it| it.status != "VALID")?.status_reason.as_ref()?)),
];
