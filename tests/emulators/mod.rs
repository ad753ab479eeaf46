//! The real binary against moto and MiniStack.
