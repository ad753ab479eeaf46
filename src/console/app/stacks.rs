//! Opens a stack's dialog, and jumps between a stack and its instances.

use super::App;
use crate::console::{dialog::StackView, keymap::Command, pane::Focus};
use crate::kinds::{
    Kind, Resource,
    stack::{Stack, Waiting},
};
use crate::model::{Read, ResourceKey, STACK_ID_TAG, STACK_NAME_TAG};
use crate::render::stack::Part;

impl App {
    pub(super) fn show_stack(&mut self, key: ResourceKey, part: Part) {
        self.reread_stacks();
        self.open(StackView::new(key, part));
    }

    /// Also forgets the templates and secrets that were read for them.
    pub(super) fn reread_stacks(&mut self) {
        self.state.cache.forget(|read, _| matches!(read.local(), Read::Stack(..) | Read::Withheld(_)));
        self.state.staging.invalidate(None);
    }

    pub(super) fn stage_change_set(&mut self, key: &ResourceKey, waiting: Waiting) {
        let (Waiting::Execute(name) | Waiting::Discard(name)) = &waiting;
        let verb = if matches!(waiting, Waiting::Execute(_)) { "execute" } else { "discard" };
        let (stack, review) = (Stack::name_in(&key.id), self.key(Command::Review));
        self.notify(format!("Staged: {verb} change set {name} of {stack}. {review} reviews it."));
        self.state.staging.edit(key, |edit| edit.stack.waiting = Some(waiting));
        self.dialogs.clear();
    }

    pub(super) fn go_to(&mut self, key: &ResourceKey) {
        if self.panes.get(key).is_none() {
            let (noun, name) = (key.kind.noun(), Stack::name_in(&key.id));
            return self.warn(format!("The {noun} {name} is not in the list."));
        }
        self.dialogs.clear();
        self.panes.go_to(Focus::Resources(key.kind));
        self.panes.of_mut(key.kind).reveal(key);
    }

    /// From an instance to its stack. From a stack, back to that instance or else to all of its instances.
    pub(super) fn jump(&mut self) {
        let Some(here) = self.panes.list().current().cloned() else { return };
        let instances = self.panes.of_mut(Kind::Instance);
        if let Resource::Stack(stack) = &here {
            let is_its = |it: &Resource| it.tags().get(STACK_ID_TAG).is_some_and(|id| **id == *stack.key.id);
            if !instances.current().is_some_and(is_its) {
                if !instances.has(is_its) {
                    return self.warn(format!("Stack {} has no instances.", stack.name));
                }
                let filter = format!("tag:{STACK_NAME_TAG}={}", stack.name);
                let earlier = match self.jump_filters.take() {
                    Some((earlier, set)) if set == instances.filter_text() => earlier,
                    _ => instances.filter_text().to_owned(),
                };
                instances.set_filter(&filter);
                self.jump_filters = Some((earlier, filter));
            }
            return self.panes.go_to(Focus::Resources(Kind::Instance));
        }
        if let Some((earlier, _)) = self.jump_filters.take().filter(|(_, set)| set == instances.filter_text())
        {
            instances.set_filter(&earlier);
        }
        match here.tags().get(STACK_ID_TAG) {
            Some(id) => self.go_to(&here.key().scope.key(Kind::Stack, id)),
            None => self.warn(format!("{} belongs to no stack.", here.label())),
        }
    }
}
