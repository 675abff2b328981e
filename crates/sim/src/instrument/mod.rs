//! Rewrites host or device LLVM IR so that it runs on this CPU and asks the runtime before it does
//! anything that could go wrong.

mod calls;
mod emit;
mod flow;
mod gpu;
mod instructions;
mod ir;
mod kernels;
mod math;

pub use kernels::describe_kernels;

use crate::{
    Error, FaultKind, jit,
    runtime::{hooks, memory},
    tables::{Global, LaneOp, Meeting, Role, SLOT_BYTES, Tables},
};
use flow::{Item, Loop};
use ir::{FUNCTION, Type, UNNAMED, Value, list, llvm};
use llvm_sys::{LLVMLinkage, LLVMOpcode, LLVMVisibility, core, prelude::*, target::LLVMTargetDataRef};
use rustc_hash::FxHashMap;
use warpbound_llvm::Module;
use warpbound_target::Target;

/// The name under which a global's initial contents can be looked up.
pub fn global_symbol(index: usize) -> String {
    format!("wb.global.{index}")
}

/// Whose code a module holds.
#[derive(Clone, Copy)]
pub enum Side {
    Host,
    Device { target: Target, checks_flags: bool },
}

struct Instrumenter<'t> {
    tables: &'t mut Tables,
    side: Side,
    module: LLVMModuleRef,
    context: LLVMContextRef,
    layout: LLVMTargetDataRef,
    builder: LLVMBuilderRef,
    /// The source position of the instruction at hand, or the last one known.
    position: Option<usize>,
    /// The functions that an indirect call can reach.
    address_taken: Vec<Value>,
    /// Whether any operation depends on which lanes reach it together.
    is_convergent: bool,
    /// Counts the operations so far that may be convergent.
    convergent_ops: usize,
    ranges: FxHashMap<LLVMAttributeRef, Option<(i64, i64)>>,
}

impl Drop for Instrumenter<'_> {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.builder));
    }
}

/// Instruments a module, and leaves it exporting only a thunk for each (function, thunk name).
pub fn instrument(
    module: &mut Module,
    side: Side,
    entries: &[(String, String)],
    tables: &mut Tables,
) -> Result<(), Error> {
    jit::configure(module)?;
    jit::verify(module)?;
    if module.symbols().any(|symbol| symbol.name().starts_with("llvm.masked.")) {
        jit::run_passes(module, c"scalarize-masked-mem-intrin")?;
    }
    let raw = module.to_raw();
    let context = llvm!(LLVMGetModuleContext(raw));
    let functions: Vec<_> =
        list(llvm!(LLVMGetFirstFunction(raw)), core::LLVMGetNextFunction).into_iter().map(Value).collect();
    let definitions: Vec<_> = functions.iter().copied().filter(|function| function.is_defined()).collect();
    let is_only_called = |function: Value| {
        function
            .users()
            .all(|user| user.opcode() == Some(LLVMOpcode::LLVMCall) && !user.arguments().contains(&function))
    };
    let mut instrumenter = Instrumenter {
        tables,
        side,
        module: raw,
        context,
        layout: llvm!(LLVMGetModuleDataLayout(raw)),
        builder: llvm!(LLVMCreateBuilderInContext(context)),
        position: None,
        address_taken: definitions.iter().copied().filter(|&function| !is_only_called(function)).collect(),
        is_convergent: functions.iter().any(|function| gpu::is_convergent(&function.name())),
        convergent_ops: 0,
        ranges: FxHashMap::default(),
    };
    instrumenter.move_globals()?;
    definitions.iter().for_each(|&function| instrumenter.function(function));
    let by_name: FxHashMap<_, _> = definitions.iter().map(|&function| (function.name(), function)).collect();
    for (name, thunk) in entries {
        let function = by_name.get(name).ok_or_else(|| Error::Input(format!("'{name}' has no body")))?;
        instrumenter.add_thunk(*function, thunk)?;
    }
    llvm!(LLVMStripModuleDebugInfo(raw));
    functions.into_iter().for_each(adapt_to_cpu);
    Ok(())
}

/// Drops what only a GPU's back end understands.
fn adapt_to_cpu(function: Value) {
    if !function.is_defined() {
        if !function.is_used() {
            llvm!(LLVMDeleteFunction(function.0));
        }
        return;
    }
    for name in ["target-cpu", "target-features"] {
        llvm!(LLVMRemoveStringAttributeAtIndex(
            function.0,
            FUNCTION,
            name.as_ptr().cast(),
            name.len() as u32
        ));
    }
    llvm!(LLVMSetFunctionCallConv(function.0, 0));
    llvm!(LLVMSetVisibility(function.0, LLVMVisibility::LLVMDefaultVisibility));
    llvm!(LLVMSetLinkage(function.0, LLVMLinkage::LLVMInternalLinkage));
    // The back end calls the C library by name, and must not find a namesake here.
    function.rename(&format!("wb.function.{}", function.name()));
}

