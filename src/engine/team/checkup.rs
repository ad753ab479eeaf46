//! Checks that the bucket can be read, and that it refuses the writes that a lock depends on it to refuse.

use super::{BRIEFLY, TeamJournal, Wanted, new_token, retry};
use crate::model::{AwsError, Error};

const PROBE: &str = "doctor.json";

impl TeamJournal {
    /// Whether writes were checked too. In read-only mode they are not.
    pub async fn check(&self) -> Result<bool, Error> {
        self.sync(Wanted::Newest(1)).await?;
        if !self.setup.read_only {
            retry(BRIEFLY, || self.check_conditions())
                .await
                .map_err(|cause| self.error("keep locks in", &cause))?;
        }
        Ok(!self.setup.read_only)
    }

    async fn check_conditions(&self) -> Result<(), AwsError> {
        let (bucket, key) = (self.bucket().await?, &self.key(PROBE));
        let put = |etag: Option<String>| async move {
            bucket.put(key, format!(r#"{{"probe":"{}"}}"#, new_token()).as_bytes(), etag.as_deref()).await
        };
        let unfit = |what: &str| AwsError {
            hint: Some("use a bucket in S3 itself, or a server that has conditional writes".into()),
            ..AwsError::local(format!("the server {what}, so two machines could take one lock"))
        };
        let earlier = bucket.get(key, 1024).await?.map(|it| it.etag);
        let first = put(earlier).await?;
        let second = put(first.clone()).await?;
        if first.is_none() || second.is_none() {
            let message = "the server refused a write whose condition held";
            return Err(AwsError {
                hint: Some("if somebody else is running doctor, try again".into()),
                ..AwsError::local(message)
            });
        }
        if put(first).await?.is_some() {
            return Err(unfit("ignores If-Match"));
        }
        put(None).await?.map_or(Ok(()), |_| Err(unfit("ignores If-None-Match")))
    }
}
