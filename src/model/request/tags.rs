//! The rules for tags, and an edit of them.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Error, ErrorCode, Tags};

/// CloudFormation puts these on what a stack makes.
pub const STACK_ID_TAG: &str = "aws:cloudformation:stack-id";
pub const STACK_NAME_TAG: &str = "aws:cloudformation:stack-name";

const MAX_KEY_LENGTH: usize = 128;
const MAX_VALUE_LENGTH: usize = 256;

/// The CloudFormation stack that made the resource.
pub fn owning_stack(tags: &Tags) -> Option<&str> {
    tags.get(STACK_NAME_TAG).map(String::as_str)
}

/// AWS owns these keys: they cannot be edited, and do not count towards the limit.
pub fn is_reserved_tag(key: &str) -> bool {
    key.get(..4).is_some_and(|prefix| prefix.eq_ignore_ascii_case("aws:"))
}

pub fn validate_tag(key: &str, value: &str) -> Result<(), Error> {
    let bad_tag = |message: String| Error::bad_input(ErrorCode::Tag, message);
    let check_length = |what: String, text: &str, limit: usize| match text.chars().count() {
        length if length > limit => Err(bad_tag(format!("{what} is too long"))
            .cause(format!("it has {length} characters, and AWS allows {limit}"))
            .hint(format!("shorten it by {}", length - limit))),
        _ => Ok(()),
    };
    if key.trim().is_empty() {
        return Err(bad_tag("a tag key is empty".into()).hint("write it as KEY=VALUE"));
    } else if is_reserved_tag(key) {
        let error = bad_tag(format!("tag {key} cannot be edited"));
        return Err(error.cause("AWS reserves keys that begin with aws:").hint("use another prefix"));
    }
    check_length(format!("the tag key {key:.24}…"), key, MAX_KEY_LENGTH)?;
    check_length(format!("the value of tag {key}"), value, MAX_VALUE_LENGTH)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TagEdit {
    pub set: Tags,
    pub remove: BTreeSet<String>,
    /// Old key to new key. Each resource keeps its own value, and several keys can merge into one.
    pub rename: BTreeMap<String, String>,
    /// Remove every tag that is neither set nor renamed to.
    pub purge: bool,
}

impl TagEdit {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn applied_to(&self, tags: &Tags) -> Tags {
        let mut result = tags.clone();
        result.retain(|key, _| {
            let purged = self.purge && !is_reserved_tag(key) && !self.rename.values().any(|new| new == key);
            !purged && !self.remove.contains(key) && !self.rename.contains_key(key)
        });
        for (old, new) in &self.rename {
            if let Some(value) = tags.get(old) {
                result.insert(new.clone(), value.clone());
            }
        }
        result.extend(self.set.clone());
        result
    }

    /// Why the renames would lose a value, one sentence for each key that two values are to share.
    pub fn conflicts(&self, tags: &Tags) -> Vec<String> {
        let new_keys: BTreeSet<_> = self.rename.values().collect();
        new_keys.into_iter().filter_map(|new| conflict(new, &self.sources_of(tags, new))).collect()
    }

    /// The keys whose values end up under `key`, with those values. Its own comes last.
    fn sources_of<'a>(&'a self, tags: &'a Tags, key: &str) -> Vec<(&'a String, &'a String)> {
        let renamed = self.rename.iter().filter(|(_, new)| *new == key);
        let stays = !self.remove.contains(key) && !self.rename.contains_key(key);
        let own = self.set.get_key_value(key).or(tags.get_key_value(key).filter(|_| stays));
        renamed.filter_map(|(old, _)| tags.get_key_value(old)).chain(own).collect()
    }

    // The three edits below each build on those before, so they take keys as they now appear.

    pub fn then_set(&mut self, tags: &Tags, key: &str, value: &str) {
        self.resolve_renames_of(tags, key);
        self.remove.remove(key);
        if tags.get(key).is_some_and(|current| current == value) {
            self.set.remove(key);
        } else {
            self.set.insert(key.to_owned(), value.to_owned());
        }
    }

    pub fn then_remove(&mut self, tags: &Tags, key: &str) {
        self.resolve_renames_of(tags, key);
        self.set.remove(key);
        if tags.contains_key(key) {
            self.remove.insert(key.to_owned());
        }
    }

    /// A merge of different values is staged, for the planner to block. Where a staged value is part
    /// of it, no rename can say that: the edit stays as it was, and the error gives the conflict.
    pub fn then_rename(&mut self, tags: &Tags, old: &str, new: &str) -> Result<(), String> {
        let Some(value) = self.applied_to(tags).remove(old).filter(|_| old != new) else { return Ok(()) };
        let is_rewritten = |key: &str| {
            self.set.contains_key(key) || self.remove.contains(key) || self.rename.contains_key(key)
        };
        let goes_back = self.rename.get(new).is_some_and(|to| to == old);
        if is_rewritten(old) || (is_rewritten(new) && !goes_back) {
            let sources = [self.sources_of(tags, old), self.sources_of(tags, new)].concat();
            conflict(new, &sources).map_or(Ok(()), Err)?;
            self.then_remove(tags, old);
            self.then_set(tags, new, &value);
            return Ok(());
        }
        self.rename.remove(new);
        self.rename.values_mut().filter(|to| *to == old).for_each(|to| new.clone_into(to));
        if tags.contains_key(old) {
            self.rename.insert(old.to_owned(), new.to_owned());
        }
        Ok(())
    }

    pub fn revert(&mut self, key: &str) {
        self.set.remove(key);
        self.remove.remove(key);
        self.rename.retain(|old, new| old != key && new != key);
    }

    /// Takes `key` out of every rename, so that edits never chain. The caller then sets or removes it.
    fn resolve_renames_of(&mut self, tags: &Tags, key: &str) {
        self.remove.extend(self.rename.extract_if(.., |_, new| new == key).map(|(old, _)| old));
        // Out of a merge it simply drops, and leaves the new key to the other values.
        if let Some((new, value)) = self.rename.remove(key).zip(tags.get(key))
            && self.sources_of(tags, &new).is_empty()
        {
            self.set.insert(new, value.clone());
        }
    }
}

fn conflict(new: &str, sources: &[(&String, &String)]) -> Option<String> {
    let (first, value) = sources.first()?;
    let (other, theirs) = sources.iter().find(|(_, theirs)| theirs != value)?;
    Some(match *other == new {
        true => format!("{first} is \"{value}\", but {new} is already \"{theirs}\""),
        false => {
            format!("{first} is \"{value}\" and {other} is \"{theirs}\", so they cannot merge into {new}")
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tags(pairs: &[(&str, &str)]) -> Tags {
        pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect()
    }

    #[test]
    fn a_purge_keeps_reserved_and_renamed_keys() {
        let edit = TagEdit { purge: true, rename: tags(&[("env", "Env")]).to_map(), ..TagEdit::default() };
        let after = edit.applied_to(&tags(&[("AWS:x", "1"), ("env", "prod"), ("old", "")]));
        assert_eq!(after, tags(&[("AWS:x", "1"), ("Env", "prod")]));
    }

    #[test]
    fn a_rename_conflicts_only_where_it_would_lose_a_value() {
        let edit = TagEdit { rename: tags(&[("env", "Env")]).to_map(), ..TagEdit::default() };
        let conflicts = |value| edit.conflicts(&tags(&[("env", "prod"), ("Env", value)])).len();
        assert_eq!(["prod", "test", ""].map(conflicts), [0, 1, 1]);
    }
}
