//! Turns `scf.for` and `scf.if` into branches.
//!
//! Each function here appends to the `current` block, and returns the block where the code goes on.

use warpbound_indices::NO_WRAP;
use warpbound_ir::{Block, Builder, Location, Op, Value};
use warpbound_ops::{Typed, llvm, prelude::*, scf};

/// Flattens the control flow of a function.
pub fn function(function: Op<'_>) {
    for block in function.region(0).blocks() {
        let ops = block.ops();
        // The ops before the first region are in place already.
        if let Some(first) = ops.iter().position(|op| op.region_count() > 0) {
            append_ops(&ops[first..], block);
        }
    }
}

fn append_ops<'a>(ops: &[Op<'a>], mut current: Block<'a>) -> Block<'a> {
    for &op in ops {
        match op.typed() {
            Typed::ScfFor(counted) => current = append_loop(counted, current),
            Typed::ScfIf(choice) => current = append_choice(choice, current),
            _ => current.append(op),
        }
    }
    current
}

/// How the code of a region ends.
struct End<'a> {
    /// Its last block, which has no terminator yet.
    block: Block<'a>,
    /// What it yields.
    yielded: Vec<Value<'a>>,
}

fn append_body<'a>(body: Block<'a>, current: Block<'a>) -> End<'a> {
    let mut ops = body.ops();
    let terminator = ops.pop();
    let block = append_ops(&ops, current);
    // Only after flattening, which replaces the results of inner loops and choices.
    let yielded = terminator.map(Op::operands).unwrap_or_default();
    End { block, yielded }
}

fn append_choice<'a>(choice: scf::If<'a>, current: Block<'a>) -> Block<'a> {
    let location = choice.location();
    let after = current.add_block_after();
    let mut previous = current;
    let mut append_arm = |body: Option<Block<'a>>| {
        let Some(body) = body else { return after };
        let start = previous.add_block_after();
        let end = append_body(body, start);
        branch(end.block, after, &end.yielded, location);
        previous = end.block;
        start
    };
    let if_true = append_arm(choice.then_region().entry());
    let if_false = append_arm(choice.else_region().entry());
    llvm::CondBr::new(Builder::at_end(current, location), choice.condition(), if_true, if_false).build();

    for result in choice.results() {
        result.replace_with(after.add_argument(result.ty(), location));
    }
    choice.erase();
    after
}

/// The header's arguments are the counter and the loop-carried values, which are also the results.
fn append_loop<'a>(counted: scf::For<'a>, current: Block<'a>) -> Block<'a> {
    let location = counted.location();
    let header = current.add_block_after();
    let body = header.add_block_after();
    let after = body.add_block_after();
    for argument in counted.body().arguments() {
        argument.replace_with(header.add_argument(argument.ty(), argument.location()));
    }
    let arguments = header.arguments();
    let (&counter, carried) = arguments.split_first().expect("a loop has a counter");
    let enter_header =
        |from, counter, carried: &[_]| branch(from, header, &[&[counter], carried].concat(), location);
    enter_header(current, counted.lower_bound(), &counted.init_args());

    let at = Builder::at_end(header, location);
    let below = if counted.unsigned_cmp() { llvm::ICmpPredicate::Ult } else { llvm::ICmpPredicate::Slt };
    let continues = llvm::Icmp::new(at, at.context.int(1), counter, counted.upper_bound(), below).value();
    llvm::CondBr::new(at, continues, body, after).build();

    let end = append_body(counted.body(), body);
    let flags = counted.has(NO_WRAP).then_some(llvm::IntegerOverflowFlags::NSW);
    let at = Builder::at_end(end.block, location);
    let next = llvm::Add::new(at, counter, counted.step()).overflow_flags(flags).value();
    enter_header(end.block, next, &end.yielded);

    counted.replace_with(carried);
    after
}

fn branch<'a>(from: Block<'a>, to: Block<'a>, values: &[Value<'a>], location: Location<'a>) {
    llvm::Br::new(Builder::at_end(from, location), values, to).build();
}
