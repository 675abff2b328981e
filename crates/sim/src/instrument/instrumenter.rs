//! The state of instrumenting one module, and the building of calls of the runtime.

use super::{
    ir::{Bounds, Builder, Module, RangeAttribute, Type, Value},
    vendors::{self, InstructionSet, Signature},
};
use crate::{
    abi::SLOT_BYTES,
    error::FaultKind,
    runtime::hooks::{self, Hook},
    tables::{Role, Tables},
};
use llvm_sys::LLVMOpcode::LLVMCall;
use rustc_hash::FxHashMap;
use warpbound_target::Target;

/// Hooks take and give words of this size.
pub const WORD_BYTES: u64 = size_of::<u64>() as u64;

/// Whose code a module holds.
#[derive(Clone, Copy)]
pub enum Side {
    Host,
    Device {
        /// The chip that it was lowered for.
        target: Target,
        /// Whether a broken flag of an instruction is a fault.
        checks_flags: bool,
        /// Whether threads say which way they go.
        is_profiled: bool,
    },
}

impl Side {
    pub(super) fn is_host(self) -> bool {
        matches!(self, Self::Host)
    }

    /// Host code has none.
    pub(super) fn target(self) -> Option<Target> {
        match self {
            Self::Host => None,
            Self::Device { target, .. } => Some(target),
        }
    }

    pub(super) fn checks_flags(self) -> bool {
        matches!(self, Self::Device { checks_flags: true, .. })
    }

    pub(super) fn is_profiled(self) -> bool {
        matches!(self, Self::Device { is_profiled: true, .. })
    }
}

/// Rewrites one module.
pub struct Instrumenter<'t> {
    /// Gains a site for each call of the runtime, and the module's globals.
    pub tables: &'t mut Tables,
    pub side: Side,
    /// Host code has none.
    pub instruction_set: Option<&'static dyn InstructionSet>,
    pub module: Module,
    /// Inserts before the instruction at hand.
    pub builder: Builder,
    /// The source position of the instruction at hand, or the last one known.
    pub position: Option<usize>,
    /// The functions that an indirect call can reach.
    pub address_taken: Vec<Value>,
    /// Whether any operation of the module depends on which lanes reach it together.
    pub is_convergent: bool,
    /// Counts the operations so far that may be convergent.
    pub convergent_ops: usize,
    /// The ranges that have been read, since that is slow.
    pub ranges: FxHashMap<RangeAttribute, Option<Bounds>>,
    /// The index in the tables of each matrix instruction so far, by its name and signature.
    pub matrix_ops: FxHashMap<(String, Signature), usize>,
    /// The calls of `wmma.mma` in the function at hand that are faults, each with its message.
    pub misordered_products: FxHashMap<Value, String>,
}

impl<'t> Instrumenter<'t> {
    pub fn new(module: Module, side: Side, tables: &'t mut Tables) -> Self {
        let functions = module.functions();
        let instruction_set = side.target().map(vendors::instruction_set);
        Self {
            tables,
            side,
            instruction_set,
            module,
            builder: Builder::new(module),
            position: None,
            is_convergent: functions.iter().any(|function| vendors::is_convergent(&function.name())),
            address_taken: functions.into_iter().filter(|&function| is_address_taken(function)).collect(),
            convergent_ops: 0,
            ranges: FxHashMap::default(),
            matrix_ops: FxHashMap::default(),
            misordered_products: FxHashMap::default(),
        }
    }

    /// Calls the runtime from a site of its own at the current source position, and gives its word.
    pub fn hook(&mut self, hook: Hook, role: Role, operands: &[Value]) -> Value {
        let site = self.tables.add_site(self.position, role);
        let mut words = vec![self.word(site.into())];
        words.extend(operands.iter().map(|&operand| self.as_word(operand)));
        let callee = self.word_as(self.word(hook.address as u64), self.module.pointer());
        self.builder.call(callee, self.word_type(), &words)
    }

    /// Replaces an instruction by a call of the runtime.
    pub fn replace_by_hook(&mut self, instruction: Value, hook: Hook, role: Role, operands: &[Value]) {
        let word = self.hook(hook, role, operands);
        if instruction.is_used() {
            instruction.replace_uses(self.word_as(word, instruction.ty()));
        }
        instruction.erase();
    }

    /// Stops the run if `condition`, or any element of it, is true.
    pub fn fault_if(&mut self, mut condition: Value, kind: FaultKind, message: impl Into<String>) {
        if let Some(length) = condition.ty().vector_length() {
            let bits = self.builder.bitcast(condition, self.module.int(length));
            condition = self.builder.is_not_zero(bits);
        }
        self.hook(hooks::FAULT_IF, Role::Fault { kind, message: message.into() }, &[condition]);
    }

    /// Stops the run if it gets here.
    pub fn fault(&mut self, kind: FaultKind, message: impl Into<String>) {
        self.fault_if(self.word(true.into()), kind, message);
    }

    /// Replaces an instruction by a fault that names it.
    pub fn refuse(&mut self, instruction: Value, what: &str) {
        self.fault(FaultKind::Unsupported, format!("the simulator cannot model {what}"));
        instruction.erase();
    }

    pub fn word_type(&self) -> Type {
        self.module.int(u64::BITS)
    }

    /// A constant word.
    pub fn word(&self, value: u64) -> Value {
        Value::integer(self.word_type(), value)
    }

    /// Whether [`Self::as_word`] can take a value.
    pub fn fits_word(&self, value: Value) -> bool {
        !value.ty().is_aggregate() && (1..=WORD_BYTES).contains(&self.module.size_of(value.ty()))
    }

    /// The bits of a scalar or small vector, zero-extended.
    pub fn as_word(&self, value: Value) -> Value {
        if value.ty().is_pointer() {
            return self.builder.pointer_to_int(value, self.word_type());
        }
        let bits = self.builder.bitcast(value, self.module.int_as_wide_as(value.ty()));
        self.builder.resize(bits, self.word_type())
    }

    /// The inverse of [`Self::as_word`].
    pub fn word_as(&self, word: Value, ty: Type) -> Value {
        if ty.is_pointer() {
            return self.builder.int_to_pointer(word, ty);
        }
        if let Some(fields) = ty.fields() {
            return self.word_as_pair(word, ty, &fields);
        }
        let bits = self.builder.resize(word, self.module.int_as_wide_as(ty));
        self.builder.bitcast(bits, ty)
    }

    /// A struct takes its first field from a word's low half, and its second from the high one.
    fn word_as_pair(&self, word: Value, ty: Type, fields: &[Type]) -> Value {
        let mut pair = Value::poison(ty);
        for (index, &field) in (0..2).zip(fields) {
            let half = self.builder.lshr(word, self.word((index * u32::BITS).into()));
            pair = self.builder.insert_value(pair, self.word_as(half, field), index);
        }
        pair
    }

    /// The address of one of the slots at `slots`.
    pub fn slot(&self, slots: Value, index: usize) -> Value {
        let offset = self.word((index * SLOT_BYTES) as u64);
        self.builder.element_pointer(self.module.int(u8::BITS), slots, offset)
    }
}

/// Whether a function is defined here, and is used other than by calling it.
fn is_address_taken(function: Value) -> bool {
    let only_calls_it = |user: Value| user.is(LLVMCall) && !user.arguments().contains(&function);
    function.is_defined() && !function.users().into_iter().all(only_calls_it)
}
