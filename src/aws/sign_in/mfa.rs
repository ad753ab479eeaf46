//! Assumes roles that need an MFA code, which the SDK cannot do.
//!
//! A code works once, and a role lasts an hour. So where AWS allows it the code buys a session of
//! twelve hours, from which every role behind that device is assumed, and assumed again.

use std::time::SystemTime;

use aws_credential_types::Credentials;

use super::{
    credentials::{Keys, lasts},
    files::Section,
};
use crate::aws::{errors::SignInError, may_be_regional};
use crate::model::{AwsError, AwsErrorKind, MfaCode, Renewal};

pub(super) async fn assume(
    keys: &Keys,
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
    let ask = || wanted(format!("profile {} needs a code from the MFA device {serial}", role.name()), false);
    let refused = |error: AwsError| match error.message.contains("MultiFactorAuthentication") {
        true => wanted(format!("AWS refused the MFA code: {}", error.message), true),
        false => error.into(),
    };
    let unspent = |error: AwsError, code: MfaCode| {
        // This region never judged the code, so the next one that is tried can have it.
        if error.kind != AwsErrorKind::Denied && may_be_regional(&error.to_error("sign in")) {
            keys.keyring.give_code(serial, code);
        }
        refused(error)
    };
    let mut sessions = keys.keyring.sessions.lock().await;
    if source.session_token().is_some() {
        if let Some(held) = sessions.of_roles.get(role.name()).filter(|held| lasts(held)) {
            return Ok(held.clone());
        }
        let code = keys.keyring.take_code(serial).ok_or_else(ask)?;
        let assumed = assume_role(keys, role, source, Some(code.clone()))
            .await
            .map_err(|error| unspent(error, code))?;
        sessions.of_roles.insert(role.name().to_owned(), assumed.clone());
        return Ok(assumed);
    }
    let user = (serial.to_owned(), source.access_key_id().to_owned());
    if let Some((session, opened)) = sessions.of_users.get_mut(&user).filter(|(session, _)| lasts(session)) {
        match assume_role(keys, role, session.clone(), None).await {
            // A role that this session has opened before can be asking for a more recent code.
            Err(error)
                if error.is_expiry()
                    || (error.kind == AwsErrorKind::Denied && opened.contains(role.name())) => {}
            assumed => {
                opened.extend(assumed.is_ok().then(|| role.name().to_owned()));
                return Ok(assumed?);
            }
        }
    }
    let code = keys.keyring.take_code(serial).ok_or_else(ask)?;
    let request = keys.sts(source).get_session_token().serial_number(serial).token_code(code.digits());
    let reply = keys
        .caller
        .call("sts:GetSessionToken", request.send())
        .await
        .map_err(|error| unspent(error, code))?;
    let session = issued("sts:GetSessionToken", reply.credentials)?;
    let assumed = assume_role(keys, role, session.clone(), None).await;
    let opened = assumed.is_ok().then(|| role.name().to_owned());
    sessions.of_users.insert(user, (session, opened.into_iter().collect()));
    Ok(assumed?)
}

async fn assume_role(
    keys: &Keys,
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

fn issued(
    action: &'static str,
    found: Option<aws_sdk_sts::types::Credentials>,
) -> Result<Credentials, AwsError> {
    let found =
        found.ok_or_else(|| AwsError::new(AwsErrorKind::Refused, action, "STS gave no credentials"))?;
    let expiry = SystemTime::try_from(found.expiration).ok();
    Ok(Credentials::new(
        found.access_key_id,
        found.secret_access_key,
        Some(found.session_token),
        expiry,
        "sts",
    ))
}
