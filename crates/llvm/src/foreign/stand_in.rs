//! The body of a stand-in. It is one block, and never runs.
//!
//! It has an op for each read of an id, each call and each buffer on the stack, for each function and global that is
//! named, and for what needs a hidden input on AMD. A volatile store *keeps* a value, so that it counts as used.
//! The integers that are kept are the ids, in order, which is how `restore` finds them again.

use super::{
    Foreign,
    ir::{Slot, Value as Original},
    operations::Operation,
    outline::{bytes_type, mlir_type, place},
    parameters::in_place,
};
use llvm_sys::LLVMOpcode::{LLVMAddrSpaceCast, LLVMAlloca, LLVMGetElementPtr, LLVMLoad};
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_ir::{Attr, Builder, NamedAttr, Type, Value};
use warpbound_ops::{Id, attrs, llvm, prelude::*};

/// The halves of a lane's id on AMD.
const LANE_COUNTS: [&str; 2] = ["llvm.amdgcn.mbcnt.lo", "llvm.amdgcn.mbcnt.hi"];

const IMPLICIT_ARGUMENTS: &str = "llvm.amdgcn.implicitarg.ptr";

/// How the other intrinsics start that may need a hidden input.
const NEED_INPUTS: [&str; 10] = [
    "llvm.amdgcn.addrspacecast.nonnull",
    "llvm.amdgcn.dispatch.",
    "llvm.amdgcn.is.private",
    "llvm.amdgcn.is.shared",
    "llvm.amdgcn.lds.kernel.id",
    "llvm.amdgcn.queue.ptr",
    IMPLICIT_ARGUMENTS,
    "llvm.debugtrap",
    "llvm.trap",
    "llvm.ubsantrap",
];

/// Whether an instruction reads an id, or a part of one, so that bounds may give it a range.
pub fn reads_id(instruction: Original) -> bool {
    let Some(callee) = instruction.callee().filter(|callee| callee.is_function() && callee.is_intrinsic())
    else {
        return false;
    };
    let name = callee.name();
    Id::of_intrinsic(&name).is_some() || LANE_COUNTS.contains(&name.as_str())
}

/// Fills in one stand-in.
pub struct Body<'f, 'a> {
    foreign: &'f Foreign,
    /// At its end, with the place of the instruction at hand.
    at: Builder<'a>,
    parameters: Vec<Value<'a>>,
    /// Where values are kept.
    nowhere: Value<'a>,
    /// The results of the intrinsics so far.
    results: FxHashMap<Original, Value<'a>>,
    /// The constants and the callees that it has already.
    constants: FxHashSet<Original>,
    callees: FxHashSet<Original>,
}

