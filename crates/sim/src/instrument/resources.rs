//! AMD's buffer resources, whose accesses the hardware checks against a size.
//!
//! A resource and a fat pointer into it both become a *handle* of the runtime. A buffer intrinsic becomes
//! an ordinary access through such a pointer, so that only those need to be modelled.

use super::{
    instrumenter::Instrumenter,
    ir::{Type, Value},
    vendors::ResourceOp,
};
use crate::{runtime::hooks, tables::Role};

impl Instrumenter<'_> {
    /// Replaces a call if it makes or uses a resource, and says whether it does.
    pub fn try_resource_call(&mut self, call: Value, name: &str) -> bool {
        let Some(op) = self.instruction_set.and_then(|set| set.resource_op(name)) else { return false };
        match (op, &call.arguments()[..]) {
            (ResourceOp::Make, fields @ [_, _, _, _]) => {
                self.replace_by_hook(call, hooks::MAKE_RESOURCE, Role::Plain, fields);
            }
            (ResourceOp::Load, &[resource, offset, scalar_offset, _cache]) => {
                let pointer = self.fat_pointer([resource, offset, scalar_offset], call.ty());
                let load = self.builder.load_unaligned(call.ty(), pointer);
                self.visit_instruction(load);
                call.replace_with(load);
            }
            (ResourceOp::Store, &[value, resource, offset, scalar_offset, _cache]) => {
                let pointer = self.fat_pointer([resource, offset, scalar_offset], value.ty());
                let store = self.builder.store_unaligned(value, pointer);
                self.visit_instruction(store);
                call.erase();
            }
            (ResourceOp::Update(operation), &[value, resource, offset, scalar_offset, _cache]) => {
                let pointer = self.fat_pointer([resource, offset, scalar_offset], value.ty());
                let update = self.builder.atomic_update(operation, pointer, value);
                self.visit_instruction(update);
                call.replace_with(update);
            }
            (ResourceOp::CompareAndSwap, &[value, expected, resource, offset, scalar_offset, _cache]) => {
                let pointer = self.fat_pointer([resource, offset, scalar_offset], value.ty());
                let swap = self.builder.compare_and_swap(pointer, expected, value);
                let old = self.builder.extract_value(swap, 0);
                self.visit_instruction(swap);
                call.replace_with(old);
            }
            _ => return false,
        }
        true
    }

    /// Where an intrinsic touches a value of type `data`, given its resource and its two offsets.
    fn fat_pointer(&mut self, [resource, offset, scalar_offset]: [Value; 3], data: Type) -> Value {
        let size = self.word(self.module.stored_size_of(data));
        let handle = self.hook(hooks::RESOURCE_OFFSET, Role::Plain, &[resource, offset, scalar_offset, size]);
        self.word_as(handle, self.module.pointer_in(self.fat_pointer_space().unwrap_or_default()))
    }

    /// Whether a pointer is a handle, and no simulated address.
    pub fn is_fat(&self, pointer: Value) -> bool {
        self.fat_pointer_space() == Some(pointer.ty().address_space())
    }

    fn fat_pointer_space(&self) -> Option<u32> {
        self.instruction_set?.fat_pointer_space()
    }
}
