//! The real binary, headless, against the simulator on loopback.
