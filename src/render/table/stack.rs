//! The columns of a stack.

use super::{Source, protection, text};
use crate::kinds::stack::failure_cause;
use crate::model::Protection;
use crate::render::words;

pub(super) const COLUMNS: &[(&str, Source)] = &[
    ("status", |it, _, _| text(&it.stack()?.status)),
    ("updated", |it, _, exact| {
        let at = it.stack().and_then(|it| it.updated.or(it.created))?;
        if exact { text(at) } else { text(words::time(at)) }
    }),
    ("root", |it, _, _| text(it.stack()?.root_name()?)),
    ("protected", |it, lookup, _| protection(it, Protection::Termination, lookup)),
    ("drift", |it, _, _| text(it.stack()?.drift.as_ref()?)),
    ("cause", |it, lookup, _| Some(failure_cause(it.stack()?, lookup))),
    ("description", |it, _, _| text(it.stack()?.description.as_ref()?)),
];
