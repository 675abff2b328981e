//! All tests that link MLIR, in one binary, since each binary links it again.

// Only the tests that call compiled functions have any.
#![deny(unsafe_code)]

mod architecture;
mod asynchronous;
mod attributes;
mod batches;
mod builders;
mod building;
mod calling;
mod conformance;
mod corpus;
mod cuda;
mod differential;
mod docs;
mod files;
mod finish;
mod generator;
mod growth;
mod handles;
mod host;
mod ids;
mod lanes;
mod libraries;
mod library;
mod manifest;
mod matrices;
mod meanings;
mod mocks;
mod mutation;
mod offload;
mod own_math;
mod parameters;
mod plugin;
mod products;
mod profile;
mod routes;
mod runs;
mod simulator;
mod support;
mod views;

use libtest_mimic::Arguments;
use std::process::ExitCode;

fn main() -> ExitCode {
    let groups = [
        files::tests,
        corpus::tests,
        ids::tests,
        attributes::tests,
        views::tests,
        meanings::tests,
        conformance::tests,
        offload::tests,
        host::tests,
        parameters::tests,
        manifest::tests,
        finish::tests,
        routes::tests,
        runs::tests,
        lanes::tests,
        own_math::tests,
        matrices::tests,
        asynchronous::tests,
        library::tests,
        calling::tests,
        libraries::tests,
        builders::tests,
        building::tests,
        plugin::tests,
        growth::tests,
        batches::tests,
        handles::tests,
        mutation::tests,
        docs::tests,
        architecture::tests,
        simulator::tests,
        profile::tests,
        products::tests,
        cuda::tests,
        differential::tests,
    ];
    libtest_mimic::run(&Arguments::from_args(), groups.iter().flat_map(|tests| tests()).collect()).exit_code()
}
