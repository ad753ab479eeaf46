//! Calls through a proxy that inspects TLS.

use super::{credentials::*, sandbox};
use crate::support::{Inspector, Issuer, SSO_TOKEN, Sandbox};

/// Every service is behind TLS, and the authority is in `ca.pem`.
fn inspected(inspector: &Inspector) -> (Issuer, Sandbox) {
    let (issuer, mut sandbox) = office();
    sandbox.write("ca.pem", &inspector.authority);
    for service in ["", "_STS", "_SSO", "_SSO_OIDC", "_SIGNIN"] {
        let name = format!("AWS_ENDPOINT_URL{service}");
        let front = inspector.front(sandbox.variable(&name));
        sandbox = sandbox.with(&name, front);
    }
    (issuer, sandbox.with("NO_PROXY", "127.0.0.1"))
}

#[test]
fn a_bundle_is_trusted_for_every_call_and_every_way_of_signing_in() {
    let (issuer, sandbox) = inspected(&Inspector::new());
    let sandbox = sandbox.with("AWS_CA_BUNDLE", "ca.pem");
    let refresh = format!(
        r#", "refreshToken": "r", "clientId": "c", "clientSecret": "s", "registrationExpiresAt": "{FUTURE}"}}"#
    );
    sandbox.write(SSO_CACHE, sso_cache("old", PAST).replace('}', &refresh));
    sandbox.run("stop --name web-1 --yes --profile from-sso").exits(0);
    assert_eq!(sandbox.writes(), ["StopInstances"]);
    let calls =
        ["CreateToken", "GetRoleCredentials", "AssumeRole by ASIASSO", "GetCallerIdentity by ASIAPLAIN"];
    assert_eq!(issuer.calls(), calls);

    sandbox.write("token", "dummy-jwt");
    let sandbox = sandbox.without("AWS_ACCESS_KEY_ID").with("AWS_WEB_IDENTITY_TOKEN_FILE", "token");
    sandbox.with("AWS_ROLE_ARN", "arn:aws:iam::111122223333:role/web").run("list").exits(0);
    assert_eq!(issuer.calls()[calls.len()], "AssumeRoleWithWebIdentity");
}

#[test]
fn the_refresh_of_aws_login_trusts_the_bundle() {
    let (issuer, sandbox) = inspected(&Inspector::new());
    let keys = serde_json::json!({
        "accessKeyId": "ASIALOGIN", "secretAccessKey": "s", "sessionToken": "t", "accountId": "1", "expiresAt": PAST,
    });
    // Every byte of this key is 1.
    let key = "-----BEGIN EC PRIVATE KEY-----\nMDECAQEEIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBoAoGCCqGSM49\nAwEH\n-----END EC PRIVATE KEY-----\n";
    let cache =
        serde_json::json!({ "accessToken": keys, "refreshToken": "r", "clientId": "c", "dpopKey": key });
    sandbox.write(LOGIN_CACHE, cache.to_string());
    sandbox.run(&as_profile("login")).exits(1).says("AWS_CA_BUNDLE");
    assert_eq!(issuer.calls(), [""; 0]);
    sandbox.with("AWS_CA_BUNDLE", "ca.pem").run(&as_profile("login"));
    assert_eq!(issuer.calls(), ["/v1/token"]);
}

#[test]
fn the_variable_beats_the_profile_and_an_unknown_authority_stays_refused() {
    let (issuer, sandbox) = inspected(&Inspector::new());
    sandbox.write(SSO_CACHE, sso_cache(SSO_TOKEN, FUTURE));
    for flags in ["", "--profile sso", "--profile role"] {
        sandbox.run(&format!("list {flags}")).exits(1).says("UnknownIssuer").says("AWS_CA_BUNDLE");
    }
    assert_eq!(issuer.calls(), [""; 0]);

    sandbox.write(".aws/config", "[default]\nca_bundle = ~/ca.pem");
    sandbox.run("list").exits(0).prints("web-1");
    sandbox.write("other.pem", Inspector::new().authority);
    sandbox.with("AWS_CA_BUNDLE", "other.pem").run("list").exits(1).says("UnknownIssuer");
}

#[test]
fn a_bundle_leaves_the_proxy_in_use() {
    let (inspector, sandbox) = (Inspector::new(), sandbox());
    sandbox.write(
        "ca.pem",
        format!("Another authority:\n{}{}", Inspector::new().authority, inspector.authority),
    );
    let (proxy, endpoint) = (inspector.front(sandbox.endpoint()), inspector.front(sandbox.endpoint()));
    let sandbox = sandbox.with("HTTPS_PROXY", proxy.replace("https", "http")).with("AWS_CA_BUNDLE", "ca.pem");
    sandbox.with("AWS_ENDPOINT_URL", &endpoint).run("list").exits(0).prints("web-1");
    assert_eq!(format!("https://{}", inspector.tunnels()[0]), endpoint);
}

#[test]
fn a_certificate_that_is_not_valid_yet_points_to_the_clock() {
    let (_, sandbox) =
        inspected(&Inspector::with(|shown| shown.not_before = rcgen::date_time_ymd(2999, 1, 1)));
    sandbox.with("AWS_CA_BUNDLE", "ca.pem").run("list").exits(1).says("check this machine's clock");
}

#[test]
fn a_server_that_shows_an_authoritys_certificate_is_told_apart() {
    let as_authority = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let (_, sandbox) = inspected(&Inspector::with(|shown| shown.is_ca = as_authority));
    sandbox.with("AWS_CA_BUNDLE", "ca.pem").run("list").exits(1).says("an authority's own certificate");
}

#[test]
fn a_bundle_that_cannot_be_used_is_bad_input() {
    let sandbox = sandbox().with("AWS_CA_BUNDLE", "ca.pem");
    sandbox.run("list").exits(2).says("ca.pem").says("AWS_CA_BUNDLE names it");
    let pem = |body| format!("-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n");
    for (text, cause) in [
        ("hello".to_owned(), "no PEM certificate"),
        (pem("!"), "number 1 is damaged"),
        (Inspector::new().authority + &pem("MIEDAgEB"), "number 2 is damaged"),
    ] {
        sandbox.write("ca.pem", text);
        sandbox.run("list").exits(2).says(cause);
    }
    assert_eq!(sandbox.sim().calls(), []);
}
