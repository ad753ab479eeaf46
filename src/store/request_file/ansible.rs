//! The keys of Ansible's modules that refit lacks. They get their own hint, instead of "did you mean".

use super::key_error::KeyError;

const ANSIBLE_ONLY: &str = "Ansible has this key, and refit does not";
const FROM_PROFILE: &str = "refit signs in as the AWS CLI does: use --profile, or the AWS_ variables";
const ALWAYS_CHECKED: &str = "refit always checks certificates; AWS_CA_BUNDLE adds authorities";
pub(super) const NOT_NEEDED: &str = "refit needs no such setting; remove it";

/// The table, its keys, and what to do in their place. Every module has those of the table `*`.
pub(super) type Lacking = &'static [(&'static str, &'static [&'static str], &'static str)];

const LACKING: Lacking = &[
    ("*", &["profile", "aws_profile"], "use --profile"),
    ("*", &["region", "aws_region"], "use --region; region at the top of the file refuses any other"),
    ("*", &["endpoint_url", "aws_endpoint_url"], "use --endpoint-url"),
    ("*", &["aws_ca_bundle", "validate_certs"], ALWAYS_CHECKED),
    ("*", &["access_key", "aws_access_key", "aws_access_key_id"], FROM_PROFILE),
    ("*", &["secret_key", "aws_secret_key", "aws_secret_access_key"], FROM_PROFILE),
    ("*", &["session_token", "aws_session_token", "security_token", "aws_security_token"], FROM_PROFILE),
    ("*", &["aws_config", "debug_botocore_endpoint_logs"], NOT_NEEDED),
    ("stack", &["template_body"], "put the template in a file, and name that in template"),
    ("stack", &["stack_policy_body"], "put the policy in a file, and name that in stack_policy"),
    ("stack", &["stack_policy_on_update_body"], "change stack_policy first, and change it back afterwards"),
    ("stack", &["disable_rollback"], "for a new stack, write on_create_failure = \"DO_NOTHING\""),
    ("stack", &["create_timeout"], "remove it; wait_timeout limits only how long refit follows the stack"),
    ("stack", &["events_limit", "backoff_retries", "backoff_delay", "backoff_max_delay"], NOT_NEEDED),
];

/// Rewords the error of an unknown key, if Ansible has that key there.
pub(super) fn explain(error: KeyError) -> KeyError {
    let path = error.key();
    let Some((table, key)) = path.rsplit_once('.').filter(|_| error.is_unknown_key()) else { return error };
    let is_here = |place: &str| place == table || (place == "*" && !table.contains('.'));
    let mut lacking = LACKING.iter().chain(super::instance::LACKING);
    match lacking.find(|(place, keys, _)| is_here(place) && keys.contains(&key)) {
        Some((.., hint)) => KeyError { message: ANSIBLE_ONLY.into(), ..error }.hint(*hint),
        None => error,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_key_that_refit_lacks_is_in_the_manual() {
        let (_, section) =
            include_str!("../../../docs/requests.md").split_once("## Coming from Ansible").unwrap();
        for key in super::LACKING
            .iter()
            .chain(crate::store::request_file::instance::LACKING)
            .flat_map(|(_, keys, _)| *keys)
        {
            assert!(
                section.contains(&format!("`{}`", key.trim_start_matches("aws_"))) || section.contains(key),
                "{key}"
            );
        }
    }
}
