//! Functions that are compiled once and called from Rust, in the simulator. The Python package's tests
//! call the same API on the mocks of both drivers.

#![allow(unsafe_code)]

use crate::support::{target, trial};
use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use std::thread;
use warpbound::{
    call::{Argument, Error, ErrorKind, Function, Memory, Returned, Value, View},
    run::{self, Array, Element, FaultKind, Runner},
};

const AXPY: &str = include_str!("../../examples/calling/axpy.mlir");

const DOUBLE: &str = "
  func.func @double(%x: tensor<?x3xf32>) -> (tensor<?x3xf32>, index) {
    %c0 = arith.constant 0 : index
    %rows = tensor.dim %x, %c0 : tensor<?x3xf32>
    %y = linalg.add ins(%x, %x : tensor<?x3xf32>, tensor<?x3xf32>) outs(%x : tensor<?x3xf32>) -> tensor<?x3xf32>
    return %y, %rows : tensor<?x3xf32>, index
  }";

pub fn tests() -> Vec<Trial> {
    vec![
        trial("calling::slices_change_in_place_from_any_thread", slices_change_in_place_from_any_thread),
        trial("calling::a_result_can_be_passed_on", a_result_can_be_passed_on),
        trial("calling::a_wrong_argument_is_named", a_wrong_argument_is_named),
        trial("calling::a_fault_leaves_the_function_usable", a_fault_leaves_the_function_usable),
        trial("calling::a_kernel_is_no_function", a_kernel_is_no_function),
    ]
}

/// The function outlives its module and its context.
fn compile(source: &str) -> Result<Function, run::Error> {
    let context = warpbound::context();
    Runner::new(target("gfx942")).compile(&warpbound::parse(&context, source, "source.mlir")?)
}

fn call(function: &Function, arguments: &[Argument<'_>]) -> Result<Returned, Error> {
    // SAFETY: the simulator checks the program, and the one view that is made by hand is refused.
    unsafe { function.call(arguments) }
}

fn slices_change_in_place_from_any_thread() -> Result<()> {
    let axpy = compile(AXPY)?;
    let work = |length: usize| {
        let x: Vec<_> = (0..length).map(|index| index as f32).collect();
        let mut y = vec![1.0f32; length];
        for _ in 0..2 {
            call(&axpy, &[3.0f32.into(), x[..].into(), (&mut y[..]).into()])?;
        }
        ensure!(y.iter().zip(&x).all(|(&y, &x)| y == 6.0 * x + 1.0), "{y:?}");
        Ok(())
    };
    thread::scope(|scope| {
        let threads = [0, 1, 1500].map(|length| scope.spawn(move || work(length)));
        threads.into_iter().try_for_each(|thread| thread.join().expect("no panic"))
    })
}

fn a_result_can_be_passed_on() -> Result<()> {
    let double = compile(DOUBLE)?;
    let x = [1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0];
    let first = call(&double, &[Argument::from(&x[..]).shaped(&[2, 3])?])?;
    let Value::Buffer(y) = &first.results[0] else { anyhow::bail!("{first:?}") };
    let second = call(&double, &[y.into()])?;
    ensure!(y.to_array()? == Array::new(&[2, 3], &x.map(|x| 2.0 * x))?);
    ensure!(second.results[0].to_array()? == Array::new(&[2, 3], &x.map(|x| 4.0 * x))?);
    ensure!(second.results[1].to_array()? == Array::scalar(2i64));
    Ok(())
}

fn a_wrong_argument_is_named() -> Result<()> {
    let axpy = compile(AXPY)?;
    let x = &[0.0f32; 4][..];
    let on_gpu = View::new(Element::F32, Memory::Gpu(0), 256, &[4]);
    let cases: [(Vec<Argument<'_>>, &str); 6] = [
        (vec![], "axpy(f32, memref<?xf32>, memref<?xf32>) takes 3 arguments, but is given 0"),
        (
            vec![1.0f64.into(), x.into(), x.into()],
            "argument 0 of 'axpy' is f32: it is given a number of type f64",
        ),
        (
            vec![1.0f32.into(), [0i32][..].into(), x.into()],
            "argument 1 of 'axpy' is memref<?xf32>: it is given an array of type 1xi32",
        ),
        (
            vec![1.0f32.into(), Argument::from(x).shaped(&[2, 2])?, x.into()],
            "it is given an array of type 2x2xf32",
        ),
        (
            vec![1.0f32.into(), x.into(), x.into()],
            "argument 2 of 'axpy' is memref<?xf32>: the function may write it, but it is read-only",
        ),
        (
            vec![1.0f32.into(), x.into(), on_gpu.into()],
            "it is on a GPU, but the function is compiled for the simulator",
        ),
    ];
    for (arguments, expected) in cases {
        let error = call(&axpy, &arguments).expect_err(expected);
        ensure!(error.kind() == ErrorKind::Argument && error.to_string().ends_with(expected), "{error}");
    }
    ensure!(Argument::from(x).shaped(&[3, 2]).is_err());
    Ok(())
}

fn a_fault_leaves_the_function_usable() -> Result<()> {
    let axpy = compile(AXPY)?;
    let mut y = [1.0f32; 2];
    let error = call(&axpy, &[2.0f32.into(), [1.0f32; 3][..].into(), (&mut y[..]).into()])
        .expect_err("lengths differ");
    let fault = error.fault().expect("the simulator found it");
    ensure!(error.kind() == ErrorKind::Assertion && fault.kind == FaultKind::Trap, "{error}");
    ensure!(fault.position.as_ref().is_some_and(|position| position.line == 7), "{error}");
    call(&axpy, &[2.0f32.into(), [1.0f32; 2][..].into(), (&mut y[..]).into()])?;
    ensure!(y == [3.0; 2]);
    Ok(())
}

fn a_kernel_is_no_function() -> Result<()> {
    let error = compile("gpu.module @m { gpu.func @k() kernel { gpu.return } }").expect_err("it has no grid");
    ensure!(error.to_string().contains("'k' is a kernel"), "{error}");
    Ok(())
}
