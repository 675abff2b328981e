//! The asynchronous operations that come as inline PTX.
//!
//! A piece of assembly is taken only if all of it is understood: one instruction, which may have a
//! predicate, or a test of an mbarrier with the few lines that repeat it or hand on its answer.

use super::{
    ALWAYS, Action, AsyncCall, Operand, UNUSED, names, products,
    ptx::{Statement, Text, Values},
};
use crate::{
    instrument::ir::Value,
    tables::{AsyncOp, BulkCopy, MbarrierOp},
};

/// The words of a bulk copy's name that change nothing here.
const USUAL_WORDS: &[&str] = &[
    "tile",
    "mbarrier",
    "complete",
    "tx",
    "bytes",
    "multicast",
    "cluster",
    "bulk",
    "group",
    "L2",
    "cache",
    "hint",
];

/// A predicate that the assembly declares, and sets to whether a number is not zero.
#[derive(Clone, Copy)]
struct Condition<'t> {
    name: &'t str,
    number: Operand,
}

/// A call of this assembly. `offsets` is as for [`AsyncCall::read`].
pub fn read(call: Value, text: &str, offsets: &dyn Fn() -> Vec<usize>) -> Option<AsyncCall> {
    let text = Text::parse(text);
    let values = Values::of(call);
    let (first, rest) = text.statements.split_first()?;
    let (statement, condition) = match rest {
        [] => (first, None),
        [second] if first.opcode.starts_with("setp.") => (second, Some(read_condition(first, &values)?)),
        _ => return read_test(&text, &values),
    };
    let predicate = |token: &str| match condition {
        Some(Condition { name, number }) if name == token => Some(number),
        _ => values.operand(token),
    };
    if statement.opcode.starts_with("wgmma.mma_async.") {
        return products::read(statement, &values, &predicate, &offsets())
            .filter(|_| statement.guard.is_none());
    }
    let guard = statement.guard.map_or(Some(ALWAYS), predicate)?;
    // A result keeps its old value if the predicate is false, which no word says.
    if statement.guard.is_some() && values.results > 0 {
        return None;
    }
    Some(AsyncCall { guard, ..read_instruction(statement, &values)? })
}

fn read_condition<'t>(statement: &Statement<'t>, values: &Values) -> Option<Condition<'t>> {
    let &[name, number, "0"] = &statement.operands[..] else { return None };
    let is_not_zero = statement.opcode.starts_with("setp.ne.") && statement.guard.is_none();
    is_not_zero.then_some(Condition { name, number: values.operand(number)? })
}

/// A test of an mbarrier, and what becomes of its predicate.
fn read_test(text: &Text<'_>, values: &Values) -> Option<AsyncCall> {
    let (test, rest) = text.statements.split_first()?;
    let (&passed, operands) = test.operands.split_first().filter(|_| test.guard.is_none())?;
    let mut call = names::read(&names::words(test.opcode), values.operands(operands)?)?;
    let Action::Plain(AsyncOp::Mbarrier(op @ MbarrierOp::Test)) = &mut call.action else { return None };
    let jumps = |branch: &Statement<'_>, guard: Option<&str>, to: usize| {
        branch.guard == guard && text.target_of(branch) == Some(to)
    };
    let repeats = match rest {
        [again] => jumps(again, Some(&format!("!{passed}")), 0),
        [leave, again] => jumps(leave, Some(passed), text.statements.len()) && jumps(again, None, 0),
        _ => false,
    };
    match rest {
        _ if repeats && values.results == 0 => *op = MbarrierOp::Wait,
        [Statement { guard: None, opcode, operands }]
            if opcode.starts_with("selp.")
                && operands == &["$0", "1", "0", passed]
                && values.results == 1 => {}
        _ => return None,
    }
    Some(call)
}

fn read_instruction(statement: &Statement<'_>, values: &Values) -> Option<AsyncCall> {
    let words = names::words(statement.opcode);
    let has_destination = matches!(
        words[..],
        ["mbarrier", "arrive" | "test" | "try" | "pending", ..] | ["mapa" | "getctarank", ..]
    );
    let operands = match (&statement.operands[..], values.results) {
        (["_", sources @ ..], 0) | (["$0", sources @ ..], 1) if has_destination => {
            values.operands(sources)?
        }
        (sources, 0) if !has_destination => values.operands(sources)?,
        _ => return None,
    };
    match words[..] {
        ["cp", "async", "ca" | "cg", ..] if !words.contains(&"hint") => copy(&operands),
        ["cp", "async", "bulk", "tensor", rank, ref form @ ..] => {
            bulk_copy(Some(names::rank(rank)?), form, &operands)
        }
        ["cp", "async", "bulk", "global" | "shared", ..] => bulk_copy(None, &words[3..], &operands),
        _ => names::read(&words, operands),
    }
}

fn copy(operands: &[Operand]) -> Option<AsyncCall> {
    let &[to, from, size, ref rest @ ..] = operands else { return None };
    let bytes = size.constant().filter(|bytes| [4, 8, 16].contains(bytes))? as u64;
    let read = match *rest {
        [] => size,
        // A predicate there would say whether to read nothing.
        [Operand::Given(flag)] if flag.ty().small_int_bits() == Some(1) => return None,
        [read] => read,
        _ => return None,
    };
    Some(AsyncCall::plain(AsyncOp::Copy { bytes }, vec![to, from, read]))
}

fn bulk_copy(rank: Option<usize>, form: &[&str], operands: &[Operand]) -> Option<AsyncCall> {
    let (is_store, modifiers) = match form {
        ["global", "shared", "cta", modifiers @ ..] => (true, modifiers),
        ["shared", _, "global", modifiers @ ..] | ["shared", "cluster", "shared", "cta", modifiers @ ..] => {
            (false, modifiers)
        }
        _ => return None,
    };
    if !modifiers.iter().all(|word| USUAL_WORDS.contains(word)) {
        return None;
    }
    let is_multicast = modifiers.contains(&"multicast");
    let mut operands = operands.iter().copied();
    let target = operands.next()?;
    // The coordinates follow their map, and a number of bytes follows the source.
    let mut source = if is_store && rank.is_some() { None } else { operands.next() };
    let extent: Vec<_> = (0..rank.unwrap_or(1)).map(|_| operands.next()).collect::<Option<_>>()?;
    source = source.or_else(|| operands.next());
    let head = if is_store {
        [source?, UNUSED, target, UNUSED]
    } else {
        [target, operands.next()?, source?, if is_multicast { operands.next()? } else { UNUSED }]
    };
    Some(AsyncCall::plain(
        AsyncOp::Bulk(BulkCopy { is_store, rank, is_multicast }),
        [&head, &extent[..]].concat(),
    ))
}
