//! Plans a change to a stack.

use super::protection;
use crate::model::{Change, Code, Edit, Lookup, Protection, Stack};

pub(super) fn can_take(edit: &Edit) -> bool {
    let mut rest = Edit { undoing: None, ..edit.clone() };
    rest.protection.remove(&Protection::Termination);
    rest.is_empty()
}

pub(super) fn plan(change: &mut Change, stack: &Stack, edit: &Edit, lookup: &Lookup<'_>) {
    if !can_take(edit) {
        change.findings.push(
            Code::Unsupported
                .blocker("termination protection is all that refit changes on a stack")
                .remedy("change its instances, or its template"),
        );
    }
    let Some(&on) = edit.protection.get(&Protection::Termination) else { return };
    if let Some(root) = stack.root_name() {
        let finding = Code::NestedStack
            .blocker(format!("it is nested, and takes its protection from the root stack {root}"));
        change.findings.push(finding.remedy(format!("change {root} instead")));
    } else if matches!(stack.status.as_str(), "DELETE_IN_PROGRESS" | "DELETE_COMPLETE") {
        change
            .findings
            .push(Code::WrongState.blocker(format!("it is {}", stack.status)).remedy("leave it out"));
    } else {
        let step = protection::plan(change, Protection::Termination, on, lookup);
        change.steps.extend(step);
    }
}
