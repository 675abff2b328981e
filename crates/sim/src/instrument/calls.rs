//! Routes each call: to code of the module, to the runtime, or to a fault.

use super::{
    instrumenter::{Instrumenter, Side},
    ir::{Type, Value},
    kernels::disclaimed_by_function,
};
use crate::{
    abi::{is_launch_symbol, launched_kernel},
    error::FaultKind,
    runtime::hooks,
    tables::{Disclaimed, Role},
};

/// How the intrinsics of particular targets begin.
const TARGET_PREFIXES: &[&str] =
    &["llvm.nvvm.", "llvm.amdgcn.", "llvm.r600.", "llvm.x86.", "llvm.aarch64.", "llvm.arm."];

impl Instrumenter<'_> {
    pub fn visit_call(&mut self, call: Value) {
        if self.try_async_call(call) {
            return;
        }
        let callee = call.callee();
        if let Some(text) = callee.assembly() {
            self.visit_assembly(call, &text);
        } else if callee.is_function() && !callee.is_defined() {
            self.visit_external_call(call, callee);
        } else {
            self.guard_call(call, callee);
        }
    }

    /// A call of a function that the module only declares.
    fn visit_external_call(&mut self, call: Value, callee: Value) {
        let name = callee.name();
        if self.side.is_host() && is_launch_symbol(&name) {
            return self.visit_launch(call, launched_kernel(&name));
        }
        let is_replaced = self.try_library_call(call, &name)
            || self.try_service_call(call, &name)
            || self.try_gpu_call(call, &name)
            || self.try_approximation(call, &name)
            || self.try_matrix_call(call, &name)
            || self.try_resource_call(call, &name)
            || self.try_narrow_fma(call, &name)
            || self.try_math_call(call, &name);
        if is_replaced || is_portable(callee, &name) {
            return;
        }
        let what = match self.side {
            Side::Device { target, .. } => format!("'{name}' on {target}"),
            Side::Host => format!("'{name}' in host code"),
        };
        self.refuse(call, &what);
    }

    /// Tells the runtime when a call of the module's own code begins and ends.
    fn guard_call(&mut self, call: Value, callee: Value) {
        let signature = call.called_type();
        let mut disclaimed = Disclaimed::default();
        if callee.is_function() && callee.value_type() == signature {
            disclaimed = disclaimed_by_function(callee);
        } else {
            self.check_callee(callee, signature);
        }
        // Any callee may hold the module's convergent operations.
        if self.is_convergent {
            self.convergent_ops += 1;
        }
        call.make_plain_call();
        call.drop_byval_from_call();
        self.hook(hooks::CALL, Role::Plain, &[self.word(disclaimed.bits)]);
        self.builder.move_before(call.next());
        self.hook(hooks::RETURNED, Role::Plain, &[]);
    }

    /// Stops the run unless a pointer is to a function of the module that has this type.
    fn check_callee(&mut self, callee: Value, signature: Type) {
        let mut is_stray = Value::all_ones(self.module.int(1));
        for &function in &self.address_taken {
            if function.value_type() == signature {
                let differs = self.builder.not_equal(self.as_word(callee), self.as_word(function));
                is_stray = self.builder.and(is_stray, differs);
            }
        }
        self.fault_if(is_stray, FaultKind::Trap, "the callee is no function of this type");
    }
}

/// Whether this is an intrinsic of no particular target that only computes.
fn is_portable(callee: Value, name: &str) -> bool {
    let is_of_a_target = TARGET_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    callee.is_intrinsic() && !is_of_a_target && callee.only_computes()
}
