//! Faults in a request that need no read to find.

use crate::{
    model::{Problem, Request, TagEdit, Target, is_reserved_tag},
    query,
};

const MAX_KEY_LENGTH: usize = 128;
const MAX_VALUE_LENGTH: usize = 256;

pub fn validate(request: &Request) -> Result<(), Problem> {
    for entry in &request.entries {
        if let Target::Matching(selector) = &entry.target {
            if selector.is_empty() {
                return Err(Problem::bad_input(
                    "selector",
                    "no selector was given, and refit never assumes everything",
                )
                .hint("choose with --id, --name, --tag KEY=VALUE or --filter NAME=VALUE"));
            }
            query::validate(selector)?;
            if !selector.stacks.is_empty() && !super::stack::can_take(&entry.edit) {
                return Err(Problem::bad_input(
                    "selector",
                    "termination protection is all that refit changes on a stack",
                )
                .hint("for the instances of a stack, use --tag aws:cloudformation:stack-name=NAME"));
            }
        }
        if entry.edit.instance_type.as_ref().is_some_and(|name| name.trim().is_empty()) {
            return Err(Problem::bad_input("arguments", "the instance type is empty")
                .hint("name one, such as m7i.large"));
        }
        validate_tag_edit(&entry.edit.tags)?;
    }
    Ok(())
}

pub fn validate_tag(key: &str, value: &str) -> Result<(), Problem> {
    let too_long = |what: String, text: &str, limit: usize| {
        let length = text.chars().count();
        (length > limit).then(|| {
            bad_tag(format!("{what} is too long"))
                .cause(format!("it has {length} characters, and AWS allows {limit}"))
                .hint(format!("shorten it by {}", length - limit))
        })
    };
    let start: String = key.chars().take(24).collect();
    let problem = if key.trim().is_empty() {
        Some(bad_tag("a tag key is empty".into()).hint("write it as KEY=VALUE"))
    } else if is_reserved_tag(key) {
        Some(
            bad_tag(format!("tag {key} cannot be edited"))
                .cause("AWS reserves keys that begin with aws:")
                .hint("use another prefix"),
        )
    } else {
        too_long(format!("the tag key {start}…"), key, MAX_KEY_LENGTH)
            .or_else(|| too_long(format!("the value of tag {key}"), value, MAX_VALUE_LENGTH))
    };
    problem.map_or(Ok(()), Err)
}

fn validate_tag_edit(edit: &TagEdit) -> Result<(), Problem> {
    edit.set.iter().try_for_each(|(key, value)| validate_tag(key, value))?;
    let renamed = edit.rename.iter().flat_map(|(old, new)| [old, new]);
    let mut mentioned: Vec<_> = edit.set.keys().chain(&edit.remove).chain(renamed).collect();
    mentioned.iter().try_for_each(|key| validate_tag(key, ""))?;
    // One wish a key keeps the result independent of order, and a second run a no-op.
    mentioned.sort();
    match mentioned.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => Err(bad_tag(format!("tag {} is named more than once", pair[0]))
            .hint("set, remove or rename each key once")),
        None => Ok(()),
    }
}

fn bad_tag(message: String) -> Problem {
    Problem::bad_input("tag", message)
}
