//! STS: who the caller is.

use super::{
    Fleet,
    wire::{Answer, Request, query_body},
};

pub fn get_caller_identity(request: &Request, fleet: &Fleet) -> Answer {
    Ok(query_body(request, |xml| {
        xml.text("Arn", fleet.caller_arn());
        xml.text("UserId", "AROASIMULATEDOPERATOR:demo");
        xml.text("Account", &fleet.account);
    }))
}
