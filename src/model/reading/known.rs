//! An answer that may not have been read yet, or may have failed to be.

use crate::model::Fault;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Known<'a, T> {
    Unread,
    Failed(&'a Fault),
    Is(T),
}

impl<'a, T> Known<'a, T> {
    pub fn value(self) -> Option<T> {
        match self {
            Self::Is(value) => Some(value),
            Self::Unread | Self::Failed(_) => None,
        }
    }

    pub fn fault(self) -> Option<&'a Fault> {
        match self {
            Self::Failed(fault) => Some(fault),
            Self::Unread | Self::Is(_) => None,
        }
    }

    pub fn and_then<U>(self, next: impl FnOnce(T) -> Known<'a, U>) -> Known<'a, U> {
        match self {
            Self::Unread => Known::Unread,
            Self::Failed(fault) => Known::Failed(fault),
            Self::Is(value) => next(value),
        }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Known<'a, U> {
        self.and_then(|value| Known::Is(change(value)))
    }
}
