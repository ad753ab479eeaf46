//! Each way of signing in, against loopback stand-ins, and what happens when it lapses.

use std::{fs, os::unix::fs::PermissionsExt};

use refit::sim::{Fault, Rule};

use super::sandbox;
use crate::support::{Issuer, MFA_CODE, SSO_TOKEN, Sandbox};

const PREVIEW: &str = "stop --name web-1 --check";
/// The AWS CLI names these after a hash of the session's name.
pub(super) const SSO_CACHE: &str = ".aws/sso/cache/e274eeff768c6396088ec6eb091f4bf4d47ab1e0.json";
pub(super) const LOGIN_CACHE: &str =
    ".aws/login/cache/6eeec053fe13079aaf7fd81065ec5ecbdb93674f20700e51842d0c769b240c8a.json";
pub(super) const PAST: &str = "2020-01-01T00:00:00Z";
pub(super) const FUTURE: &str = "2099-01-01T00:00:00Z";

const PROFILES: &str = "
[profile user]
aws_access_key_id = AKIAUSER
aws_secret_access_key = dummy
[profile role]
role_arn = arn:aws:iam::111122223333:role/plain
source_profile = user
[profile closed]
role_arn = arn:aws:iam::111122223333:role/closed
source_profile = user
[profile admin]
role_arn = arn:aws:iam::111122223333:role/admin
source_profile = user
mfa_serial = arn:aws:iam::111122223333:mfa/me
external_id = outside
[profile beyond]
role_arn = arn:aws:iam::111122223333:role/beyond
source_profile = admin
[profile chained]
role_arn = arn:aws:iam::111122223333:role/chained
source_profile = role
mfa_serial = arn:aws:iam::111122223333:mfa/me
[profile web]
role_arn = arn:aws:iam::111122223333:role/web
web_identity_token_file = token
[profile login]
login_session = arn:aws:iam::111122223333:user/me
[profile sso]
sso_session = work
sso_account_id = 111122223333
sso_role_name = Admin
[profile from-sso]
role_arn = arn:aws:iam::111122223333:role/plain
source_profile = sso
[sso-session work]
sso_region = eu-west-1
sso_start_url = http://127.0.0.1/start
";

pub(super) fn office() -> (Issuer, Sandbox) {
    let (issuer, sandbox) = Issuer::serve_for(sandbox());
    sandbox.write(".aws/config", PROFILES);
    (issuer, sandbox)
}

