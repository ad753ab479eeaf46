//! S3, as far as whole objects and conditional writes. Its reads are never old.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use jiff::Timestamp;

use super::{
    Sim,
    wire::{Answer, Refusal, Request, Xml},
};

const KEYS_A_PAGE: usize = 1000;

pub(super) type Buckets = BTreeMap<String, Bucket>;

#[derive(Clone, Debug, Default)]
pub struct Bucket {
    pub region: String,
    pub objects: BTreeMap<String, Object>,
    /// As some other servers that speak S3 do.
    pub ignores_conditions: bool,
    /// With no `s3:ListBucket`, a missing object is a denial too.
    pub hides_listing: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Object {
    pub body: Vec<u8>,
    pub modified: Timestamp,
}

impl Object {
    /// It depends on the content alone, so writing the same bytes again leaves it as it was.
    fn etag(&self) -> String {
        let mut hasher = DefaultHasher::new();
        self.body.hash(&mut hasher);
        format!("\"{:032x}\"", hasher.finish())
    }
}

impl Sim {
    /// Reads or changes a bucket from outside. A new one is made in the account's own region.
    pub fn bucket<T>(&self, name: &str, work: impl FnOnce(&mut Bucket) -> T) -> T {
        let mut cloud = self.cloud();
        let new = Bucket { region: cloud.fleet.region.clone(), ..Bucket::default() };
        work(cloud.s3.entry(name.to_owned()).or_insert(new))
    }
}

pub(super) fn answer(request: &Request, buckets: &mut Buckets) -> Answer {
    let refuse = |status, code: &str, message: &str| Refusal::with_status(status, code, message);
    let missing = refuse(404, "NoSuchBucket", "The specified bucket does not exist");
    let bucket = buckets.get_mut(request.require("Bucket")?).ok_or(missing)?;
    if request.region.as_ref() != Some(&bucket.region) {
        request.reply_with("x-amz-bucket-region", bucket.region.clone());
        let message =
            "The bucket you are attempting to access must be addressed using the specified endpoint.";
        return Err(refuse(301, "PermanentRedirect", message));
    }
    let (denied, key) =
        (refuse(403, "AccessDenied", "Access Denied"), request.get("Key").unwrap_or_default());
    let no_key = refuse(404, "NoSuchKey", "The specified key does not exist.");
    let found = bucket.objects.get(key);
    match request.action.as_str() {
        "ListObjectsV2" if bucket.hides_listing => Err(denied),
        "ListObjectsV2" => Ok(list(request, bucket)),
        "GetObject" => {
            let object = found.ok_or(if bucket.hides_listing { denied } else { no_key })?;
            request.reply_with("etag", object.etag());
            Ok(object.body.clone())
        }
        "PutObject" => {
            let failed = refuse(
                412,
                "PreconditionFailed",
                "At least one of the pre-conditions you specified did not hold",
            );
            match (found, request.get("If-Match"), request.get("If-None-Match")) {
                _ if bucket.ignores_conditions => {}
                (None, Some(_), _) => return Err(no_key),
                (Some(object), Some(etag), _) if object.etag() != etag => return Err(failed),
                (Some(_), _, Some(_)) => return Err(failed),
                _ => {}
            }
            let object = Object { body: request.body.clone(), modified: request.time };
            request.reply_with("etag", object.etag());
            bucket.objects.insert(key.to_owned(), object);
            Ok(Vec::new())
        }
        _ => {
            Err(refuse(405, "MethodNotAllowed", "The specified method is not allowed against this resource."))
        }
    }
}

fn list(request: &Request, bucket: &Bucket) -> Vec<u8> {
    let [prefix, after] = ["prefix", "continuation-token"].map(|name| request.get(name).unwrap_or_default());
    let mut found = bucket.objects.iter().filter(|(key, _)| key.starts_with(prefix) && key.as_str() > after);
    let page: Vec<_> = found.by_ref().take(KEYS_A_PAGE).collect();
    let token = found.next().and(page.last()).map(|(key, _)| key);
    let mut xml = Xml::default();
    xml.element("ListBucketResult", |xml| {
        xml.text("IsTruncated", token.is_some());
        xml.optional("NextContinuationToken", token);
        for (key, object) in &page {
            xml.element("Contents", |xml| {
                xml.text("Key", key);
                xml.time("LastModified", object.modified);
                xml.text("ETag", object.etag());
                xml.text("Size", object.body.len());
            });
        }
    });
    xml.into_bytes()
}
