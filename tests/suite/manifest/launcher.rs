//! A launcher that knows a program only by the JSON of its manifest. Its device runs one kernel at a time.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value as Json;
use std::collections::HashMap;
use warpbound::{
    melior::ir::Module,
    run::{Array, Element, Runner},
};

/// What a buffer holds where a step has no business reading.
const POISON: u8 = 0xA5;

/// A memref, in one of the launcher's buffers.
#[derive(Clone)]
pub struct View {
    pub memory: usize,
    pub shift: i64,
    pub element_bytes: usize,
    pub offset: i64,
    pub sizes: Vec<i64>,
    pub strides: Vec<i64>,
}

/// An operand's value. A scalar's bits are sign-extended.
#[derive(Clone)]
pub enum Value {
    View(View),
    Scalar(i64),
}

pub struct Launcher<'m> {
    pub manifest: Json,
    /// The code. Nothing is read from it.
    pub kernels: &'m Module<'m>,
    pub device: Runner,
    pub memories: Vec<Vec<u8>>,
    pub globals: HashMap<String, usize>,
    /// The grid and block of each launch so far.
    pub launched: Vec<[[u64; 3]; 2]>,
}

/// One call of a function.
#[derive(Default)]
struct Frame {
    arguments: Vec<Value>,
    /// For each buffer that lives, its memory and its shift in that.
    buffers: HashMap<usize, (usize, i64)>,
    counters: Vec<i64>,
    loaded: HashMap<usize, i64>,
}

fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn position(number: &Json) -> usize {
    number.as_u64().expect("a position") as usize
}

fn text(string: &Json) -> &str {
    string.as_str().expect("a string")
}

fn from_hex(string: &Json) -> Result<Vec<u8>> {
    let pairs = text(string).as_bytes().chunks(2);
    pairs.map(|pair| Ok(u8::from_str_radix(std::str::from_utf8(pair)?, 16)?)).collect()
}

fn signed(bytes: &[u8]) -> i64 {
    let sign = if bytes.last().is_some_and(|&top| top >= 0x80) { -1 } else { 0 };
    bytes.iter().rev().fold(sign, |word, &byte| word << 8 | i64::from(byte))
}

impl View {
    /// Where each element starts in its memory, in row-major order.
    pub fn places(&self) -> Vec<usize> {
        let mut offsets = vec![self.offset];
        for (&size, &stride) in self.sizes.iter().zip(&self.strides) {
            offsets = offsets.iter().flat_map(|first| (0..size).map(move |i| first + i * stride)).collect();
        }
        offsets.into_iter().map(|offset| (self.shift + offset * self.element_bytes as i64) as usize).collect()
    }
}

impl Frame {
    fn memref(&self, index: &Json) -> Result<&View> {
        let Value::View(view) = &self.arguments[position(index)] else {
            bail!("argument {index} is no memref")
        };
        Ok(view)
    }

    fn evaluate(&self, formula: &Json) -> Result<i64> {
        let Some(kind) = formula["kind"].as_str() else { return formula.as_i64().context("a number") };
        let part = |name| self.evaluate(&formula[name]);
        Ok(match kind {
            "argument" => match self.arguments[position(&formula["index"])] {
                Value::Scalar(bits) => bits,
                Value::View(_) => bail!("{formula} is a memref"),
            },
            "size" => self.memref(&formula["argument"])?.sizes[position(&formula["dimension"])],
            "stride" => self.memref(&formula["argument"])?.strides[position(&formula["dimension"])],
            "offset" => self.memref(&formula["argument"])?.offset,
            "address" => {
                let (memory, shift) = self.buffers[&position(&formula["buffer"])];
                ((memory as i64 + 1) << 32) + shift
            }
            "counter" => self.counters[position(&formula["depth"])],
            "loaded" => self.loaded[&position(&formula["slot"])],
            "select" => part(if part("condition")? != 0 { "then" } else { "otherwise" })?,
            "apply" => apply(text(&formula["operator"]), part("left")?, part("right")?)?,
            _ => bail!("{formula} has no value"),
        })
    }

    fn evaluate_all(&self, formulas: &Json) -> Result<Vec<i64>> {
        items(formulas).iter().map(|formula| self.evaluate(formula)).collect()
    }