impl<'f, 'a> Body<'f, 'a> {
    /// Gives a function that takes these types its block.
    pub fn new(foreign: &'f Foreign, function: llvm::Func<'a>, types: &[Type<'a>]) -> Self {
        let block = function.body().add_block();
        let at = Builder::at_end(block, function.location());
        Self {
            foreign,
            at,
            parameters: types.iter().map(|&ty| block.add_argument(ty, at.location)).collect(),
            nowhere: llvm::MlirZero::new(at, at.context.pointer(0)).value(),
            results: FxHashMap::default(),
            constants: FxHashSet::default(),
            callees: FxHashSet::default(),
        }
    }

    /// Makes it stand for a function.
    pub fn mirror(mut self, function: Original) {
        self.use_parameters(function);
        for instruction in function.instructions() {
            self.visit(instruction);
        }
        llvm::Return::new(self.at).build();
    }

    /// Makes it name all that these constants name.
    pub fn mirror_constants(mut self, constants: impl Iterator<Item = Original>) {
        constants.for_each(|constant| self.visit_constant(constant));
        llvm::Return::new(self.at).build();
    }

    /// Shows host code which buffers a kernel may write.
    fn use_parameters(&self, function: Original) {
        for (position, &parameter) in self.parameters.iter().enumerate() {
            if parameter.ty().pointer_space().is_none() {
                continue;
            }
            let has = |name| function.has(Slot::Parameter(position), name);
            if has("readonly") || has("readnone") || in_place(function, position).is_some() {
                llvm::Load::new(self.at, self.at.context.int(u8::BITS), parameter).build();
            } else {
                self.keep(parameter);
            }
        }
    }

    fn visit(&mut self, instruction: Original) {
        let callee = instruction.callee();
        let mut constants = if callee.is_some() { instruction.arguments() } else { instruction.operands() };
        constants.retain(|operand| operand.is_constant() && operand.constant().is_none());
        if constants.is_empty()
            && callee.is_none()
            && !matches!(instruction.opcode(), Some(LLVMAlloca | LLVMAddrSpaceCast))
        {
            return;
        }
        self.move_to(instruction);
        constants.into_iter().for_each(|constant| self.visit_constant(constant));
        match (instruction.opcode(), callee) {
            (Some(LLVMAlloca), _) => self.visit_alloca(instruction),
            (Some(LLVMAddrSpaceCast), _) => self.visit_cast(instruction),
            (_, Some(callee)) if !callee.is_assembly() => self.visit_call(instruction, callee),
            _ => {}
        }
    }

    /// Gives the next ops the place of an instruction. Only an op can be given a place, so one is made for that.
    fn move_to(&mut self, instruction: Original) {
        let marker = llvm::MlirPoison::new(self.at, self.nowhere.ty()).build();
        place(*marker, &self.foreign.position(Some(instruction)));
        self.at = self.at.located(marker.location());
        marker.erase();
    }

    fn visit_constant(&mut self, outermost: Original) {
        let mut unvisited = vec![outermost];
        while let Some(constant) = unvisited.pop() {
            if !constant.is_constant() || !self.constants.insert(constant) {
                continue;
            }
            if constant.is_function() || constant.is_variable() {
                self.name(constant);
                continue;
            }
            if constant.is(LLVMAddrSpaceCast) {
                self.visit_cast(constant);
            }
            unvisited.extend(constant.operands());
        }
    }

    fn name(&self, symbol: Original) {
        let pointer = self.at.context.pointer(symbol.ty().pointer_space().unwrap_or_default());
        self.keep(llvm::MlirAddressof::new(self.at, pointer, &symbol.name()).value());
    }

    fn visit_alloca(&self, alloca: Original) {
        let context = self.at.context;
        let count = alloca.operands()[0].constant().and_then(|count| u64::try_from(count).ok());
        let (Some(count), Some(element), Some(pointer)) =
            (count, alloca.element_type(), mlir_type(context, alloca.ty()))
        else {
            return;
        };
        let bytes = self.foreign.module.layout().bytes(element).saturating_mul(count);
        let size = self.constant(context.int(u64::BITS), bytes.try_into().unwrap_or(i64::MAX));
        let buffer = llvm::Alloca::new(self.at, pointer, size, context.int(u8::BITS));
        self.keep(buffer.alignment(i64::from(alloca.alignment())).value());
    }

    fn visit_cast(&self, cast: Original) {
        let pointer =
            |value: Original| self.at.context.pointer(value.ty().pointer_space().unwrap_or_default());
        let source = self.poison(pointer(cast.operands()[0]));
        self.keep(llvm::Addrspacecast::new(self.at, pointer(cast), source).value());
    }

    fn visit_call(&mut self, call: Original, callee: Original) {
        if callee.is_function() && callee.is_intrinsic() {
            return self.visit_intrinsic(call, &callee.name());
        }
        if !self.callees.insert(callee) {
            return;
        }
        if !callee.is_function() || callee.symbol().is_kernel() {
            self.visit_constant(callee);
            llvm::Call::new(self.at).callee_operands(&[self.poison(self.nowhere.ty())]).build();
            return;
        }
        // Only the stand-in of a helper has the type of its original.
        let is_helper = Operation::of_helper(callee).is_some();
        let arguments = if is_helper { self.arguments_of(call) } else { Vec::new() };
        let result = mlir_type(self.at.context, call.ty()).filter(|_| is_helper);
        llvm::Call::new(self.at)
            .callee(callee.name().as_str())
            .callee_operands(&arguments)
            .result_type(result)
            .build();
    }

    fn visit_intrinsic(&mut self, call: Original, name: &str) {
        let is_id = reads_id(call);
        if !is_id && !NEED_INPUTS.iter().any(|start| name.starts_with(start)) {
            return;
        }
        let mirrored = llvm::CallIntrinsic::new(self.at, name)
            .args(&self.arguments_of(call))
            .results_type(mlir_type(self.at.context, call.ty()))
            .res_attrs(self.range_of(call).filter(|_| is_id))
            .build();
        let Some(&result) = mirrored.untyped().results().first() else { return };
        self.results.insert(call, result);
        if is_id {
            self.keep(result);
        } else if name == IMPLICIT_ARGUMENTS {
            self.follow_reads(call, result);
        }
    }

    /// Constants and the results of intrinsics stay what they are. Any other argument could be anything.
    fn arguments_of(&self, call: Original) -> Vec<Value<'a>> {
        let mirror = |argument: Original| {
            let ty = mlir_type(self.at.context, argument.ty())?;
            let known = self
                .results
                .get(&argument)
                .copied()
                .or_else(|| Some(self.constant(ty, argument.constant()?)));
            Some(known.unwrap_or_else(|| self.poison(ty)))
        };
        call.arguments().into_iter().filter_map(mirror).collect()
    }