pub(super) fn sso_cache(token: &str, expiry: &str) -> String {
    format!(r#"{{"accessToken": "{token}", "expiresAt": "{expiry}", "region": "eu-west-1"}}"#)
}

pub(super) fn as_profile(name: &str) -> String {
    format!("{PREVIEW} --profile {name}")
}

#[test]
fn a_valid_sso_token_is_reused() {
    let (issuer, sandbox) = office();
    sandbox.write(SSO_CACHE, sso_cache(SSO_TOKEN, FUTURE));
    sandbox.run(&as_profile("sso")).exits(0).prints("(sso)");
    assert_eq!(issuer.calls(), ["GetRoleCredentials", "GetCallerIdentity by ASIASSO"]);
}

#[test]
fn an_expired_sso_token_is_refreshed_if_it_can_be() {
    let (issuer, sandbox) = office();
    let refresh = format!(
        r#", "refreshToken": "r", "clientId": "c", "clientSecret": "s", "registrationExpiresAt": "{FUTURE}"}}"#
    );
    sandbox.write(SSO_CACHE, sso_cache("old", PAST).replace('}', &refresh));
    sandbox.run(&as_profile("sso")).exits(0);
    assert_eq!(issuer.calls(), ["CreateToken", "GetRoleCredentials", "GetCallerIdentity by ASIASSO"]);
}

#[test]
fn an_expired_or_revoked_sso_token_gives_the_login_command_of_its_own_profile() {
    let (_, sandbox) = office();
    for (token, expiry, profile) in [(SSO_TOKEN, PAST, "sso"), ("revoked", FUTURE, "from-sso")] {
        sandbox.write(SSO_CACHE, sso_cache(token, expiry));
        let ran = sandbox.run(&as_profile(profile)).exits(1);
        ran.says("has expired").says("sign in with `aws sso login --profile sso`");
    }
    assert_eq!(sandbox.sim().calls(), []);
}

#[test]
fn the_session_of_aws_login_is_used_while_it_lasts() {
    let (issuer, sandbox) = office();
    sandbox.run(&as_profile("login")).exits(1).says("sign in with `aws login --profile login`");
    let keys = r#""accessKeyId": "ASIALOGIN", "secretAccessKey": "s", "sessionToken": "t", "accountId": "1""#;
    let rest = r#""refreshToken": "r", "clientId": "c", "dpopKey": "k""#;
    sandbox.write(LOGIN_CACHE, format!(r#"{{"accessToken": {{{keys}, "expiresAt": "{FUTURE}"}}, {rest}}}"#));
    sandbox.run(&as_profile("login")).exits(0);
    assert_eq!(issuer.calls(), ["GetCallerIdentity by ASIALOGIN"]);
}

#[test]
fn a_role_is_assumed_once_and_its_denial_is_named() {
    let (issuer, sandbox) = office();
    sandbox.run("resize --name web-1 --type m7i.large --allow downtime --yes --profile role").exits(0);
    assert_eq!(issuer.calls(), ["AssumeRole by AKIAUSER", "GetCallerIdentity by ASIAPLAIN"]);
    sandbox.run(&as_profile("closed")).exits(1).says("AccessDenied: ").says("may call sts:AssumeRole");
}

#[test]
fn a_web_identity_signs_in_from_a_profile_or_the_environment() {
    let (issuer, sandbox) = office();
    sandbox.write("token", "dummy-jwt");
    sandbox.run(&as_profile("web")).exits(0);
    let sandbox = sandbox.without("AWS_ACCESS_KEY_ID").with("AWS_WEB_IDENTITY_TOKEN_FILE", "token");
    sandbox.with("AWS_ROLE_ARN", "arn:aws:iam::111122223333:role/web").run(PREVIEW).exits(0);
    assert_eq!(issuer.calls(), ["AssumeRoleWithWebIdentity", "GetCallerIdentity by ASIAWEB"].repeat(2));
    assert_eq!(issuer.parameter("AssumeRoleWithWebIdentity", "WebIdentityToken").unwrap(), "dummy-jwt");
}

#[test]
fn with_no_terminal_an_mfa_profile_fails_at_once_with_a_way_round() {
    let (issuer, sandbox) = office();
    let ran = sandbox.run(&as_profile("admin")).exits(1).says("needs a code from the MFA device");
    ran.says("on a terminal").says("export-credentials --profile admin");
    assert_eq!(issuer.calls(), [""; 0]);
}

#[test]
fn a_terminal_is_asked_for_the_mfa_code_until_it_is_right() {
    let (issuer, sandbox) = office();
    let mut terminal = sandbox.terminal(&as_profile("beyond"), 120, 30);
    terminal.wait_for("MFA code for beyond").send("12\r").wait_for("six digits").send("000000\r");
    terminal.wait_for("AWS refused that code").send("123 456\r").exits(0);
    let signed_in =
        ["AssumeRole by ASIASESSION", "AssumeRole by ASIAADMIN", "GetCallerIdentity by ASIABEYOND"];
    assert_eq!(issuer.calls(), [&["GetSessionToken by AKIAUSER"; 2][..], &signed_in].concat());
    assert!(!fs::read_to_string(sandbox.data().join("refit.log")).unwrap().contains("ASIASESSION"));
}

#[test]
fn one_code_signs_in_every_profile_and_region_behind_its_device() {
    let (issuer, sandbox) = office();
    let mut terminal = sandbox.terminal("list --profile admin --profile beyond --region all", 160, 30);
    terminal.wait_for("MFA code").send("123456\r").wait_for("web-1").exits(0);
    let count = |action: &str| issuer.calls().iter().filter(|call| call.starts_with(action)).count();
    assert_eq!((count("GetSessionToken"), count("GetCallerIdentity")), (1, 2));
}

#[test]
fn temporary_credentials_send_the_mfa_code_with_the_role() {
    let (issuer, sandbox) = office();
    sandbox.terminal(&as_profile("chained"), 120, 30).wait_for("MFA code").send("123456\r").exits(0);
    assert_eq!(issuer.calls()[issuer.calls().len() - 2], "AssumeRole by ASIAPLAIN");
    assert_eq!(issuer.parameter("AssumeRole", "TokenCode").unwrap(), MFA_CODE);
}

#[test]
fn the_console_asks_for_the_mfa_code_once() {
    let (issuer, sandbox) = office();
    let mut console = sandbox.terminal("--profile admin", 120, 30);
    console.wait_for("MFA code for admin").send("000000\r").wait_for("AWS refused that code");
    console.send("123456\r").wait_for("web-1");
    assert_eq!(issuer.parameter("AssumeRole", "ExternalId").unwrap(), "outside");
    let count = |action: &str| issuer.calls().iter().filter(|call| call.starts_with(action)).count();
    sandbox.sim().edit(|fleet| fleet.instance_mut("spare").unwrap().instance_type = "c5.xlarge".into());
    console.send("I").wait_for("c5.xlarge");
    assert_eq!((count("GetSessionToken"), count("AssumeRole")), (2, 2));
}

#[test]
fn the_console_runs_the_login_command_and_keeps_what_is_staged() {
    let (_, sandbox) = office();
    sandbox.write(SSO_CACHE, sso_cache(SSO_TOKEN, FUTURE));
    let login = format!(
        "#!/bin/sh\necho \"$@\" > asked\necho '{}' > {SSO_CACHE}\necho Approve it; read done\n",
        sso_cache(SSO_TOKEN, FUTURE)
    );
    let aws = sandbox.write("bin/aws", login);
    fs::set_permissions(&aws, fs::Permissions::from_mode(0o755)).unwrap();
    let sandbox = sandbox.with("PATH", aws.parent().unwrap());
    let mut console = sandbox.terminal("--profile sso", 80, 24);
    console.wait_for("web-2").send("Gp").wait_for("1 staged");

    let home = sandbox.write(SSO_CACHE, sso_cache(SSO_TOKEN, PAST)).ancestors().nth(4).unwrap().to_owned();
    sandbox.sim().inject(Rule::any(Fault::Expired));
    console.send("R").wait_for("sso is signed out. Press I to run aws sso login --profile sso");
    console.wait_until("no other word of it", |screen| {
        screen.contains("out of date") && !screen.contains("offline") && !screen.contains("cannot list")
    });
    // Until the command runs, no call that is still under way may succeed and pass for a sign-in.
    console.send("I").wait_for("Approve it");
    sandbox.sim().clear_faults();
    sandbox.sim().edit(|fleet| fleet.instance_mut("spare").unwrap().instance_type = "c5.xlarge".into());
    console.send("\r").wait_for("c5.xlarge").wait_until("no banner", |screen| !screen.contains("signed out"));
    assert_eq!(fs::read_to_string(home.join("asked")).unwrap(), "sso login --profile sso\n");
    console.send("a").wait_for("y apply").send("y");
    sandbox.wait_for_write("ModifyInstanceAttribute");
}

#[test]
fn a_run_takes_up_renewed_keys_unless_they_reach_another_account() {
    for (key, status, state) in [("AKIARENEWED", 0, "stopped"), ("AKIASTRANGER", 1, "running")] {
        let (issuer, sandbox) = office();
        sandbox.sim().inject(Rule::on("StopInstances", Fault::Expired).times(1));
        let mut terminal = sandbox.terminal("stop --name web-1 --profile user", 200, 30);
        terminal.wait_for("[y/N]");
        sandbox.write(".aws/config", PROFILES.replace("AKIAUSER", key));
        // Keys under a second old are not loaded again, so one slow call comes before the refusal.
        let so_far = sandbox.sim().calls().len();
        sandbox.sim().edit(|fleet| fleet.timing.latency = 1000);
        terminal.send("y\r");
        sandbox.wait_for(|sim| sim.calls().len() > so_far);
        sandbox.sim().edit(|fleet| fleet.timing.latency = 0);
        terminal.exits(status);
        assert_eq!(sandbox.instance("web-1").state.name(), state);
        assert_eq!(issuer.calls()[1], format!("GetCallerIdentity by {key}"));
        assert_eq!(terminal.text().contains("reach account 999988887777"), status == 1);
    }
}

#[test]
fn a_denial_names_the_permission_that_a_call_depends_on() {
    let sandbox = sandbox();
    let message = "User: me is not authorized to perform: kms:CreateGrant on resource: key";
    sandbox.sim().inject(Rule::on("StartInstances", Fault::refuse(403, "UnauthorizedOperation", message)));
    sandbox.run("start --name spare --yes").exits(1).says("kms:CreateGrant is denied");
}

#[test]
fn one_profile_of_several_that_is_signed_out_takes_one_line() {
    let (_, sandbox) = office();
    let mut console = sandbox.terminal("--profile user --profile sso", 80, 24);
    console.wait_for("sso is signed out").wait_for("web-2").send("Gp").wait_for("1 staged");
    assert!(!console.text().contains("left out"), "{}", console.text());
}

#[test]
fn a_wrong_clock_is_not_taken_for_a_lapsed_login() {
    let (_, sandbox) = office();
    sandbox.write(".aws/config", PROFILES.replace("role/plain", "role/late"));
    sandbox.write(SSO_CACHE, sso_cache(SSO_TOKEN, FUTURE));
    for profile in ["role", "from-sso"] {
        let ran = sandbox.run(&as_profile(profile)).exits(1).says("clock is wrong");
        assert!(!ran.stderr.contains("login") && !ran.stderr.contains("sign-in has expired"), "{ran}");
    }
}
