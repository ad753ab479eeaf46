//! One HTTP client for all of a sign-in's services and regions.
//!
//! Left alone, each SDK client makes its own, with its own certificates and connections. The SDK
//! does not export its default, so it is taken from the first call.

use std::sync::{Arc, OnceLock};

use aws_smithy_runtime_api::{
    box_error::BoxError,
    client::{
        http::{HttpClient, SharedHttpClient, http_client_fn},
        interceptors::{Intercept, context::BeforeSerializationInterceptorContextRef},
        runtime_components::RuntimeComponents,
    },
};
use aws_smithy_types::config_bag::ConfigBag;

#[derive(Clone, Debug, Default)]
pub(super) struct FirstClient(Arc<OnceLock<Option<SharedHttpClient>>>);

impl FirstClient {
    pub fn shared(&self) -> Option<SharedHttpClient> {
        let client = self.0.get()?.clone()?;
        // Wrapped, since the bare client sets up TLS again for each SDK client that it is given to.
        Some(http_client_fn(move |settings, components| client.http_connector(settings, components)))
    }
}

impl Intercept for FirstClient {
    fn name(&self) -> &'static str {
        "FirstClient"
    }

    fn read_before_serialization(
        &self,
        _: &BeforeSerializationInterceptorContextRef<'_>,
        components: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        self.0.get_or_init(|| components.http_client());
        Ok(())
    }
}
