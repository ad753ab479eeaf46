//! Made-up ids, which are the same in every run and every process.

/// A well-mixed number that depends only on its arguments, for ids and noise.
pub fn fingerprint(text: &str, salt: u64) -> u64 {
    let mix = |state: u64, input: u64| {
        let product = (state ^ input).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        product ^ (product >> 29)
    };
    let state = text.bytes().map(u64::from).fold(1, mix);
    mix(mix(state, salt), 1)
}

/// An id in EC2's form for something that belongs to `owner`, such as its second volume.
pub fn derived_id(prefix: &str, owner: &str, index: u32) -> String {
    let digits = fingerprint(owner, fingerprint(prefix, index.into()));
    format!("{prefix}-{digits:017x}")
}

pub fn group_id(name: &str) -> String {
    derived_id("sg", name, 0)
}

/// The account has one VPC.
pub fn vpc_id() -> String {
    derived_id("vpc", "main", 0)
}