impl Instrumenter<'_> {
    /// Gives each global a simulated address. The global itself stays only as initial contents.
    fn move_globals(&mut self) -> Result<(), Error> {
        let mut dynamic_shared = None;
        for global in
            list(llvm!(LLVMGetFirstGlobal(self.module)), core::LLVMGetNextGlobal).into_iter().map(Value)
        {
            let (name, shared) = (global.name(), llvm!(LLVMGetPointerAddressSpace(global.ty().0)) == 3);
            let bytes = self.size_of(global.value_type());
            if !global.is_used() {
                llvm!(LLVMDeleteGlobal(global.0));
                continue;
            } else if !shared && !global.is_defined() {
                return Err(Error::Input(format!("global '{name}' is used but has no definition")));
            }
            // All arrays of no size in shared memory are the same bytes.
            let next = self.tables.globals.len();
            let index = if shared && bytes == 0 { *dynamic_shared.get_or_insert(next) } else { next };
            let initialized = !shared && llvm!(LLVMIsUndef(LLVMGetInitializer(global.0))) == 0;
            if index == next {
                self.tables.globals.push(Global { name, bytes, shared, initialized });
            }
            let address = self.word(memory::address_of(index as u32 + 1));
            llvm!(LLVMReplaceAllUsesWith(global.0, LLVMConstIntToPtr(address.0, global.ty().0)));
            if initialized {
                global.rename(&global_symbol(index));
                llvm!(LLVMSetLinkage(global.0, LLVMLinkage::LLVMExternalLinkage));
                llvm!(LLVMSetVisibility(global.0, LLVMVisibility::LLVMDefaultVisibility));
            } else {
                llvm!(LLVMDeleteGlobal(global.0));
            }
        }
        Ok(())
    }

    fn function(&mut self, function: Value) {
        self.position = function.position();
        let blocks = function.blocks();
        instructions::dissolve_aggregates(&blocks);
        self.visit(&flow::order(&blocks));
        let by_value = ir::attribute_kind("byval");
        if (1..=function.parameters().len() as u32)
            .any(|index| !llvm!(LLVMGetEnumAttributeAtIndex(function.0, index, by_value)).is_null())
        {
            self.position = function.position();
            self.insert_before(blocks[0].instructions()[0]);
            self.fault(FaultKind::Unsupported, "the simulator cannot model a 'byval' parameter");
        }
        // Unoptimized code gives at most every value a place on the stack.
        let values = blocks.iter().flat_map(|block| block.instructions());
        let frame: u64 = values.map(|value| 2 * self.size_of(value.ty()).max(8)).sum();
        self.tables.largest_frame = self.tables.largest_frame.max(frame as usize);
    }

    fn visit(&mut self, items: &[Item]) {
        for item in items {
            match item {
                Item::Block(block) => {
                    block.instructions().into_iter().for_each(|each| self.instruction(each))
                }
                Item::Loop(cycle) => self.visit_loop(cycle),
            }
        }
    }

    fn visit_loop(&mut self, Loop { header, edges, body }: &Loop) {
        let (convergent_before, position) = (self.convergent_ops, header.terminator().position());
        self.visit(body);
        self.position = position.or(self.position);
        let start =
            header.instructions().into_iter().find(|first| first.opcode() != Some(LLVMOpcode::LLVMPHI));
        self.insert_before(start.unwrap_or(header.terminator()));
        if self.convergent_ops == convergent_before {
            self.hook(hooks::TURN, Role::Plain, &[]);
            return;
        }
        // This site follows all of the body's, so lanes start a turn only when all have ended one.
        let is_repeat = Value(llvm!(LLVMBuildPhi(self.builder, self.int_type(64).0, UNNAMED)));
        for &(mut from, is_inside) in edges {
            llvm!(LLVMAddIncoming(is_repeat.0, &mut self.word(is_inside.into()).0, &mut from.0, 1));
        }
        self.hook(
            hooks::CONVERGENT_TURN,
            Role::Meeting(Meeting::Convergent(LaneOp::Reconverge)),
            &[is_repeat],
        );
    }

    /// Adds a function that calls `function` with arguments from slots, and puts its results there.
    fn add_thunk(&mut self, function: Value, name: &str) -> Result<(), Error> {
        let void = Type(llvm!(LLVMVoidTypeInContext(self.context)));
        let thunk =
            Value(llvm!(LLVMAddFunction(self.module, UNNAMED, void.function(&[self.pointer_type()]).0)));
        thunk.rename(name);
        llvm!(LLVMPositionBuilderAtEnd(
            self.builder,
            LLVMAppendBasicBlockInContext(self.context, thunk.0, UNNAMED)
        ));
        let (slots, mut arguments) = (thunk.parameters()[0], Vec::new());
        for (index, parameter) in function.parameters().into_iter().enumerate() {
            let bytes = self.size_of(parameter.ty());
            if bytes > SLOT_BYTES as u64 {
                let name = function.name();
                return Err(Error::Input(format!(
                    "parameter {index} of '{name}' has {bytes} bytes, above the limit of {SLOT_BYTES}"
                )));
            }
            arguments.push(Value(llvm!(LLVMBuildLoad2(
                self.builder,
                parameter.ty().0,
                self.slot(slots, index).0,
                UNNAMED
            ))));
        }
        self.position = function.position();
        self.hook(hooks::CALL, Role::Plain, &[self.word(kernels::disclaimed_inputs(function, true))]);
        let result = self.call(function, Type(llvm!(LLVMGetReturnType(function.value_type().0))), &arguments);
        let results = match result.ty().fields() {
            _ if result.ty().is_void() || matches!(self.side, Side::Device { .. }) => Vec::new(),
            Some(fields) => (0..fields.len() as u32)
                .map(|index| Value(llvm!(LLVMBuildExtractValue(self.builder, result.0, index, UNNAMED))))
                .collect(),
            None => vec![result],
        };
        for (index, result) in results.into_iter().enumerate() {
            llvm!(LLVMBuildStore(self.builder, self.as_word(result).0, self.slot(slots, index).0));
        }
        self.hook(hooks::RETURNED, Role::Plain, &[]);
        llvm!(LLVMBuildRetVoid(self.builder));
        Ok(())
    }
}
