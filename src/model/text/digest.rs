//! Short names for contents, the same in every release. They tell texts apart, and hide nothing.

/// FNV-1a, since the standard library's hash may change.
pub fn fnv(bytes: &[u8]) -> u64 {
    let mix = |sum: u64, byte: &u8| (sum ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, mix)
}

/// Sixteen hex digits.
pub fn checksum(bytes: &[u8]) -> String {
    format!("{:016x}", fnv(bytes))
}

/// Twelve hex digits, for part of a name.
pub fn digest(text: &str) -> String {
    let sum = fnv(text.as_bytes());
    format!("{:012x}", (sum ^ (sum >> 48)) & 0xffff_ffff_ffff)
}
