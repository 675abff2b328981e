//! The same programs as compiled functions, on overlapping views of the caller's memory. Beside a GPU
//! their host code then runs natively, as a library's does.

#![allow(unsafe_code)]

use super::{
    buffers::{LONG, SHORT},
    program::Program,
};
use crate::support::target;
use anyhow::{Context, Result, ensure};
use warpbound::{
    call::{self, Memory, View},
    melior,
    run::{Argument, Array, Element, Runner},
};

/// Where one memref argument lies in the caller's storage, in elements.
struct Place {
    first: usize,
    count: usize,
    stride: usize,
}

impl Place {
    fn elements(&self, storage: &[i32]) -> Result<Array> {
        let elements: Vec<_> =
            storage[self.first..].iter().copied().step_by(self.stride).take(self.count).collect();
        Ok(Array::new(&[self.count], &elements)?)
    }

    fn view(&self, storage: &View) -> View {
        let address = storage.address + (self.first * size_of::<i32>()) as u64;
        let mut view = View::new(Element::I32, storage.memory, address, &[self.count]);
        view.strides = vec![self.stride as i64];
        view
    }
}

/// A long buffer, two short ones that may lie in it, a strided one, and a count.
pub fn check(context: &melior::Context, program: &Program, seed: u64) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut storage: Vec<_> = (0..4 * LONG + 3 * SHORT).map(|_| random.i32(0..256)).collect();
    let mut places = Vec::new();
    let mut arguments: Vec<Argument> = Vec::new();
    for (index, text) in program.arguments[..4].iter().enumerate() {
        let within = text.split_once('+').map(|(_, first)| first.parse()).transpose()?;
        let count = if index == 0 { LONG } else { SHORT };
        let place =
            Place { first: within.unwrap_or(index * LONG), count, stride: if index == 3 { 3 } else { 1 } };
        arguments.push(if within.is_some() {
            text.as_str().into()
        } else {
            place.elements(&storage)?.into()
        });
        places.push(place);
    }
    let turns: i64 = program.arguments[4].parse()?;
    arguments.push(Array::scalar(turns).into());

    let module = warpbound::parse(context, &program.text, "program.mlir")?;
    let runner = Runner::new(target("sm_90")).device(crate::differential::device()).entry("main");
    let expected = runner.clone().arguments(arguments).run_sequential(&module)?;
    let function = runner.compile(&module)?;

    let uploaded = random
        .bool()
        .then(|| anyhow::Ok(function.upload(&Array::new(&[storage.len()], &storage)?)?))
        .transpose()?;
    let on_host = View::new(Element::I32, Memory::Host, storage.as_mut_ptr() as u64, &[storage.len()]);
    let whole = uploaded.as_ref().map_or(&on_host, call::Buffer::view);
    let mut passed: Vec<call::Argument<'_>> = places.iter().map(|place| place.view(whole).into()).collect();
    passed.push(turns.into());
    // SAFETY: the views lie in the storage, and the sequential run has checked the program's accesses.
    let returned = unsafe { function.call(&passed) }?;

    if let Some(buffer) = &uploaded {
        storage = buffer.to_array()?.to_vec().context("another type")?;
    }
    let actual = places.iter().map(|place| place.elements(&storage)).collect::<Result<Vec<_>>>()?;
    ensure!(actual == expected.arguments[..places.len()], "the arguments differ");
    let results = returned.results.iter().map(call::Value::to_array).collect::<Result<Vec<_>, _>>()?;
    ensure!(results == expected.results, "the results differ");
    Ok(())
}