    /// The range that a call states of its result, as its `res_attrs`.
    fn range_of(&self, call: Original) -> Option<Attr<'a>> {
        let context = self.at.context;
        let bits = call.ty().int_bits().filter(|&bits| bits <= i64::BITS)?;
        let range = call.attribute(Slot::Result, "range")?.range();
        let value =
            context.parse_attr(&format!("#llvm.constant_range<i{bits}, {}, {}>", range.start, range.end));
        Some(context.array(&[context.dictionary(&[NamedAttr { name: attrs::llvm::RANGE, value }])]))
    }

    /// Mirrors the loads at constant offsets from a pointer. Any other use lets the pointer out of sight.
    fn follow_reads(&self, original: Original, pointer: Value<'a>) {
        let context = self.at.context;
        let layout = self.foreign.module.layout();
        let offset_of = |step: Original| {
            let [_, index] = step.operands()[..] else { return None };
            let bytes = index.constant()?.checked_mul(layout.bytes(step.element_type()?).try_into().ok()?)?;
            u16::try_from(bytes).ok().map(i32::from)
        };
        for user in original.users() {
            if user.is(LLVMLoad) {
                llvm::Load::new(self.at, bytes_type(context, layout.bytes(user.ty())), pointer)
                    .volatile(true)
                    .build();
            } else if let Some(offset) = offset_of(user).filter(|_| user.is(LLVMGetElementPtr)) {
                let step = llvm::Getelementptr::new(
                    self.at,
                    pointer.ty(),
                    pointer,
                    &[],
                    &[offset],
                    context.int(u8::BITS),
                );
                self.follow_reads(user, step.value());
            } else {
                self.keep(pointer);
            }
        }
    }

    fn keep(&self, value: Value<'a>) {
        llvm::Store::new(self.at, value, self.nowhere).volatile(true).build();
    }

    fn constant(&self, ty: Type<'a>, value: i64) -> Value<'a> {
        llvm::MlirConstant::new(self.at, ty, ty.attr(value)).value()
    }

    fn poison(&self, ty: Type<'a>) -> Value<'a> {
        llvm::MlirPoison::new(self.at, ty).value()
    }
}
