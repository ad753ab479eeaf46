//! The engine, in process, against the simulator on a paused clock.
