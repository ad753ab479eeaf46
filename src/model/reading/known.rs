//! An answer that may not have been read yet, or may have failed to be.

use crate::model::AwsError;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Known<'a, T> {
    Unread,
    Failed(&'a AwsError),
    Is(T),
}

impl<'a, T> Known<'a, T> {
    pub fn value(self) -> Option<T> {
        match self {
            Self::Is(value) => Some(value),
            Self::Unread | Self::Failed(_) => None,
        }
    }

    pub fn error(self) -> Option<&'a AwsError> {
        match self {
            Self::Failed(error) => Some(error),
            Self::Unread | Self::Is(_) => None,
        }
    }

    pub fn and_then<U>(self, next: impl FnOnce(T) -> Known<'a, U>) -> Known<'a, U> {
        match self {
            Self::Unread => Known::Unread,
            Self::Failed(error) => Known::Failed(error),
            Self::Is(value) => next(value),
        }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Known<'a, U> {
        self.and_then(|value| Known::Is(change(value)))
    }
}

/// The first that is unread or failed, or else all the values. Every item is evaluated, so that all are read in one round.
impl<'a, T, C: FromIterator<T>> FromIterator<Known<'a, T>> for Known<'a, C> {
    fn from_iter<I: IntoIterator<Item = Known<'a, T>>>(items: I) -> Self {
        let gather = |all: Known<'a, Vec<T>>, item: Known<'a, T>| {
            all.and_then(|mut all| {
                item.map(|it| {
                    all.push(it);
                    all
                })
            })
        };
        items.into_iter().fold(Known::Is(Vec::new()), gather).map(C::from_iter)
    }
}
