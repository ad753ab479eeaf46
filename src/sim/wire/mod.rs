//! AWS's wire protocols: query with XML, JSON, and RPC v2 CBOR.

mod page;
mod refusal;
mod reply;
mod request;
mod xml;

pub use page::{Page, Paging};
pub use refusal::{Refusal, refuse_if};
pub use reply::{Reply, cbor_body, cbor_map, query_body};
pub use request::{Request, Service};
pub use xml::Xml;

/// The body of a successful reply, or why there is none.
pub type Answer = Result<Vec<u8>, Refusal>;