    fn view(&self, view: &Json) -> Result<View> {
        let &(memory, shift) =
            self.buffers.get(&position(&view["buffer"])).context("a buffer that does not live")?;
        Ok(View {
            memory,
            shift: shift + self.evaluate(&view["shift"])?,
            element_bytes: position(&view["element_bytes"]),
            offset: self.evaluate(&view["offset"])?,
            sizes: self.evaluate_all(&view["sizes"])?,
            strides: self.evaluate_all(&view["strides"])?,
        })
    }

    fn operand(&self, operand: &Json) -> Result<Value> {
        Ok(match text(&operand["kind"]) {
            "view" => Value::View(self.view(operand)?),
            "scalar" => Value::Scalar(self.evaluate(&operand["value"])?),
            "constant" => Value::Scalar(signed(&from_hex(&operand["contents"])?)),
            _ => bail!("{operand} has no value"),
        })
    }

    fn operands(&self, operands: &Json) -> Result<Vec<Value>> {
        items(operands).iter().map(|operand| self.operand(operand)).collect()
    }
}

fn apply(operator: &str, left: i64, right: i64) -> Result<i64> {
    Ok(match operator {
        "add" => left.wrapping_add(right),
        "mul" => left.wrapping_mul(right),
        "floor_div" => left.div_euclid(right),
        "ceil_div" => -(-left).div_euclid(right),
        "mod" => left.rem_euclid(right),
        "min" => left.min(right),
        "max" => left.max(right),
        "and" => left & right,
        "or" => left | right,
        "xor" => left ^ right,
        "equal" => (left == right).into(),
        "less" => (left < right).into(),
        "less_unsigned" => ((left as u64) < right as u64).into(),
        _ => bail!("no operator {operator}"),
    })
}

