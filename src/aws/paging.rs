//! Follows a listing from page to page, whatever the server makes of its tokens.

use std::collections::HashSet;

use super::{calls::retry_throttled, present};
use crate::kinds::Resource;
use crate::model::{AwsError, AwsErrorKind, Fact};

/// The page tokens that one listing has been given.
#[derive(Default)]
pub(super) struct Tokens(HashSet<String>);

impl Tokens {
    /// `None` at the end. A token that comes twice would lead round in a circle.
    pub fn next(&mut self, token: Option<String>) -> Result<Option<String>, AwsError> {
        match present(token) {
            Some(token) if !self.0.insert(token.clone()) => {
                Err(AwsError::new(AwsErrorKind::Garbled, "", "the server sent the same page token twice"))
            }
            token => Ok(token),
        }
    }
}

/// A page may be empty and still have a successor. The SDK's own paginators would be neither paced nor logged.
pub(super) async fn all_pages<T, F>(mut page: impl FnMut(Option<String>) -> F) -> Result<Vec<T>, AwsError>
where
    F: Future<Output = Result<(Vec<T>, Option<String>), AwsError>>,
{
    let ((mut items, mut next), mut tokens) = (page(None).await?, Tokens::default());
    while let Some(token) = tokens.next(next)? {
        let more;
        (more, next) = retry_throttled(|| page(Some(token.clone()))).await?;
        items.extend(more);
    }
    Ok(items)
}

/// Pages overlap if resources come or go between them.
pub(super) fn listing(mut resources: Vec<Resource>) -> Fact {
    let mut seen = HashSet::with_capacity(resources.len());
    resources.retain(|it| seen.insert(it.key().id.clone()));
    Fact::Listing(resources)
}

#[tokio::test]
async fn a_token_that_comes_again_ends_the_listing_with_an_error() {
    let mut given = ["a", "b", "a", "b"].into_iter();
    let listed = all_pages(|_| std::future::ready(Ok((vec![()], given.next().map(str::to_owned))))).await;
    assert_eq!((listed.map_err(|it| it.kind), given.len()), (Err(AwsErrorKind::Garbled), 1));
}
