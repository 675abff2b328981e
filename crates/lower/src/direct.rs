//! Lowers the commonest ops in one walk, so that most kernels need no dialect conversion.
//!
//! It takes a module only if it knows every op there; anything else goes to stock's conversion.

use warpbound_indices::{NO_WRAP, is_llvm_scalar};
use warpbound_ir::{Attr, Block, Builder, Op, Type, Value};
use warpbound_ops::{Predicate, prelude::*};

/// Whether the LLVM dialect takes a builtin type as it is.
pub fn is_llvm_value(ty: Type<'_>) -> bool {
    is_llvm_scalar(ty.scalar()) && ty.old_vector().is_none_or(|(shape, _)| shape.len() == 1)
}

/// An op's fast-math flags as LLVM's attribute, if it has any.
pub fn fast_math(op: Op<'_>) -> Option<(&'static str, Attr<'_>)> {
    let flags =
        op.attr("fastmath").filter(|&flags| flags != op.context().parse_attr("#arith.fastmath<none>"))?;
    Some(("fastmathFlags", op.context().parse_attr(&flags.to_string().replace("#arith.", "#llvm."))))
}

/// The LLVM op with the same operands and meaning.
fn twin(name: &str) -> Option<&'static str> {
    Some(match name {
        "arith.constant" => "llvm.mlir.constant",
        "arith.addi" => "llvm.add",
        "arith.subi" => "llvm.sub",
        "arith.muli" => "llvm.mul",
        "arith.divsi" => "llvm.sdiv",
        "arith.divui" => "llvm.udiv",
        "arith.remsi" => "llvm.srem",
        "arith.remui" => "llvm.urem",
        "arith.andi" => "llvm.and",
        "arith.ori" => "llvm.or",
        "arith.xori" => "llvm.xor",
        "arith.shli" => "llvm.shl",
        "arith.shrsi" => "llvm.ashr",
        "arith.shrui" => "llvm.lshr",
        "arith.minsi" => "llvm.intr.smin",
        "arith.minui" => "llvm.intr.umin",
        "arith.maxsi" => "llvm.intr.smax",
        "arith.maxui" => "llvm.intr.umax",
        "arith.addf" => "llvm.fadd",
        "arith.subf" => "llvm.fsub",
        "arith.mulf" => "llvm.fmul",
        "arith.divf" => "llvm.fdiv",
        "arith.negf" => "llvm.fneg",
        "arith.cmpi" => "llvm.icmp",
        "arith.cmpf" => "llvm.fcmp",
        "arith.select" => "llvm.select",
        "arith.extsi" | "arith.index_cast" | BRIDGE => "llvm.sext",
        "arith.extui" | "arith.index_castui" => "llvm.zext",
        "arith.trunci" => "llvm.trunc",
        "arith.extf" => "llvm.fpext",
        "arith.truncf" => "llvm.fptrunc",
        "arith.sitofp" => "llvm.sitofp",
        "arith.uitofp" => "llvm.uitofp",
        "arith.fptosi" => "llvm.fptosi",
        "arith.fptoui" => "llvm.fptoui",
        "arith.bitcast" => "llvm.bitcast",
        "vector.fma" => "llvm.intr.fmuladd",
        "vector.broadcast" => "llvm.shufflevector",
        _ => return None,
    })
}

const BRIDGE: &str = "builtin.unrealized_conversion_cast";

pub fn is_lowered(op: Op<'_>) -> bool {
    matches!(op.old_dialect(), "llvm" | "nvvm" | "rocdl") || op.name() == "gpu.module"
}

fn is_known(op: Op<'_>) -> bool {
    let is_plain = |value: &Value<'_>| value.ty().is_index() || is_llvm_value(value.ty());
    let has_plain_types = || op.operands().iter().chain(&op.results()).all(is_plain);
    match op.name() {
        _ if is_lowered(op) => true,
        "scf.for" => has_plain_types() && op.old_discardable_attrs().iter().all(|attr| attr.0 == NO_WRAP),
        "scf.if" | "scf.yield" => has_plain_types(),
        BRIDGE => {
            op.operand_count() == 1
                && op.result_count() == 1
                && has_plain_types()
                && [op.operand(0), op.result(0)].iter().all(|value| value.ty().int_bits() == Some(64))
        }
        "vector.broadcast" => has_plain_types() && op.operand(0).ty().old_vector().is_none(),
        name => {
            twin(name).is_some() && has_plain_types() && (name != "arith.truncf" || !op.has("roundingmode"))
        }
    }
}

/// Lowers `device` if it can, and says whether it did.
pub fn lower(device: Op<'_>) -> bool {
    let ops = device.find(|op| !is_lowered(op));
    if !ops.iter().all(|&op| is_known(op)) {
        return false;
    }
    let i64 = device.context().int(64);
    for &op in &ops {
        let values = op.results().into_iter().chain(op.blocks().flat_map(Block::arguments));
        values.filter(|value| value.ty().is_index()).for_each(|value| value.set_type(i64));
    }
    for op in ops {
        if let Some(name) = twin(op.name()) {
            op.replace_with(&[translate(op, name)]);
        }
    }
    for function in device.body().ops().into_iter().filter(|op| op.is_function()) {
        for block in function.region(0).blocks() {
            let ops = block.ops();
            if let Some(first) = ops.iter().position(|op| op.region_count() > 0) {
                flatten(&ops[first..], block);
            }
        }
    }
    true
}

