//! Enums whose names scripts and journals depend on: add to them, and never rename one.

macro_rules! codes {
    ($(#[$doc:meta])* $codes:ident { $($variant:ident $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $codes {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl $codes {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}
pub(crate) use codes;
