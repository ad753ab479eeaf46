//! Cutting a listing into pages.

use std::ops::RangeInclusive;

use super::{Refusal, Request, Service};
use crate::sim::Fleet;

const TOKEN_PREFIX: &str = "from-";

/// One action's rules for the length of a page.
pub struct Paging {
    /// The parameter that asks for a length, if the action has one.
    pub parameter: Option<&'static str>,
    pub allowed: RangeInclusive<usize>,
    pub default: usize,
}

pub struct Page<T> {
    pub items: Vec<T>,
    pub next_token: Option<String>,
}

impl Paging {
    pub fn page<T>(
        &self,
        request: &Request,
        fleet: &Fleet,
        listing: impl IntoIterator<Item = T>,
    ) -> Result<Page<T>, Refusal> {
        let cap = fleet.page_size.unwrap_or(usize::MAX).max(1);
        let length = self.length(request)?.min(cap);
        let start = start(request)?;
        let mut rest = listing.into_iter().skip(start);
        let items: Vec<T> = rest.by_ref().take(length).collect();
        let next_token = rest.next().map(|_| format!("{TOKEN_PREFIX}{}", start + items.len()));
        Ok(Page { items, next_token })
    }

    fn length(&self, request: &Request) -> Result<usize, Refusal> {
        let asked = self.parameter.and_then(|name| request.get(name));
        let Some((name, asked)) = self.parameter.zip(asked) else {
            return Ok(self.default);
        };
        let length = asked.parse().ok();
        length.filter(|n| self.allowed.contains(n)).ok_or_else(|| {
            let message = format!(
                "Value ( {asked} ) for parameter {name} is invalid. Expecting a value from {} to {}.",
                self.allowed.start(),
                self.allowed.end(),
            );
            Refusal::invalid_value(request.service, message)
        })
    }
}

fn start(request: &Request) -> Result<usize, Refusal> {
    let Some(token) = request.get("NextToken").or(request.get("nextToken")) else {
        return Ok(0);
    };
    let code = match request.service {
        Service::Batch => "ClientException",
        Service::Ec2 => "InvalidPaginationToken",
        Service::Pricing => "InvalidNextTokenException",
        Service::CloudFormation => "ValidationError",
        _ => "InvalidNextToken",
    };
    token
        .strip_prefix(TOKEN_PREFIX)
        .and_then(|offset| offset.parse().ok())
        .ok_or_else(|| Refusal::new(code, format!("The token '{token}' is invalid.")))
}
