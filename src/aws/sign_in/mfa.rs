//! Assumes roles that need an MFA code, which the SDK cannot do.
//!
//! A code works once, and a role lasts an hour. So where AWS allows it, the code is exchanged for a
//! twelve-hour session, from which every role that needs that device is assumed and renewed.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sdk_sts::types as sts;

use super::{
    credentials::{KeyCache, is_fresh},
    files::Section,
};
use crate::aws::{errors::SignInError, may_be_regional};
use crate::model::{AwsError, AwsErrorKind, MfaCode, Renewal};

pub(super) async fn assume(
    keys: &KeyCache,
    role: &Section,
    source: Credentials,
) -> Result<Credentials, SignInError> {
    let Some(serial) = role.get("mfa_serial") else {
        return Ok(assume_role(keys, role, source, None).await?);
    };
    let wanted = |message: String, wrong_code| SignInError {
        renewal: Some(Renewal::MfaCode(serial.to_owned())),
        wrong_code,
        ..SignInError::new(message)
    };
    let ask = || wanted(format!("profile {} needs a code from the MFA device {serial}", role.name), false);
    let failed = |error: AwsError, code: MfaCode| {
        // This region never checked the code, so keep it for the next region that is tried.
        if error.kind != AwsErrorKind::Denied && may_be_regional(&error.to_error("sign in")) {
            keys.keyring.give_code(serial, code);
        }
        match error.message.contains("MultiFactorAuthentication") {
            true => wanted(format!("AWS refused the MFA code: {}", error.message), true),
            false => error.into(),
        }
    };
    let mut sessions = keys.keyring.sessions.lock().await;
    if source.session_token().is_some() {
        if let Some(held) = sessions.of_roles.get(&role.name).filter(|held| is_fresh(held)) {
            return Ok(held.clone());
        }
        let code = keys.keyring.take_code(serial).ok_or_else(ask)?;
        let assumed = assume_role(keys, role, source, Some(code.clone())).await;
        let assumed = assumed.map_err(|error| failed(error, code))?;
        sessions.of_roles.insert(role.name.clone(), assumed.clone());
        return Ok(assumed);
    }
    let user = (serial.to_owned(), source.access_key_id().to_owned());
    if let Some((session, opened)) = sessions.of_users.get_mut(&user).filter(|(session, _)| is_fresh(session))
    {
        match assume_role(keys, role, session.clone(), None).await {
            // A role that this session has assumed before may be denying it for an old MFA code.
            Err(error) if error.kind == AwsErrorKind::Denied && opened.contains(&role.name) => {}
            Err(error) if error.is_expiry() => {}
            assumed => {
                opened.extend(assumed.is_ok().then(|| role.name.clone()));
                return Ok(assumed?);
            }
        }
    }
    let code = keys.keyring.take_code(serial).ok_or_else(ask)?;
    let request = keys.sts(source).get_session_token().serial_number(serial).token_code(code.digits());
    let reply = keys.caller.call("sts:GetSessionToken", request.send()).await;
    let session = issued("sts:GetSessionToken", reply.map_err(|error| failed(error, code))?.credentials)?;
    let assumed = assume_role(keys, role, session.clone(), None).await;
    let opened = assumed.is_ok().then(|| role.name.clone());
    sessions.of_users.insert(user, (session, opened.into_iter().collect()));
    Ok(assumed?)
}

async fn assume_role(
    keys: &KeyCache,
    role: &Section,
    source: Credentials,
    code: Option<MfaCode>,
) -> Result<Credentials, AwsError> {
    let setting = |key| role.get(key).map(str::to_owned);
    let name = setting("role_session_name")
        .unwrap_or_else(|| format!("refit-{}", jiff::Timestamp::now().as_second()));
    let mut request =
        keys.sts(source).assume_role().set_role_arn(setting("role_arn")).role_session_name(name);
    if let Some(code) = code {
        request = request
            .set_serial_number(setting("mfa_serial"))
            .token_code(code.digits())
            .set_duration_seconds(role.get("duration_seconds").and_then(|seconds| seconds.parse().ok()));
    }
    let reply =
        keys.caller.call("sts:AssumeRole", request.set_external_id(setting("external_id")).send()).await?;
    issued("sts:AssumeRole", reply.credentials)
}

fn issued(action: &'static str, found: Option<sts::Credentials>) -> Result<Credentials, AwsError> {
    let Some(sts::Credentials { access_key_id, secret_access_key, session_token, expiration, .. }) = found
    else {
        return Err(AwsError::new(AwsErrorKind::Refused, action, "STS gave no credentials"));
    };
    let expiry = SystemTime::try_from(expiration).ok();
    Ok(Credentials::new(access_key_id, secret_access_key, Some(session_token), expiry, "sts"))
}