fn constant<'a>(at: Builder<'a>, ty: Type<'a>, value: i64) -> Value<'a> {
    at.op("llvm.mlir.constant", &[]).attr("value", ty.attr(value)).value(ty)
}

fn translate<'a>(op: Op<'a>, mut name: &str) -> Value<'a> {
    let (at, ty, operands) = (Builder::before(op), op.result(0).ty(), op.operands());
    let attr = match name {
        "llvm.mlir.constant" => {
            op.attr("value").map(|value| ("value", value.int().map_or(value, |number| ty.attr(number))))
        }
        "llvm.icmp" | "llvm.fcmp" => op.attr("predicate").map(|predicate| ("predicate", predicate)),
        "llvm.sext" | "llvm.zext" if operands[0].ty() == ty => return operands[0],
        "llvm.sext" | "llvm.zext" if operands[0].ty().scalar().int_bits() > ty.scalar().int_bits() => {
            name = "llvm.trunc";
            None
        }
        "llvm.shufflevector" => {
            let (empty, count) = (
                at.op("llvm.mlir.poison", &[]).value(ty),
                ty.old_vector().map_or(1, |(shape, _)| shape[0] as usize),
            );
            let first = at
                .op("llvm.insertelement", &[empty, operands[0], constant(at, at.context.int(32), 0)])
                .value(ty);
            return at.op(name, &[first, empty]).attr("mask", at.context.i32s(&vec![0; count])).value(ty);
        }
        _ => None,
    };
    let flags = (name.starts_with("llvm.f") && !name.starts_with("llvm.fp")).then(|| fast_math(op)).flatten();
    let new = at.op(name, &operands).old_attrs(attr).old_attrs(flags).results([ty]).build();
    // LLVM's flags are bits: 1 for nsw and 2 for nuw.
    let spellings = [
        "#arith.overflow<none>",
        "#arith.overflow<nsw>",
        "#arith.overflow<nuw>",
        "#arith.overflow<nsw, nuw>",
    ];
    if let Some(bits @ 1..) = op
        .attr("overflowFlags")
        .and_then(|flags| spellings.iter().position(|text| at.context.parse_attr(text) == flags))
    {
        new.set_property("overflowFlags", at.context.i32(bits as i32));
    }
    new.result(0)
}

/// Appends `ops` to `block`, as branches where they are loops and conditions. Returns the last block.
fn flatten<'a>(ops: &[Op<'a>], mut block: Block<'a>) -> Block<'a> {
    for &op in ops {
        block = match op.name() {
            "scf.for" => flatten_loop(op, block),
            "scf.if" => flatten_choice(op, block),
            _ => {
                block.append(op);
                block
            }
        };
    }
    block
}

/// Flattens a region's ops into `block`. Returns the last block, and what the region yields.
fn flatten_body<'a>(body: Block<'a>, block: Block<'a>) -> (Block<'a>, Vec<Value<'a>>) {
    let mut ops = body.ops();
    let end = ops.pop();
    (flatten(&ops, block), end.map(Op::operands).unwrap_or_default())
}

fn branch<'a>(from: Block<'a>, to: Block<'a>, values: &[Value<'a>], origin: Op<'a>) {
    Builder::at_end(from, origin.location()).op("llvm.br", values).successors(&[to]).build();
}

fn flatten_choice<'a>(op: Op<'a>, block: Block<'a>) -> Block<'a> {
    let after = block.add_successor_block();
    let (mut targets, mut last) = ([after; 2], block);
    for (target, body) in targets.iter_mut().zip(op.blocks()) {
        *target = last.add_successor_block();
        let yielded;
        (last, yielded) = flatten_body(body, *target);
        branch(last, after, &yielded, op);
    }
    Builder::at_end(block, op.location())
        .old_grouped("llvm.cond_br", &[&[op.operand(0)], &[], &[]])
        .successors(&targets)
        .build();
    op.replace_with(
        &op.results().iter().map(|result| after.add_argument(result.ty(), op.location())).collect::<Vec<_>>(),
    );
    after
}

fn flatten_loop<'a>(op: Op<'a>, block: Block<'a>) -> Block<'a> {
    let (operands, header) = (op.operands(), block.add_successor_block());
    let (body, context) = (header.add_successor_block(), op.context());
    let after = body.add_successor_block();
    op.body()
        .arguments()
        .into_iter()
        .for_each(|old| old.replace_with(header.add_argument(old.ty(), old.location())));
    let (carried, at) = (header.arguments(), Builder::at_end(header, op.location()));
    branch(block, header, &[&operands[..1], &operands[3..]].concat(), op);
    let below = if op.has("unsignedCmp") { Predicate::Ult } else { Predicate::Slt };
    let continues = at
        .op("llvm.icmp", &[carried[0], operands[1]])
        .attr("predicate", context.i64(below as i64))
        .value(context.int(1));
    at.old_grouped("llvm.cond_br", &[&[continues], &[], &[]]).successors(&[body, after]).build();

    let (last, yielded) = flatten_body(op.body(), body);
    let next = Builder::at_end(last, op.location())
        .op("llvm.add", &[carried[0], operands[2]])
        .results([carried[0].ty()])
        .build();
    if op.has(NO_WRAP) {
        next.set_property("overflowFlags", context.i32(1));
    }
    branch(last, header, &[&[next.result(0)], &yielded[..]].concat(), op);
    op.replace_with(&carried[1..]);
    after
}
