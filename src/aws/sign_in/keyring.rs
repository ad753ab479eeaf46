//! What the sign-ins of one process share: MFA codes and sessions, and which profiles have lapsed.
//! None of it is ever written down.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, PoisonError},
};

use aws_credential_types::Credentials;
use tokio::sync::watch;

use crate::model::{MfaCode, Renewal, SignedOut};

#[derive(Clone, Default)]
pub struct Keyring {
    /// By the device's serial, until they are used.
    codes: Arc<Mutex<HashMap<String, MfaCode>>>,
    signed_out_profiles: watch::Sender<Vec<SignedOut>>,
    /// Held while STS is asked, since a code works only once.
    pub(super) sessions: Arc<tokio::sync::Mutex<Sessions>>,
}

impl Keyring {
    /// The profiles that wait for the operator, now and whenever that changes.
    pub fn signed_out_profiles(&self) -> watch::Receiver<Vec<SignedOut>> {
        self.signed_out_profiles.subscribe()
    }

    /// Before signing in afresh. A profile that still needs something will say so again.
    pub fn forget_signed_out(&self) {
        self.signed_out_profiles.send_replace(Vec::new());
    }

    /// For the next sign-in to any profile that uses this device.
    pub fn give_code(&self, serial: &str, code: MfaCode) {
        self.codes.lock().unwrap_or_else(PoisonError::into_inner).insert(serial.to_owned(), code);
        let answered = Renewal::MfaCode(serial.to_owned());
        self.signed_out_profiles.send_modify(|signed_out_profiles| {
            signed_out_profiles.retain(|signed_out| signed_out.renewal != answered)
        });
    }

    pub(super) fn take_code(&self, serial: &str) -> Option<MfaCode> {
        self.codes.lock().unwrap_or_else(PoisonError::into_inner).remove(serial)
    }

    pub(super) fn note_signed_out(&self, signed_out: SignedOut) {
        self.signed_out_profiles.send_if_modified(|signed_out_profiles| {
            let is_known = signed_out_profiles
                .iter()
                .any(|it| (&it.profile, &it.renewal) == (&signed_out.profile, &signed_out.renewal));
            if !is_known {
                signed_out_profiles.retain(|it| it.profile != signed_out.profile);
                signed_out_profiles.push(signed_out);
            }
            !is_known
        });
    }

    pub(super) fn note_success(&self, profile: &str) {
        self.signed_out_profiles.send_if_modified(|signed_out_profiles| {
            signed_out_profiles.extract_if(.., |it| it.profile == profile).count() > 0
        });
    }
}

#[derive(Default)]
pub(super) struct Sessions {
    /// By device and the user's key, each with the roles that it has opened.
    pub of_users: HashMap<(String, String), (Credentials, HashSet<String>)>,
    /// By profile. Temporary credentials cannot buy a session, so there the code buys the role.
    pub of_roles: HashMap<String, Credentials>,
}

impl Sessions {
    /// AWS says that this role's credentials have expired, whatever their date.
    pub fn forget(&mut self, expired: &Credentials) {
        self.of_roles.retain(|_, held| held.access_key_id() != expired.access_key_id());
    }
}
