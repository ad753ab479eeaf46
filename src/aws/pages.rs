//! A listing that is shown as it arrives.

use super::{Reader, services::ec2};
use crate::kinds::{Kind, Resource};
use crate::model::AwsError;

impl Reader {
    pub fn pages(&self, kind: Kind) -> Pages<'_> {
        Pages { reader: self, kind, token: None, read: 0, finished: false }
    }
}

/// A short first page puts rows on the screen sooner. A page is held both as XML and as the SDK's
/// types while it is read, so full ones come only once the rate limit's burst is running out.
fn page_size(pages_read: usize) -> i32 {
    match pages_read {
        0 => ec2::instances::FIRST_PAGE,
        1..30 => ec2::instances::FULL_PAGE / 2,
        _ => ec2::instances::FULL_PAGE,
    }
}

/// Every resource of one kind, a page at a time.
pub struct Pages<'a> {
    reader: &'a Reader,
    kind: Kind,
    token: Option<String>,
    read: usize,
    finished: bool,
}

impl Pages<'_> {
    pub async fn next(&mut self) -> Result<Option<Vec<Resource>>, AwsError> {
        if self.finished {
            return Ok(None);
        }
        let token = self.token.take();
        let size = page_size(self.read);
        self.read += 1;
        let (resources, next) = self.reader.0.page(self.kind, size, token).await?;
        self.token = super::present(next);
        self.finished = self.token.is_none();
        Ok(Some(resources))
    }
}
