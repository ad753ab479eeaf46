//! Short ways to write edits and requests.

use refit::kinds::instance::InstanceEdit;
use refit::model::{Code, Consent, Edit, Entry, Power, Protection, Request, Rollout, Selector, Target};

pub const OLD: &str = "t3.small";
pub const NEW: &str = "m7i.large";

pub fn resize(to: &str) -> Edit {
    Edit { instance: InstanceEdit::resize(to), ..Edit::default() }
}

pub fn power(power: Power) -> Edit {
    Edit { power: Some(power), ..Edit::default() }
}

pub fn protect(which: Protection, on: bool) -> Edit {
    Edit { protection: [(which, on)].into(), ..Edit::default() }
}

pub fn tag(key: &str, value: &str) -> Edit {
    let mut edit = Edit::default();
    edit.tags.set.insert(key.into(), value.into());
    edit
}

pub fn rename(old: &str, new: &str) -> Edit {
    let mut edit = Edit::default();
    edit.tags.rename.insert(old.into(), new.into());
    edit
}

/// A resize with a tag and termination protection.
pub fn full_refit() -> Edit {
    Edit {
        tags: tag("Owner", "payments").tags,
        instance: InstanceEdit::resize(NEW),
        ..protect(Protection::Termination, true)
    }
}

pub fn selecting(selector: Selector, edit: Edit) -> Request {
    Request { entries: vec![Entry::new(Target::Matching(selector), edit)], ..Request::default() }
}

/// For every instance whose name begins with `web-`.
pub fn web(edit: Edit) -> Request {
    selecting(Selector { filters: vec![("tag:Name".into(), "web-*".into())], ..Selector::default() }, edit)
}

pub fn named(name: &str, edit: Edit) -> Request {
    selecting(Selector { names: vec![name.into()], ..Selector::default() }, edit)
}

pub fn stack(name: &str, edit: Edit) -> Request {
    selecting(Selector { stacks: vec![name.into()], ..Selector::default() }, edit)
}

/// Resizes every web instance.
pub fn rolling(adjust: impl FnOnce(&mut Rollout)) -> Request {
    let mut request = web(resize(NEW));
    adjust(&mut request.rollout);
    request
}

/// Every risk but forcing a stop, which changes what a run does.
pub fn consent() -> Consent {
    Code::RISKS.into_iter().filter(|code| *code != Code::ForceStop).collect()
}
