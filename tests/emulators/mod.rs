//! The real binary against emulators that other people wrote: the check that refit and its
//! simulator do not share a mistake about AWS. `.ci/emulators` starts them and runs these tests.

#![cfg(unix)]

mod account;
mod batch;
mod console;
mod draining;
mod ministack;
mod moto;
mod requests;
mod stacks;
mod team;
mod volumes;
mod wiretap;
