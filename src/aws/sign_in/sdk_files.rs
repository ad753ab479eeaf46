//! Hands the AWS files to the SDK, rewritten so that its stricter parser finds the same settings.

use aws_config::{
    Region, credential_process::CredentialProcessProvider, profile::ProfileFileCredentialsProvider,
    provider_config::ProviderConfig, sso::SsoCredentialsProvider,
};
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};

use super::{
    chain::Chain,
    files::{AwsFiles, Section, comment_marks},
};

/// The `credential_source` of a profile for which [`AwsFiles::own_provider`] has one.
const OWN_PROVIDER: &str = "refit";

/// The SDK drops a section with any other character in its name.
fn is_plain(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-/.@:+".contains(letter)
}

fn is_identifier(name: &str) -> bool {
    !name.is_empty() && name.chars().all(is_plain)
}

/// What the SDK knows a section as.
pub(super) fn sdk_name(name: &str) -> String {
    let encode =
        |byte: u8| if is_plain(byte.into()) { char::from(byte).to_string() } else { format!("%{byte:02X}") };
    name.bytes().map(encode).collect()
}

impl AwsFiles {
    pub fn credentials_provider(
        &self,
        profile: &str,
        context: &ProviderConfig,
    ) -> ProfileFileCredentialsProvider {
        let mut builder = ProfileFileCredentialsProvider::builder().configure(context);
        let mut replaced = None;
        if let Some(base) = Chain::of(&self.profiles, profile).base
            && let Some(provider) = self.own_provider(base, context)
        {
            (builder, replaced) = (builder.with_custom_provider(OWN_PROVIDER, provider), Some(&*base.name));
        }
        builder.profile_files(self.for_sdk(replaced)).profile_name(sdk_name(profile)).build()
    }

    /// For the two settings that no rewriting can carry: an SSO session's token is cached under its
    /// exact name, and a command must keep what looks like a comment.
    fn own_provider(&self, profile: &Section, context: &ProviderConfig) -> Option<SharedCredentialsProvider> {
        let Some(name) = profile.get("sso_session") else {
            let command = profile.get("credential_process")?;
            let would_be_cut = command.contains('\n') || comment_marks(command).next().is_some();
            return would_be_cut.then(|| {
                SharedCredentialsProvider::new(CredentialProcessProvider::new(command.replace('\n', " ")))
            });
        };
        let session = self.sso_sessions.get(name).filter(|_| !is_identifier(name))?;
        let provider = SsoCredentialsProvider::builder()
            .configure(context)
            .session_name(name)
            .start_url(session.get("sso_start_url")?)
            .region(Region::new(session.get("sso_region")?.to_owned()))
            .account_id(profile.get("sso_account_id")?)
            .role_name(profile.get("sso_role_name")?);
        Some(SharedCredentialsProvider::new(provider.build()))
    }

    /// The profile that is `replaced` gets its credentials from [`OWN_PROVIDER`].
    pub fn for_sdk(&self, replaced: Option<&str>) -> EnvConfigFiles {
        let mut text = String::new();
        for (kind, sections) in
            [("profile", &self.profiles), ("sso-session", &self.sso_sessions), ("services", &self.services)]
        {
            for (name, section) in sections {
                text += &format!("[{kind} {}]\n", sdk_name(name));
                let is_replaced = kind == "profile" && replaced == Some(name);
                let session = section.get("sso_session").and_then(|name| self.sso_sessions.get(name));
                for (key, value) in &section.values {
                    // The AWS CLI lets a profile repeat what its session says. The SDK does not.
                    let repeats = ["sso_start_url", "sso_region"].contains(&key.as_str())
                        && session.is_some_and(|session| session.get(key) == Some(value));
                    if is_identifier(key) && !repeats && !(is_replaced && key == "source_profile") {
                        text += &format!("{key} = {}\n", sdk_value(key, value));
                    }
                }
                if is_replaced {
                    text += &format!("credential_source = {OWN_PROVIDER}\n");
                }
            }
        }
        EnvConfigFiles::builder().with_contents(EnvConfigFileKind::Config, text).build()
    }
}

fn sdk_value(key: &str, value: &str) -> String {
    if ["source_profile", "sso_session", "services"].contains(&key) {
        return sdk_name(value);
    }
    let mut lines = value.lines();
    let first = lines.next().unwrap_or_default();
    // Beneath an empty value, the SDK refuses the whole file for a line that is not a setting.
    let is_nested = first.is_empty() || first.starts_with(['#', ';']);
    let is_setting = |line: &str| line.split_once('=').is_some_and(|(key, _)| is_identifier(key.trim()));
    lines
        .filter(|line| !is_nested || is_setting(line))
        .fold(first.to_owned(), |text, line| text + "\n  " + line)
}
