//! Follows a profile through its `source_profile`s, to learn how it signs in.

use aws_credential_types::Credentials;

use super::files::{Section, Sections};
use crate::model::Renewal;

pub(super) struct Chain<'a> {
    /// The profiles whose roles are assumed, the chosen one first.
    pub roles: Vec<&'a Section>,
    /// Where the first credentials come from. `None` for a source that is missing, or a loop.
    pub base: Option<&'a Section>,
}

impl<'a> Chain<'a> {
    /// By the rules of the AWS CLI: a source's own keys beat its role, and a profile may be its own source.
    pub fn of(profiles: &'a Sections, name: &str) -> Self {
        let mut roles: Vec<&Section> = Vec::new();
        let mut next = profiles.get(name);
        while let Some(profile) = next {
            let is_role =
                profile.get("role_arn").is_some() && profile.get("web_identity_token_file").is_none();
            if !is_role || (!roles.is_empty() && stored_keys(profile).is_some()) {
                break;
            }
            if roles.iter().any(|role| role.name == profile.name) {
                return Self { roles, base: None };
            }
            roles.push(profile);
            match profile.get("source_profile") {
                Some(source) if source != profile.name => next = profiles.get(source),
                _ => break,
            }
        }
        Self { roles, base: next }
    }

    /// The roles that refit must assume itself, since the SDK cannot send a code.
    pub fn through_mfa(&self) -> &[&'a Section] {
        let innermost = self.roles.iter().rposition(|role| role.get("mfa_serial").is_some());
        &self.roles[..innermost.map_or(0, |position| position + 1)]
    }

    fn has(&self, key: &str) -> bool {
        self.base.is_some_and(|base| base.get(key).is_some())
    }

    fn is_sso(&self) -> bool {
        self.has("sso_session") || self.has("sso_start_url")
    }

    pub fn runs_a_process(&self) -> bool {
        self.has("credential_process")
    }

    /// The profile whose stored keys are the first credentials, if they are.
    pub fn key_holder(&self) -> Option<&'a str> {
        Some(&self.base.filter(|base| self.login().is_none() && stored_keys(base).is_some())?.name)
    }

    /// The command that renews the first credentials, if there is one.
    pub fn login(&self) -> Option<Renewal> {
        let command = match () {
            () if self.is_sso() => ["sso", "login"].as_slice(),
            () if self.has("login_session") => &["login"],
            () => return None,
        };
        let words = command.iter().copied().chain(["--profile", self.base?.name.as_str()]);
        Some(Renewal::Login(words.map(str::to_owned).collect()))
    }

    /// Such as "SSO, then a role with MFA". `None` if the profile has no credentials.
    pub fn describe(&self) -> Option<String> {
        let base = match () {
            () if self.has("credential_source") => self.base?.get("credential_source")?,
            () if self.has("web_identity_token_file") => "a web identity token",
            () if self.is_sso() => "SSO",
            () if self.has("login_session") => "aws login",
            () if self.runs_a_process() => "credential_process",
            () if self.has("aws_access_key_id") => "stored keys",
            () => return None,
        };
        let role = |role: &&Section| {
            let name = role.get("role_arn").and_then(|arn| arn.rsplit('/').next()).unwrap_or_default();
            format!(", then role {name}{}", if role.get("mfa_serial").is_some() { " with MFA" } else { "" })
        };
        Some(base.to_owned() + &self.roles.iter().rev().map(role).collect::<String>())
    }
}

pub(super) fn stored_keys(profile: &Section) -> Option<Credentials> {
    let (id, secret) = (profile.get("aws_access_key_id")?, profile.get("aws_secret_access_key")?);
    Some(Credentials::new(id, secret, profile.get("aws_session_token").map(str::to_owned), None, "profile"))
}
