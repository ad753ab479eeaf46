//! One HTTP client for all of a sign-in's services and regions, and for the calls that get its credentials.
//!
//! Left alone, each SDK client makes its own, with its own connections, and ignores `AWS_CA_BUNDLE`.

use std::fs;

use aws_smithy_http_client::{
    Builder, Connector,
    proxy::ProxyConfig,
    tls::{Provider, TlsContext, TrustStore, rustls_provider::CryptoMode},
};
use aws_smithy_runtime_api::{
    box_error::BoxError,
    client::http::{HttpClient, SharedHttpClient, http_client_fn},
};
use rustls::{
    RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};

use super::files::expand_home;
use crate::model::{Error, ErrorCode};

/// `ca_bundle` is a file of authorities to trust beside the system's, and the setting that names it.
pub(super) fn client(ca_bundle: Option<(String, String)>) -> Result<SharedHttpClient, Error> {
    let error = Error::bad_input(ErrorCode::Profile, "cannot use the CA bundle");
    let mut trusted = TrustStore::default();
    if let Some((path, setting)) = ca_bundle {
        trusted.add_pem_certificate(read_bundle(&path).map_err(|cause| {
            let hint = format!("{setting} names it, and must name a file of PEM certificates");
            error.clone().cause(format!("{path}: {cause}")).hint(hint)
        })?);
    }
    let tls = TlsContext::builder().with_trust_store(trusted).build().map_err(|cause| error.cause(cause))?;
    // `build_https` would ignore the proxy variables.
    let client = Builder::new().build_with_connector_fn(move |settings, components| {
        let mut connector = Connector::builder()
            .tls_provider(Provider::Rustls(CryptoMode::AwsLc))
            .tls_context(tls.clone())
            .proxy_config(ProxyConfig::from_env());
        connector.set_connector_settings(settings.cloned());
        connector.set_sleep_impl(components.and_then(|it| it.sleep_impl()));
        connector.build()
    });
    // Wrapped, since the bare client sets up TLS again for each SDK client that it is given to.
    Ok(http_client_fn(move |settings, components| client.http_connector(settings, components)))
}

/// Checked here, since the SDK panics on a certificate that it cannot parse.
fn read_bundle(path: &str) -> Result<Vec<u8>, BoxError> {
    let pem = fs::read(expand_home(path.into()))?;
    let mut roots = RootCertStore::empty();
    for (number, certificate) in (1..).zip(CertificateDer::pem_slice_iter(&pem)) {
        if !certificate.is_ok_and(|certificate| roots.add(certificate).is_ok()) {
            return Err(format!("its certificate number {number} is damaged").into());
        }
    }
    if roots.is_empty() { Err("it holds no PEM certificate".into()) } else { Ok(pem) }
}
