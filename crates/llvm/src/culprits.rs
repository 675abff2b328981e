//! Finds the instructions that a back end has failed on.
//!
//! LLVM stops at the first, and names no place. So after a failure, each instruction that a chip may lack
//! is compiled again in a kernel of its own. This needs no full list of what each chip has.

#![forbid(unsafe_code)]

use crate::{
    Error, Module,
    fatal::{GAVE_UP, contained},
    features::Features,
    generations::check_intrinsics,
    machine::{Form, Machine, verify},
    probes::{Suspect, suspects},
    ptx,
};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use warpbound_ir::{Op, Position};
use warpbound_target::Target;

/// The chips at which each vendor's instructions have changed, in order.
const LANDMARKS: &[&str] = &[
    "sm_30", "sm_32", "sm_50", "sm_53", "sm_60", "sm_61", "sm_70", "sm_72", "sm_75", "sm_80", "sm_86",
    "sm_89", "sm_90", "sm_90a", "sm_100", "sm_100a", "sm_103a", "sm_110a", "sm_120a", "gfx801", "gfx900",
    "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1011", "gfx1030", "gfx1100", "gfx1200",
    "gfx1250",
];

/// Each probe that fails leaks its memory, so other chips are tried for only this many instructions.
const MOST_SEARCHES: usize = 3;

/// LLVM's reason when a chip lacks an instruction, in our words.
const NO_INSTRUCTION: &str = "LLVM has no instruction for it on this chip";

/// An op that cannot be compiled for a chip.
#[derive(PartialEq)]
pub struct Culprit {
    /// Where it is, unless the optimizer has lost that.
    pub position: Option<Position>,
    /// What is wrong with it.
    pub message: String,
}

/// The culprits in lowered `gpu.module`s that have line tables. There are none if no one instruction
/// is to blame.
pub fn find_culprits(devices: &[Op<'_>], target: Target) -> Vec<Culprit> {
    let Ok(machine) = most_able_machine(devices, target).map(Rc::new) else { return Vec::new() };
    let mut reasons = FxHashMap::default();
    let mut culprits = Vec::new();
    for module in devices.iter().filter_map(|&device| as_compiled(device, &machine)) {
        for suspect in suspects(&module) {
            let probe = suspect.isolate(target);
            let reason = reasons.entry(probe.to_string()).or_insert_with(|| {
                let reason = why_it_fails(probe, &machine, target)?;
                let is_worth_a_search = reason == NO_INSTRUCTION && culprits.len() < MOST_SEARCHES;
                let first = is_worth_a_search.then(|| first_chip_for(suspect, target)).flatten();
                Some(first.map_or(reason, |first| format!("the first chip to have it is {first}")))
            });
            let Some(reason) = reason else { continue };
            let name = suspect.intrinsic().map_or("this op".into(), |intrinsic| intrinsic.name());
            let message = format!("{name} cannot be compiled for {target}: {reason}");
            let culprit = Culprit { position: suspect.position(), message };
            if !culprits.contains(&culprit) {
                culprits.push(culprit);
            }
        }
    }
    culprits
}

/// The first of a vendor's other chips for which an instruction compiles.
fn first_chip_for(suspect: Suspect<'_>, lacking: Target) -> Option<Target> {
    let chips = LANDMARKS.iter().filter_map(|name| Target::new(name).ok());
    let mut others = chips.filter(|chip| chip.vendor() == lacking.vendor() && chip.chip() != lacking.chip());
    others.find(|&chip| {
        let machine = most_able_machine(&[], chip).map(Rc::new);
        machine.is_ok_and(|machine| why_it_fails(suspect.isolate(chip), &machine, chip).is_none())
    })
}

/// Code gets a later version of PTX if it needs one, so only what the latest lacks is missing.
fn most_able_machine(devices: &[Op<'_>], target: Target) -> Result<Machine, Error> {
    let mut features = Features::of(target, devices)?;
    features.ptx = features.ptx.and(ptx::VERSIONS.last().copied());
    Machine::with_features(target, &features)
}

/// A module as the back end would see it: optimized, unless that is what fails.
fn as_compiled(device: Op<'_>, machine: &Rc<Machine>) -> Option<Module> {
    let translate = || {
        let mut module = Module::empty().translate_sibling(device).ok()?;
        machine.configure(&mut module);
        Some(module)
    };
    let mut module = translate()?;
    let optimizer = machine.clone();
    contained(move || optimizer.optimize(&mut module).map(|()| module)).ok().or_else(translate)
}

/// The machine is only read while code is generated, so it is still good after a failure. The context
/// is not, so each probe gets its own.
fn why_it_fails(mut probe: Module, machine: &Rc<Machine>, target: Target) -> Option<String> {
    machine.configure(&mut probe);
    let machine = machine.clone();
    let outcome = verify(&probe)
        .and_then(|()| check_intrinsics(&probe, target))
        .and_then(|()| Module::empty().parse_sibling(&probe.to_bitcode()))
        .and_then(|mut alone| contained(move || machine.emit(&mut alone, Form::Assembly)));
    outcome.err().map(|error| in_brief(&error.to_string()).into())
}

/// LLVM's reason, without its dump of nodes or its name for the probe.
fn in_brief(message: &str) -> &str {
    let line = message.lines().next().unwrap_or_default().trim_start_matches(GAVE_UP);
    if line.starts_with("Cannot select") {
        return NO_INSTRUCTION;
    }
    line.rsplit("): ").next().unwrap_or(line)
}
