//! STS: who the caller is.

use super::{
    Fleet,
    wire::{Answer, Refusal, Request, query_body},
};

pub fn answer(request: &Request, fleet: &Fleet) -> Answer {
    if request.action != "GetCallerIdentity" {
        return Err(Refusal::unknown_action(request));
    }
    Ok(query_body(request, |xml| {
        xml.text("Arn", fleet.caller_arn());
        xml.text("UserId", "AROASIMULATEDOPERATOR:demo");
        xml.text("Account", &fleet.account);
    }))
}