impl Launcher<'_> {
    pub fn allocate(&mut self, contents: Vec<u8>) -> usize {
        self.memories.push(contents);
        self.memories.len() - 1
    }

    /// The bytes of a view's elements, in row-major order.
    pub fn read(&self, view: &View) -> Vec<u8> {
        let element = |place: usize| &self.memories[view.memory][place..][..view.element_bytes];
        view.places().into_iter().flat_map(element).copied().collect()
    }

    /// `bytes` are repeated as needed.
    pub fn write(&mut self, view: &View, bytes: &[u8]) {
        for (place, element) in view.places().into_iter().zip(bytes.chunks(view.element_bytes).cycle()) {
            self.memories[view.memory][place..][..element.len()].copy_from_slice(element);
        }
    }

    pub fn call(&mut self, name: &str, arguments: Vec<Value>) -> Result<Vec<Value>> {
        let function = items(&self.manifest["functions"]).iter().find(|function| function["name"] == name);
        let function = function.context("no such function")?.clone();
        let mut frame = Frame { arguments, ..Frame::default() };
        let mut unchanged = Vec::new();
        for (index, buffer) in items(&function["buffers"]).iter().enumerate() {
            let place = match text(&buffer["kind"]) {
                "argument" => frame.memref(&buffer["index"]).map(|view| (view.memory, view.shift))?,
                "global" => (self.global(buffer, &frame)?, 0),
                _ => continue,
            };
            frame.buffers.insert(index, place);
            if buffer["is_written"] == false {
                unchanged.push((place.0, self.memories[place.0].clone()));
            }
        }
        self.take(&function["steps"], &function, &mut frame)?;
        ensure!(unchanged.iter().all(|(memory, old)| self.memories[*memory] == *old), "is_written is false");
        frame.operands(&function["results"])
    }

    fn global(&mut self, buffer: &Json, frame: &Frame) -> Result<usize> {
        let name = text(&buffer["name"]);
        if !self.globals.contains_key(name) {
            let repeated = from_hex(&buffer["contents"])?.into_iter().cycle();
            let memory = self.allocate(repeated.take(frame.evaluate(&buffer["bytes"])? as usize).collect());
            self.globals.insert(name.into(), memory);
        }
        Ok(self.globals[name])
    }

    fn take(&mut self, steps: &Json, function: &Json, frame: &mut Frame) -> Result<()> {
        for step in items(steps) {
            match text(&step["kind"]) {
                "allocate" => {
                    let buffer = position(&step["buffer"]);
                    let bytes = frame.evaluate(&function["buffers"][buffer]["bytes"])?;
                    frame.buffers.insert(buffer, (self.allocate(vec![POISON; bytes as usize]), 0));
                }
                "free" => _ = frame.buffers.remove(&position(&step["buffer"])).context("freed twice")?,
                "launch" => self.launch(step, frame)?,
                "copy" => self.write(&frame.view(&step["to"])?, &self.read(&frame.view(&step["from"])?)),
                "fill" => {
                    let to = frame.view(&step["to"])?;
                    let Value::Scalar(bits) = frame.operand(&step["value"])? else { bail!("{step}") };
                    self.write(&to, &bits.to_le_bytes()[..to.element_bytes]);
                }
                "load" => {
                    let bits = signed(&self.read(&frame.view(&step["from"])?));
                    frame.loaded.insert(position(&step["slot"]), bits);
                }
                "assert" => ensure!(frame.evaluate(&step["condition"])? != 0, "{}", step["message"]),
                "if" => {
                    let branch = if frame.evaluate(&step["condition"])? != 0 { "then" } else { "otherwise" };
                    self.take(&step[branch], function, frame)?;
                }
                "for" => {
                    let turns = frame.evaluate(&step["start"])?..frame.evaluate(&step["end"])?;
                    for counter in turns.step_by(frame.evaluate(&step["step"])? as usize) {
                        frame.counters.push(counter);
                        self.take(&step["body"], function, frame)?;
                        frame.counters.pop();
                    }
                }
                "call" => _ = self.call(text(&step["function"]), frame.operands(&step["arguments"])?)?,
                _ => bail!("a launcher cannot take the step {step}"),
            }
        }
        Ok(())
    }

    /// Each pointer gets a copy of its memory: poison if the kernel is said not to read it, and thrown
    /// away if it is said not to write it.
    fn launch(&mut self, step: &Json, frame: &Frame) -> Result<()> {
        let kernel = self.manifest["kernels"][position(&step["kernel"])].clone();
        let mut parameters = Vec::new();
        let mut written = Vec::new();
        for (argument, operand) in items(&kernel["arguments"]).iter().zip(items(&step["arguments"])) {
            let value = frame.operand(operand)?;
            for parameter in items(&argument["parameters"]) {
                let dimension = || position(&parameter["dimension"]);
                parameters.push(match (text(&parameter["role"]), &value) {
                    (_, Value::Scalar(bits)) => scalar(text(&argument["type"]), *bits)?,
                    ("offset", Value::View(view)) => Array::scalar(view.offset),
                    ("size", Value::View(view)) => Array::scalar(view.sizes[dimension()]),
                    ("stride", Value::View(view)) => Array::scalar(view.strides[dimension()]),
                    ("data", Value::View(view)) => {
                        let mut bytes = self.memories[view.memory][view.shift as usize..].to_vec();
                        if operand["is_read"] == false {
                            bytes.fill(POISON);
                        }
                        written.extend(
                            (operand["is_written"] == true).then(|| (parameters.len(), view.clone())),
                        );
                        Array::new(&[bytes.len()], &bytes)?
                    }
                    _ => Array::new::<u8>(&[0], &[])?,
                });
            }
        }
        let sizes = |name| -> Result<[u64; 3]> {
            let sizes = frame.evaluate_all(&step[name])?;
            Ok(std::array::from_fn(|axis| sizes[axis] as u64))
        };
        let [grid, block] = [sizes("grid")?, sizes("block")?];
        self.launched.push([grid, block]);
        let shared_bytes = frame.evaluate(&step["dynamic_shared_bytes"])? as u32;
        let device = self.device.clone().entry(text(&kernel["name"])).launch(grid, block);
        let after = device
            .dynamic_shared_bytes(shared_bytes)
            .arguments(parameters.clone())
            .run(self.kernels)?
            .arguments;

        for (parameter, view) in written {
            let memory = self.memories[view.memory][view.shift as usize..].chunks_mut(view.element_bytes);
            let [before, after] =
                [&parameters, &after].map(|all| all[parameter].bytes().chunks(view.element_bytes));
            for (element, (_, new)) in memory.zip(before.zip(after)).filter(|(_, (old, new))| old != new) {
                element.copy_from_slice(new);
            }
        }
        Ok(())
    }
}

fn scalar(mlir_type: &str, bits: i64) -> Result<Array> {
    let element = match mlir_type {
        "i1" => return Ok(Array::scalar(bits & 1 != 0)),
        "i32" => Element::I32,
        "i64" | "index" => Element::I64,
        "f32" => Element::F32,
        _ => bail!("this launcher passes no {mlir_type}"),
    };
    Ok(Array::from_bytes(element, &[], bits.to_le_bytes()[..element.size()].to_vec())?)
}
