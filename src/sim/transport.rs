//! The two transports: the SDK's HTTP client in this process, and a server on loopback.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
};

use aws_config::BehaviorVersion;
use aws_credential_types::Credentials;
use aws_smithy_async::rt::sleep::TokioSleep;
use aws_smithy_runtime_api::client::{
    http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn},
    orchestrator::{HttpRequest, HttpResponse},
    result::ConnectorError,
};
use aws_smithy_types::body::SdkBody;
use aws_types::{
    SdkConfig,
    region::Region,
    sdk_config::{RetryConfig, SharedCredentialsProvider, StalledStreamProtectionConfig},
};
use http_body_util::{BodyExt, Full};
use hyper::{
    Request, Response,
    body::{Bytes, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};

use super::Sim;

impl Sim {
    /// Built by hand, because the SDK's loader would read the user's profiles.
    pub fn sdk_config(&self) -> SdkConfig {
        let credentials = Credentials::new("SIMULATED", "simulated", None, None, "simulator");
        let connector = SharedHttpConnector::new(self.clone());
        SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new(self.cloud().fleet.region.clone()))
            .credentials_provider(SharedCredentialsProvider::new(credentials))
            .http_client(http_client_fn(move |_, _| connector.clone()))
            .sleep_impl(TokioSleep::new())
            .time_source(self.clock)
            .retry_config(RetryConfig::standard())
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
            .build()
    }

    /// Serves HTTP/1.1 on a free loopback port for as long as the runtime lives.
    pub async fn serve(&self) -> io::Result<SocketAddr> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let sim = self.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(sim.clone().serve_connection(stream));
            }
        });
        Ok(address)
    }

    /// Makes the server pass on to `other` whatever is signed with this key.
    pub fn add_account(&self, access_key: &str, other: Sim) {
        self.cloud().other_accounts.push((access_key.to_owned(), other));
    }

    fn account_of(&self, authorization: &str) -> Sim {
        let cloud = self.cloud();
        let signer = cloud
            .other_accounts
            .iter()
            .find(|(key, _)| authorization.contains(&format!("Credential={key}/")));
        signer.map_or(self, |(_, sim)| sim).clone()
    }

    /// A failed exchange makes hyper close the connection without a reply.
    async fn serve_connection(self, stream: TcpStream) -> hyper::Result<()> {
        let service = service_fn(|request| self.serve_request(request));
        http1::Builder::new().serve_connection(TokioIo::new(stream), service).await
    }

    async fn serve_request(&self, request: Request<Incoming>) -> io::Result<Response<Full<Bytes>>> {
        let (head, body) = request.into_parts();
        let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
        let header = |name: &str| Some(head.headers.get(name)?.to_str().ok()?.to_owned());
        let account = self.account_of(&header("authorization").unwrap_or_default());
        let reply = account.exchange(&head.uri.to_string(), header, &body).await?;
        reply.into_http().map_err(io::Error::other)
    }
}

impl HttpConnector for Sim {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let sim = self.clone();
        HttpConnectorFuture::new(async move {
            let header = |name: &str| request.headers().get(name).map(str::to_owned);
            let body = request.body().bytes().unwrap_or_default();
            let response = sim
                .exchange(request.uri(), header, body)
                .await
                .map_err(|error| ConnectorError::io(error.into()))?
                .into_http::<SdkBody>()
                .map_err(|error| ConnectorError::other(error.into(), None))?;
            HttpResponse::try_from(response).map_err(|error| ConnectorError::other(error.into(), None))
        })
    }
}
