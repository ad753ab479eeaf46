//! What the sign-ins of one process share: MFA codes and sessions, and which profiles are signed out.
//! None of it is stored on disk.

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
    signed_out: watch::Sender<Vec<SignedOut>>,
    /// Held while STS is asked, since a code works only once.
    pub(super) sessions: Arc<tokio::sync::Mutex<Sessions>>,
}

impl Keyring {
    /// The profiles that wait for the operator, now and whenever that changes.
    pub fn signed_out_profiles(&self) -> watch::Receiver<Vec<SignedOut>> {
        self.signed_out.subscribe()
    }

    /// Call it before a new sign-in. A profile that is still signed out is added again.
    pub fn forget_signed_out(&self) {
        self.signed_out.send_replace(Vec::new());
    }

    /// For the next sign-in to any profile that uses this device.
    pub fn give_code(&self, serial: &str, code: MfaCode) {
        self.codes.lock().unwrap_or_else(PoisonError::into_inner).insert(serial.to_owned(), code);
        let answered = Renewal::MfaCode(serial.to_owned());
        self.signed_out.send_modify(|all| all.retain(|it| it.renewal != answered));
    }

    pub(super) fn take_code(&self, serial: &str) -> Option<MfaCode> {
        self.codes.lock().unwrap_or_else(PoisonError::into_inner).remove(serial)
    }

    pub(super) fn note_signed_out(&self, new: SignedOut) {
        self.signed_out.send_if_modified(|all| {
            let is_known = all.iter().any(|it| it.profile == new.profile && it.renewal == new.renewal);
            if !is_known {
                all.retain(|it| it.profile != new.profile);
                all.push(new);
            }
            !is_known
        });
    }

    pub(super) fn note_success(&self, profile: &str) {
        self.signed_out.send_if_modified(|all| all.extract_if(.., |it| it.profile == profile).count() > 0);
    }
}

#[derive(Default)]
pub(super) struct Sessions {
    /// By device and the user's key, each with the roles that it has assumed.
    pub of_users: HashMap<(String, String), (Credentials, HashSet<String>)>,
    /// By profile. Temporary credentials cannot get a session token, so the code goes to AssumeRole.
    pub of_roles: HashMap<String, Credentials>,
}

impl Sessions {
    /// AWS says that this role's credentials have expired, whatever their date.
    pub fn forget(&mut self, expired: &Credentials) {
        self.of_roles.retain(|_, held| held.access_key_id() != expired.access_key_id());
    }
}
