//! Cutting a listing into pages.

use std::ops::RangeInclusive;

use super::{Answer, Refusal, Request, Service, Xml, query_body};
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

impl<T> Page<T> {
    /// The reply of a query service other than EC2 that holds only this page, as the list `name`.
    pub fn query_body(self, request: &Request, name: &str, each: impl FnMut(&mut Xml, T)) -> Answer {
        Ok(query_body(request, |xml| {
            xml.members(name, self.items, each);
            xml.optional("NextToken", self.next_token);
        }))
    }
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
        let Some(name) = self.parameter else { return Ok(self.default) };
        let Some(asked) = request.get(name) else { return Ok(self.default) };
        asked.parse().ok().filter(|length| self.allowed.contains(length)).ok_or_else(|| {
            let (min, max) = (self.allowed.start(), self.allowed.end());
            request.invalid(format!(
                "Value ( {asked} ) for parameter {name} is invalid. Expecting a value from {min} to {max}."
            ))
        })
    }
}

fn start(request: &Request) -> Result<usize, Refusal> {
    let Some(token) = ["NextToken", "nextToken", "Marker"].into_iter().find_map(|name| request.get(name))
    else {
        return Ok(0);
    };
    let code = match request.service {
        Service::Batch => "ClientException",
        Service::Ec2 => "InvalidPaginationToken",
        Service::CloudTrail | Service::Pricing => "InvalidNextTokenException",
        Service::CloudFormation => "ValidationError",
        _ => "InvalidNextToken",
    };
    let offset = token.strip_prefix(TOKEN_PREFIX).and_then(|offset| offset.parse().ok());
    offset.ok_or_else(|| Refusal::new(code, format!("The token '{token}' is invalid.")))
}
