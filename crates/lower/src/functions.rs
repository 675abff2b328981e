//! Turns a kernel into an `llvm.func`, and its buffers into pointers.

use crate::direct::is_llvm_value;
use warpbound_indices::{address_space, descriptor_type};
use warpbound_ir::{Attr, Builder, DYNAMIC, Diagnostic, Location, MemRef, Op, Symbols, Type, Value};
use warpbound_map::{Kernel, SHARED_ALIGNMENT};
use warpbound_ops::{Space, prelude::*};
use warpbound_target::Target;

/// The type that stock's conversion gives a value that is not a memref.
pub fn llvm_type(ty: Type<'_>) -> Option<Type<'_>> {
    let (context, text) = (ty.context(), || ty.to_string());
    if is_llvm_value(ty) || text().starts_with("!llvm.") {
        Some(ty)
    } else if let Some(bits) = ty.scalar_bits() {
        Some(context.int(bits))
    } else if let Some((shape, element)) = ty.old_vector() {
        let (last, outer) = shape.split_last().unwrap_or((&1, &[]));
        let row = format!("vector<{last}x{}>", llvm_type(element)?);
        Some(context.parse_type(
            &outer.iter().rev().fold(row, |inner, count| format!("!llvm.array<{count} x {inner}>")),
        ))
    } else {
        let part = text().strip_prefix("complex<")?.trim_end_matches('>').to_owned();
        Some(context.parse_type(&format!("!llvm.struct<({part}, {part})>")))
    }
}

/// PTX has no parameters of odd widths, so such an integer is passed as the bytes that hold it.
fn in_whole_bytes(ty: Type<'_>) -> Type<'_> {
    let is_integer = ty.is_signless() && !ty.is_index() && ty.int_bits() > Some(1);
    ty.old_layout().filter(|_| is_integer).map_or(ty, |(bytes, _)| ty.context().int(8 * bytes as u32))
}

/// Where a descriptor has its two pointers, its offset, its sizes and its strides.
pub fn field_positions(rank: usize) -> impl Iterator<Item = Vec<i64>> {
    (0..3)
        .map(|i| vec![i])
        .chain((3..5).flat_map(move |list| (0..rank as i64).map(move |dim| vec![list, dim])))
}

/// A memref, taken apart.
struct Descriptor<'a> {
    ty: MemRef<'a>,
    pointers: [Value<'a>; 2],
    /// The offset, sizes and strides, unless the type has them all.
    numbers: Vec<Value<'a>>,
}

impl<'a> Descriptor<'a> {
    fn field(&self, at: Builder<'a>, position: &[i64]) -> Option<Value<'a>> {
        let ((strides, offset), rank) = (self.ty.old_strides()?, self.ty.shape.len());
        let (known, number) = match *position {
            [pointer @ 0..=1] => return Some(self.pointers[pointer as usize]),
            [2] => (offset, 0),
            [3, dim] => (*self.ty.shape.get(dim as usize)?, 1 + dim as usize),
            [4, dim] => (*strides.get(dim as usize)?, 1 + rank + dim as usize),
            _ => return None,
        };
        if known == DYNAMIC {
            self.numbers.get(number).copied()
        } else {
            Some(at.int(at.context.int(64), known))
        }
    }

    /// Gives the users of `memref` the fields that they read. Others get a struct that is built at `at`.
    fn replace(&self, memref: Value<'a>, at: Builder<'a>) {
        for (user, _) in memref.old_uses() {
            let is_bridge = user.name() == "builtin.unrealized_conversion_cast";
            let readers = if is_bridge {
                user.result(0).old_uses().into_iter().map(|entry| entry.0).collect()
            } else {
                vec![user]
            };
            for reader in readers {
                let position = match reader.name() {
                    "llvm.extractvalue" => reader.ints("position"),
                    "memref.dim" if !is_bridge => reader.operand(1).constant().map(|dim| vec![3, dim]),
                    _ => None,
                };
                if let Some(field) = position.and_then(|position| self.field(at, &position)) {
                    reader.replace_with(&[at.bridge(field, reader.result(0).ty())]);
                }
            }
            if is_bridge && !user.is_used() {
                user.erase();
            }
        }
        if memref.is_used() {
            let (ty, rank) =
                (descriptor_type(self.pointers[0].ty(), self.ty.shape.len()), self.ty.shape.len());
            let mut whole = at.op("llvm.mlir.poison", &[]).value(ty);
            for position in field_positions(rank) {
                let field = self.field(at, &position);
                whole = at
                    .op("llvm.insertvalue", &[&[whole], field.as_slice()].concat())
                    .attr("position", at.context.i64s(&position))
                    .value(ty);
            }
            memref.replace_with(at.bridge(whole, memref.ty()));
        }
    }
}

pub struct Functions<'a> {
    pub target: Target,
    pub bare_pointers: bool,
    pub symbols: Symbols<'a>,
}

impl<'a> Functions<'a> {
    pub fn pointer_to(&self, ty: &MemRef<'a>) -> Option<Type<'a>> {
        address_space(ty, self.target)
            .filter(|_| ty.old_strides().is_some())
            .map(|space| ty.ty.context().pointer(space))
    }

    fn pointer_type(&self, at: Location<'a>, ty: &MemRef<'a>) -> Result<Type<'a>, Diagnostic<'a>> {
        self.pointer_to(ty)
            .ok_or_else(|| at.error(format!("{} has a memory space or layout that cannot be lowered", ty.ty)))
    }

    /// The type and size of a buffer that the kernel makes.
    fn storage(value: Value<'a>) -> Result<(MemRef<'a>, u64), Diagnostic<'a>> {
        let ty = value.ty().memref().filter(|ty| ty.is_row_major());
        ty.and_then(|ty| Some((ty.clone(), ty.bytes()?))).ok_or_else(|| {
            value
                .location()
                .error(format!("a buffer of type {} has no static size and default layout", value.ty()))
        })
    }

    fn point_at(
        &self,
        memref: Value<'a>,
        ty: MemRef<'a>,
        pointer: Value<'a>,
        at: Builder<'a>,
    ) -> Result<(), Diagnostic<'a>> {
        let pointer = at.old_cast("llvm.addrspacecast", pointer, self.pointer_type(memref.location(), &ty)?);
        Descriptor { ty, pointers: [pointer; 2], numbers: Vec::new() }.replace(memref, at);
        Ok(())
    }

    fn private_buffer(
        &self,
        memref: Value<'a>,
        alignment: Option<i64>,
        at: Builder<'a>,
    ) -> Result<(), Diagnostic<'a>> {
        let ((ty, bytes), context) = (Self::storage(memref)?, at.context);
        let alignment =
            alignment.unwrap_or(1).max(ty.element.old_layout().map_or(1, |layout| layout.1 as i64));
        let attrs = [
            ("elem_type", context.parse_type(&format!("!llvm.array<{bytes} x i8>")).as_attr()),
            ("alignment", context.i64(alignment)),
        ];
        // AMD's stack has an address space of its own, whatever the memref's is.
        let pointer = at
            .op("llvm.alloca", &[at.int(context.int(32), 1)])
            .old_attrs(attrs)
            .value(context.pointer(if self.target.is_amd() { 5 } else { 0 }));
        self.point_at(memref, ty, pointer, at)
    }

    fn shared_buffer(
        &mut self,
        memref: Value<'a>,
        alignment: i64,
        function: Op<'a>,
        at: Builder<'a>,
    ) -> Result<(), Diagnostic<'a>> {
        let ((ty, bytes), context) = (Self::storage(memref)?, at.context);
        let attrs = [
            ("global_type", context.parse_type(&format!("!llvm.array<{bytes} x i8>")).as_attr()),
            ("linkage", context.parse_attr("#llvm.linkage<internal>")),
            ("addr_space", context.i32(3)),
            ("alignment", context.i64(alignment)),
        ];
        let global = Builder::before(function)
            .located(memref.location())
            .op("llvm.mlir.global", &[])
            .old_attrs(attrs)
            .regions(1)
            .build();
        let name = self.symbols.define(global, "__wb_shared");
        self.point_at(
            memref,
            ty,
            at.op("llvm.mlir.addressof", &[])
                .attr("global_name", context.symbol(name))
                .value(context.pointer(3)),
            at,
        )
    }

    /// Lowers the `memref.alloca`s of any function.
    pub fn lower_allocas(&self, function: Op<'a>) -> Result<(), Diagnostic<'a>> {
        let is_static = |op: Op<'a>| {
            op.name() == "memref.alloca"
                && op
                    .result(0)
                    .ty()
                    .memref()
                    .is_some_and(|ty| ty.space() != Space::Workgroup && ty.bytes().is_some())
        };
        for op in function.find(is_static) {
            self.private_buffer(op.result(0), op.int("alignment"), Builder::before(op))?;
            op.erase();
        }
        Ok(())
    }

    /// The parameters that stand for one argument.
    pub fn parameter_types(
        &self,
        argument: Type<'a>,
        at: Location<'a>,
    ) -> Result<Vec<Type<'a>>, Diagnostic<'a>> {
        let refuse = |reason: &str| at.error(format!("a kernel cannot take {}{reason}", argument));
        let Some(ty) = argument.memref() else {
            return Ok(vec![llvm_type(argument).ok_or_else(|| refuse(""))?]);
        };
        let pointer = self.pointer_type(at, &ty)?;
        if !self.bare_pointers {
            return Ok([vec![pointer; 2], vec![ty.ty.context().int(64); 1 + 2 * ty.shape.len()]].concat());
        }
        let is_static = !ty.shape.contains(&DYNAMIC)
            && ty
                .old_strides()
                .is_some_and(|(strides, offset)| offset != DYNAMIC && !strides.contains(&DYNAMIC));
        is_static
            .then(|| vec![pointer])
            .ok_or_else(|| refuse(" as a bare pointer: its shape and layout must be static"))
    }

    /// Moves the code of `old` into `function`, whose parameters have `types` for each of `arguments`.
    /// Returns an op that marks the start of that code, for the caller to erase.
    pub fn move_body(
        old: Op<'a>,
        function: Op<'a>,
        arguments: Vec<Value<'a>>,
        types: Vec<Vec<Type<'a>>>,
    ) -> Op<'a> {
        let context = old.context();
        let entry = function.region(0).add_block();
        old.body().ops().into_iter().for_each(|op| entry.append(op));
        old.region(0).blocks().into_iter().skip(1).rev().for_each(|block| block.move_after(entry));

        // The first op may be replaced on the way, so new ops go before a marker.
        let marker = Builder::at_start(entry, old.location())
            .op("llvm.mlir.poison", &[])
            .results([context.int(1)])
            .build();
        let at = Builder::before(marker);
        for (argument, types) in arguments.into_iter().zip(types) {
            let parts: Vec<_> =
                types.into_iter().map(|ty| entry.add_argument(ty, argument.location())).collect();
            match argument.ty().memref() {
                Some(ty) => Descriptor {
                    ty,
                    pointers: [parts[0], parts[1.min(parts.len() - 1)]],
                    numbers: parts.into_iter().skip(2).collect(),
                }
                .replace(argument, at),
                None if parts[0].ty().int_bits() > argument.ty().int_bits()
                    && argument.ty().is_signless() =>
                {
                    argument.replace_with(at.old_cast("llvm.trunc", parts[0], argument.ty()))
                }
                None => argument.replace_with(at.bridge(parts[0], argument.ty())),
            }
        }
        marker
    }

    pub fn lower_kernel(&mut self, kernel: Op<'a>) -> Result<(), Diagnostic<'a>> {
        let ([arguments, shared, private], context) = (Kernel(kernel).arguments(), kernel.context());
        let types = arguments
            .iter()
            .map(|&argument| self.parameter_types(in_whole_bytes(argument.ty()), argument.location()))
            .collect::<Result<Vec<_>, _>>()?;
        let attr_of = |list: &str, i: usize| kernel.attr(list).and_then(|all| all.items().get(i).copied());
        let mut attrs = kernel.old_discardable_attrs();
        attrs.retain(|attr| !matches!(attr.0, "workgroup_attributions" | SHARED_ALIGNMENT));
        let known = ["known_block_size", "known_grid_size", "known_cluster_size"].into_iter().zip([
            "gpu.known_block_size",
            "gpu.known_grid_size",
            "gpu.known_cluster_size",
        ]);
        attrs.extend(
            known
                .filter(|names| !kernel.has(names.1))
                .filter_map(|(old, new)| Some((new, kernel.attr(old)?))),
        );
        attrs.push(("function_type", context.llvm_function(&types.concat(), None).as_attr()));
        if kernel.has("arg_attrs") {
            // A memref's attributes describe the pointer that accesses use.
            let for_llvm = |i: usize| {
                attr_of("arg_attrs", i)
                    .map(Attr::old_entries)
                    .unwrap_or_default()
                    .into_iter()
                    .filter(|entry| entry.0.starts_with("llvm."))
                    .collect::<Vec<_>>()
            };
            let each = types.iter().enumerate().flat_map(|(i, parts)| {
                (0..parts.len()).map(move |part| {
                    if part == usize::from(parts.len() > 1) { for_llvm(i) } else { Vec::new() }
                })
            });
            attrs.push((
                "arg_attrs",
                context.array(&each.map(|entries| context.old_dictionary(&entries)).collect::<Vec<_>>()),
            ));
        }
        let function = Builder::before(kernel).op("llvm.func", &[]).old_attrs(attrs).regions(1).build();
        let marker = Self::move_body(kernel, function, arguments, types);
        let at = Builder::before(marker);
        let alignment = |list, i| attr_of(list, i).and_then(|attrs| attrs.get("llvm.align")?.int());
        let asked = kernel.ints(SHARED_ALIGNMENT).unwrap_or_default();
        let wanted = |(i, buffer): (usize, Value<'a>)| {
            let (ty, bytes) = Self::storage(buffer)?;
            // As wide as vector accesses want, but a divisor of the size.
            let natural = (1 << bytes.trailing_zeros().min(4))
                .max(ty.element.old_layout().map_or(1, |layout| layout.1 as i64));
            Ok((
                buffer,
                alignment("workgroup_attrib_attrs", i).max(asked.get(i).copied()).unwrap_or(1).max(natural),
            ))
        };
        let mut shared = shared
            .into_iter()
            .enumerate()
            .filter(|entry| entry.1.is_used())
            .map(wanted)
            .collect::<Result<Vec<_>, Diagnostic<'a>>>()?;
        // In this order no padding is needed between them.
        shared.sort_by_key(|entry| -entry.1);
        for (buffer, alignment) in shared {
            self.shared_buffer(buffer, alignment, function, at)?;
        }
        for (i, buffer) in private.into_iter().enumerate() {
            self.private_buffer(buffer, alignment("private_attrib_attrs", i), at)?;
        }
        for end in
            function.blocks().filter_map(|block| block.terminator()).filter(|end| end.name() == "gpu.return")
        {
            Builder::before(end).op("llvm.return", &[]).build();
            end.erase();
        }
        marker.erase();
        kernel.erase();
        Ok(())
    }
}
