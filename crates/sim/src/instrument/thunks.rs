//! Adds the functions through which the runtime starts compiled code.

use super::{Export, instrumenter::Instrumenter, ir::Value, kernels::disclaimed_by_kernel};
use crate::{abi::SLOT_BYTES, error::Error, runtime::hooks, tables::Role};

impl Instrumenter<'_> {
    /// Adds a function that calls `function` with arguments from slots, and puts its results there.
    pub fn add_thunk(&mut self, function: Value, export: &Export) -> Result<(), Error> {
        let thunk =
            self.module.add_function(&export.thunk, self.module.void().function(&[self.module.pointer()]));
        self.builder.move_to_end(thunk.add_block());
        self.position = function.position();
        let slots = thunk.parameters()[0];

        let arguments = self.load_arguments(function, &export.function, slots)?;
        self.hook(hooks::CALL, Role::Plain, &[self.word(disclaimed_by_kernel(function).bits)]);
        let returned = self.builder.call(function, function.value_type().result(), &arguments);
        // All threads of a kernel read the same slots, so only host code may write them.
        if self.side.is_host() {
            for (index, result) in self.results_in(returned).into_iter().enumerate() {
                self.builder.store(self.as_word(result), self.slot(slots, index));
            }
        }
        self.hook(hooks::RETURNED, Role::Plain, &[]);
        self.builder.return_void();
        Ok(())
    }

    fn load_arguments(&self, function: Value, name: &str, slots: Value) -> Result<Vec<Value>, Error> {
        let mut arguments = Vec::new();
        for (index, parameter) in function.parameters().into_iter().enumerate() {
            let bytes = self.module.size_of(parameter.ty());
            if bytes > SLOT_BYTES as u64 {
                return Err(Error::Input(format!(
                    "parameter {index} of '{name}' has {bytes} bytes, above the limit of {SLOT_BYTES}"
                )));
            }
            arguments.push(self.builder.load(parameter.ty(), self.slot(slots, index)));
        }
        Ok(arguments)
    }

    /// A function with several results returns a struct of them. So are a complex number and a memref,
    /// whose sizes and strides are arrays.
    fn results_in(&self, returned: Value) -> Vec<Value> {
        if returned.ty().is_void() {
            return Vec::new();
        }
        let Some(count) = returned.ty().member_count() else { return vec![returned] };
        let fields = (0..count).map(|index| self.builder.extract_value(returned, index));
        fields.flat_map(|field| self.results_in(field)).collect()
    }
}
