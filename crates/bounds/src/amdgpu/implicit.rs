//! Which implicit arguments are read through the pointer to them.

use super::{
    is_exact,
    needs::{Needs, forwarded, input},
};
use crate::graph::{CallGraph, direct_callee};
use rustc_hash::FxHashMap;
use warpbound_ir::{Op, Value};
use warpbound_ops::prelude::*;

/// The offset of each eight-byte argument under code object version 4, and under 5 and 6.
const ARGUMENTS: [(&str, Option<i64>, i64); 6] = [
    ("hostcall-ptr", Some(24), 80),
    ("multigrid-sync-arg", Some(48), 88),
    ("heap-ptr", None, 96),
    ("default-queue", Some(32), 104),
    ("completion-action", Some(40), 112),
    ("queue-ptr", None, 200),
];

/// A pointer with more offsets than this is being stepped in a loop.
const MOST_OFFSETS: usize = 16;

pub fn arguments_read<'a>(pointer: Value<'a>, graph: &CallGraph<'a>, version: u32) -> Needs {
    let arguments = || {
        ARGUMENTS
            .iter()
            .filter_map(|&(name, old, new)| Some((input(name), if version >= 5 { new } else { old? })))
    };
    let (mut needs, mut work, mut seen) =
        (Needs::default(), vec![(pointer, 0i64)], FxHashMap::<_, Vec<_>>::default());
    while let Some((pointer, offset)) = work.pop() {
        let offsets = seen.entry(pointer).or_default();
        if offsets.contains(&offset) {
            continue;
        }
        offsets.push(offset);
        let is_followed = offsets.len() <= MOST_OFFSETS;
        for (user, position) in pointer.old_uses() {
            let mut follow = || {
                match user.name() {
                    "llvm.load" => {
                        let end = offset.checked_add(user.result(0).ty().old_layout()?.0 as i64)?;
                        needs.certain |= arguments()
                            .filter(|&(_, start)| offset < start + 8 && start < end)
                            .fold(0, |all, (bit, _)| all | bit);
                    }
                    "llvm.getelementptr" => {
                        work.push((user.result(0), offset.checked_add(constant_offset(user)?)?))
                    }
                    "llvm.addrspacecast" | "llvm.bitcast" | "llvm.select" => {
                        work.push((user.result(0), offset))
                    }
                    "llvm.icmp" => {}
                    "llvm.call" => {
                        let callee = graph.functions[graph.position(direct_callee(user)?)?];
                        work.push((
                            *is_exact(callee).then(|| callee.body().arguments())?.get(position)?,
                            offset,
                        ));
                    }
                    _ => {
                        let successors = Some(user.successors()).filter(|blocks| !blocks.is_empty())?;
                        for (i, block) in successors.into_iter().enumerate() {
                            let passed = forwarded(user, i)?.into_iter().zip(block.arguments());
                            work.extend(passed.filter(|pair| pair.0 == pointer).map(|pair| (pair.1, offset)));
                        }
                    }
                }
                Some(())
            };
            if !is_followed || follow().is_none() {
                needs.possible = arguments().fold(0, |all, (bit, _)| all | bit);
            }
        }
    }
    needs
}

/// The bytes that a `getelementptr` with constant indices adds.
fn constant_offset(gep: Op<'_>) -> Option<i64> {
    let mut operands = gep.operands().into_iter().skip(1);
    let indices = gep
        .ints("rawConstantIndices")?
        .into_iter()
        .map(|index| if index == i32::MIN.into() { operands.next()?.constant() } else { Some(index) });
    let (mut ty, mut offset) = (gep.attr("elem_type")?.as_type()?, 0i64);
    for (level, index) in indices.enumerate() {
        let step = if level == 0 {
            index?.checked_mul(ty.old_layout()?.0 as i64)?
        } else {
            let start;
            (ty, start) = ty.old_member(u64::try_from(index?).ok()?)?;
            start as i64
        };
        offset = offset.checked_add(step)?;
    }
    Some(offset)
}
