//! Finds the parameter that decides an instance's type, from its own stack up to the root.

use std::{collections::HashMap, rc::Rc};

use super::{
    deployed::{Deployed, Unresolved, required},
    source::{GROUP, INSTANCE, Place, Source},
};
use crate::kinds::{Kind, Resource, instance::Instance, stack::Stack};
use crate::model::{Code, Lookup, MASK, ResourceKey, STACK_ID_TAG, phrase::listed};

const LOGICAL_ID_TAG: &str = "aws:cloudformation:logical-id";
const EDIT_THERE: &str = "edit the template there and deploy it, or resize it only in place";

/// What decides an instance's type.
pub(super) enum Owner<'a> {
    /// No stack does. It may have left the instance behind when it was deleted.
    None,
    /// One of this root stack.
    Parameter(&'a Resource, String),
    /// The template of this stack gives the very type that is wanted.
    Agrees(&'a str),
    /// The template computes it, and the instance has the type that is wanted.
    MayAgree(String),
}

/// Parses each template once, however many instances ask.
pub(super) struct Stacks<'a, 'l> {
    lookup: &'l Lookup<'a>,
    read: HashMap<ResourceKey, Result<Option<Rc<Deployed<'a>>>, Unresolved>>,
}

impl<'a, 'l> Stacks<'a, 'l> {
    pub fn new(lookup: &'l Lookup<'a>) -> Self {
        Self { lookup, read: HashMap::new() }
    }

    fn get(&mut self, key: ResourceKey) -> Result<Option<Rc<Deployed<'a>>>, Unresolved> {
        let read = |key: &ResourceKey| Ok(Deployed::read(key, self.lookup)?.map(Rc::new));
        self.read.entry(key).or_insert_with_key(read).clone()
    }

    pub fn owner(&mut self, instance: &Instance, wanted: &str) -> Result<Owner<'a>, Unresolved> {
        let Some(id) = instance.tag(STACK_ID_TAG).or(instance.stack_name()) else { return Ok(Owner::None) };
        let Some(owner) = self.get(instance.key.scope.key(Kind::Stack, id))? else { return Ok(Owner::None) };
        let name = &owner.stack.name;
        let listed = owner.resource(&instance.key.id).or_else(|| owner.resource(instance.scaling_group()?));
        let Some(resource) = listed else {
            // A fleet passes its tags on. An instance that an update replaced and retained keeps its own.
            let tagged =
                owner.resources.iter().find(|it| Some(&*it.logical_id) == instance.tag(LOGICAL_ID_TAG));
            let Some(other) = tagged.filter(|it| ![INSTANCE, GROUP].contains(&&*it.resource_type)) else {
                return Ok(Owner::None);
            };
            let message = format!(
                "stack {name} launches it through Resources.{}, and refit cannot follow the type of an {}",
                other.logical_id, other.resource_type
            );
            return Err(Code::Owner.blocker(message).remedy(EDIT_THERE).into());
        };
        let (place, source) = owner.type_of(resource);
        self.follow(&owner, &place, source, instance, wanted, 0)
    }

    /// Follows a parameter up to the root stack, which alone can be updated.
    fn follow(
        &mut self,
        owner: &Deployed<'a>,
        place: &Place<'_>,
        source: Source<'_>,
        instance: &Instance,
        wanted: &str,
        depth: usize,
    ) -> Result<Owner<'a>, Unresolved> {
        let stack = owner.stack;
        let fixed = |why: String| {
            let why = format!("in stack {}, {why}", stack.name);
            match instance.instance_type == wanted {
                true => Ok(Owner::MayAgree(why)),
                false => Err(not_a_parameter(&why)),
            }
        };
        let name = match source {
            Source::Parameter(name) => name,
            Source::Literal(text) if text == wanted => return Ok(Owner::Agrees(&stack.name)),
            Source::Literal(text) => {
                return Err(not_a_parameter(&format!("in stack {}, {place} is {text}", stack.name)));
            }
            Source::Opaque(why) => return fixed(format!("{place} {why}")),
        };
        let (declared, value) = (owner.parameter(name), stack.parameters.get(name));
        if declared.at("Type").text().is_some_and(|it| it.starts_with("AWS::SSM::Parameter::Value")) {
            let path = value.map_or("its value", String::as_str);
            if instance.instance_type == wanted {
                return fixed(format!("{declared} reads {path} from Parameter Store"));
            }
            let message = format!("in stack {}, {declared} reads its type from Parameter Store", stack.name);
            let remedy = format!("change {path} there and update the stack, or resize it only in place");
            return Err(Code::Owner.blocker(message).remedy(remedy).into());
        }
        if value.is_some_and(|it| it == MASK) {
            return fixed(format!("{declared} is NoEcho, so its value cannot be compared"));
        }
        let Some(parent) = stack.parent_id.as_ref().filter(|_| depth < Stack::MAX_NESTING) else {
            let root = required("its stack", self.lookup.resource(&stack.key))?;
            return Ok(root.map_or(Owner::None, |root| Owner::Parameter(root, name.to_owned())));
        };
        // The planner checks the root's values, and CloudFormation those of a nested stack only as it runs.
        let allowed: Vec<_> =
            declared.at("AllowedValues").items().iter().filter_map(|it| it.text()).collect();
        if !allowed.is_empty() && !allowed.contains(&wanted) {
            let message = format!("{name} of nested stack {} cannot be \"{wanted}\"", stack.name);
            return Err(Code::Parameter
                .blocker(message)
                .remedy(format!("choose from {}", listed(allowed)))
                .into());
        }
        let parent = self.get(stack.key.scope.key(Kind::Stack, parent))?;
        let Some((parent, nested)) = parent.as_ref().and_then(|it| Some((it, it.resource(&stack.key.id)?)))
        else {
            return fixed(format!("{declared} was set by a parent that no longer holds the stack"));
        };
        let (place, source) = parent.passed(nested, name);
        self.follow(parent, &place, source, instance, wanted, depth + 1)
    }
}

fn not_a_parameter(why: &str) -> Unresolved {
    Code::Owner.blocker(format!("refit cannot set its type by a parameter: {why}")).remedy(EDIT_THERE).into()
}
