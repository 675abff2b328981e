//! Builds the outline: a stand-in for each function and for each global that code names.
//!
//! A stand-in has the name, the linkage and the launch attributes of its original. A kernel's has its parameters
//! too. `stand_in` fills in the bodies.

use super::{
    Checked, Foreign,
    carried::carry,
    ir::{self, Slot, Value},
    operations::Operation,
    parameters::{BY_VALUE, alignment_in_place, in_place},
    portable::WHOLE_BLOCKS,
    stand_in::Body,
    targets::features_of,
};
use llvm_sys::{LLVMLinkage::*, LLVMTypeKind::*};
use mlir_sys::{MlirStringRef, mlirLocationFileLineColGet, mlirOperationSetLocation};
use warpbound_ir::{Attr, Builder, Context, NamedAttr, Op, Position, Type};
use warpbound_ops::{
    Dialect, attrs, gpu,
    llvm::{self, CConv, Linkage},
    prelude::*,
};

/// The name of the `gpu.module`.
const MODULE: &str = "kernels";

/// The name of a stand-in that nothing calls, and that names all functions whose address a global holds.
const INITIAL_VALUES: &str = "wb.initial_values";

/// Metadata with a kernel's only block.
pub const EXACT_BLOCK: &str = "reqd_work_group_size";

/// The attributes of a function that LLVM will add checks to, which need hidden inputs on AMD.
const SANITIZERS: [&str; 5] =
    ["sanitize_address", "sanitize_thread", "sanitize_memory", "sanitize_hwaddress", "sanitize_memtag"];

/// Whether a function's string attribute is one that the pipeline reads and writes.
pub fn is_about_launches(name: &str) -> bool {
    name.starts_with("nvvm.") || name.starts_with("amdgpu-") || name == WHOLE_BLOCKS
}

/// See [`Foreign::outline`].
pub fn build<'a>(foreign: &Foreign, at: Builder<'a>) -> Checked<Op<'a>> {
    at.context.load(&[Dialect::Arith, Dialect::Gpu, Dialect::Llvm, Dialect::Simt]);
    let device = gpu::Module::new(at, MODULE).build();
    place(*device, &foreign.position(foreign.kernel_functions().first().copied()));
    carry(*device, &foreign.module.to_bitcode());
    let outline =
        Outline { foreign, at: Builder::at_end(device.body_region().add_block(), device.location()) };

    let variables = foreign.module.variables();
    for &variable in variables.iter().filter(|variable| variable.is_used()) {
        outline.add_variable(variable);
    }
    for function in foreign.module.functions().into_iter().filter(|function| !function.is_intrinsic()) {
        match Operation::of_helper(function) {
            Some(operation) => outline.add_helper(function, operation),
            None => outline.add_function(function)?,
        }
    }
    outline.add_initial_values(&variables);
    Ok(*device)
}

/// Gives an op its place in the source.
pub fn place(op: Op<'_>, position: &Position) {
    let file = MlirStringRef { data: position.file.as_ptr().cast(), length: position.file.len() };
    // SAFETY: the op is ours to change, and its context copies the name.
    unsafe {
        let location =
            mlirLocationFileLineColGet(op.context().to_raw(), file, position.line, position.column);
        mlirOperationSetLocation(op.to_raw(), location);
    }
}

/// `!llvm.array<bytes x i8>`.
pub fn bytes_type(context: Context<'_>, bytes: u64) -> Type<'_> {
    context.parse_type(&format!("!llvm.array<{bytes} x i8>"))
}

/// The same type in MLIR, if it is one of data.
pub fn mlir_type(context: Context<'_>, ty: ir::Type) -> Option<Type<'_>> {
    let parts: Option<Vec<_>> =
        ty.parts().into_iter().map(|part| Some(mlir_type(context, part)?.to_string())).collect();
    let parts = parts?.join(", ");
    let text = match ty.kind() {
        LLVMIntegerTypeKind => return ty.int_bits().map(|bits| context.int(bits)),
        LLVMPointerTypeKind => return ty.pointer_space().map(|space| context.pointer(space)),
        LLVMHalfTypeKind => "f16".into(),
        LLVMBFloatTypeKind => "bf16".into(),
        LLVMFloatTypeKind => "f32".into(),
        LLVMDoubleTypeKind => "f64".into(),
        LLVMVectorTypeKind => format!("vector<{}x{parts}>", ty.length()?),
        LLVMArrayTypeKind => format!("!llvm.array<{} x {parts}>", ty.length()?),
        LLVMStructTypeKind if ty.is_packed() => format!("!llvm.struct<packed ({parts})>"),
        LLVMStructTypeKind if ty.is_sized() => format!("!llvm.struct<({parts})>"),
        _ => return None,
    };
    Some(context.parse_type(&text))
}

/// An outline that is being built.
struct Outline<'f, 'a> {
    foreign: &'f Foreign,
    /// At the end of the `gpu.module`.
    at: Builder<'a>,
}

impl<'a> Outline<'_, 'a> {
    /// Only its room matters.
    fn add_variable(&self, variable: Value) {
        let layout = self.foreign.module.layout();
        let ty = variable.value_type();
        let alignment = if variable.alignment() == 0 { layout.alignment(ty) } else { variable.alignment() };
        llvm::MlirGlobal::new(
            self.at,
            bytes_type(self.at.context, layout.bytes(ty)),
            &variable.name(),
            Linkage::External,
        )
        .addr_space(variable.ty().pointer_space().map(i64::from))
        .alignment(i64::from(alignment))
        .build();
    }

    fn add_function(&self, function: Value) -> Checked {
        let context = self.at.context;
        let is_kernel = function.is_defined() && function.symbol().is_kernel();
        let mut types = Vec::new();
        for parameter in function.parameters().into_iter().filter(|_| is_kernel) {
            let refusal =
                || self.foreign.refusal(Some(function), format!("a kernel cannot take {}", parameter.ty()));
            types.push(mlir_type(context, parameter.ty()).ok_or_else(refusal)?);
        }
        let stand_in = llvm::Func::new(self.at, &function.name(), context.llvm_function(&types, None))
            .linkage(linkage_of(function))
            .passthrough(launch_attributes(context, function))
            .target_features(ptx_version(context, function))
            .build();
        place(*stand_in, &self.foreign.position(Some(function)));
        if is_kernel {
            self.describe_kernel(stand_in, function)?;
        }
        if function.is_defined() {
            Body::new(self.foreign, stand_in, &types).mirror(function);
        }
        Ok(())
    }

    fn describe_kernel(&self, stand_in: llvm::Func<'a>, kernel: Value) -> Checked {
        let context = self.at.context;
        let result = kernel.value_type().result();
        let is_variadic = kernel.value_type() != result.function(&parameter_types(kernel));
        if is_variadic || result.kind() != LLVMVoidTypeKind {
            let message = "a kernel must return void and take a fixed number of parameters";
            return Err(self.foreign.refusal(Some(kernel), message));
        }
        stand_in.set_attr(attrs::gpu::KERNEL, context.unit());
        stand_in.set_c_conv(CConv::from_number(kernel.convention().into()).unwrap_or(CConv::C));
        if let Some(operands) = kernel.metadata(EXACT_BLOCK) {
            let sizes: Option<Vec<_>> =
                operands.iter().map(|size| size.constant()?.try_into().ok()).collect();
            stand_in.set_attr(llvm::Func::REQD_WORK_GROUP_SIZE, context.i32s(&sizes.unwrap_or_default()));
        }
        let positions = 0..kernel.parameters().len();
        let attributes: Vec<_> =
            positions.map(|position| self.parameter_attributes(kernel, position)).collect();
        if !attributes.is_empty() {
            stand_in.set_arg_attrs(context.array(&attributes));
        }
        Ok(())
    }

    /// What decides a parameter's room.
    fn parameter_attributes(&self, kernel: Value, position: usize) -> Attr<'a> {
        let context = self.at.context;
        let layout = self.foreign.module.layout();
        let Some(ty) = in_place(kernel, position) else { return context.dictionary(&[]) };
        let kind = if kernel.has(Slot::Parameter(position), BY_VALUE) { "llvm.byval" } else { "llvm.byref" };
        let alignment = alignment_in_place(kernel, position, ty, layout);
        context.dictionary(&[
            NamedAttr { name: kind, value: bytes_type(context, layout.bytes(ty)).as_attr() },
            NamedAttr { name: attrs::llvm::ALIGN, value: context.i64(alignment.into()) },
        ])
    }

    /// The body is the operation itself. An argument that is a constant is one there too, where lowering can see it.
    fn add_helper(&self, helper: Value, operation: Operation) {
        let context = self.at.context;
        let types: Vec<_> =
            parameter_types(helper).into_iter().filter_map(|ty| mlir_type(context, ty)).collect();
        let signature = context.llvm_function(&types, mlir_type(context, helper.value_type().result()));
        let function = llvm::Func::new(self.at, &helper.name(), signature).linkage(Linkage::Internal).build();
        let call = helper.calls().first().copied();
        place(*function, &self.foreign.position(call));

        let block = function.body().add_block();
        let at = Builder::at_end(block, function.location());
        let given = call.map(Value::arguments).unwrap_or_default();
        let mut arguments = Vec::new();
        for (position, &ty) in types.iter().enumerate() {
            let parameter = block.add_argument(ty, at.location);
            let constant = given.get(position).and_then(|argument| argument.constant());
            arguments.push(constant.map_or(parameter, |constant| at.int(ty, constant)));
        }
        let result = operation.build(at, &arguments);
        llvm::Return::new(at).arg(result).build();
    }

    fn add_initial_values(&self, variables: &[Value]) {
        let signature = self.at.context.llvm_function(&[], None);
        let stand_in = llvm::Func::new(self.at, INITIAL_VALUES, signature).linkage(Linkage::Internal).build();
        let values = variables.iter().flat_map(|variable| variable.operands());
        Body::new(self.foreign, stand_in, &[]).mirror_constants(values.chain(self.foreign.module.aliases()));
    }
}

fn parameter_types(function: Value) -> Vec<ir::Type> {
    function.parameters().into_iter().map(Value::ty).collect()
}

/// All that matters is whether other modules can call it, and whether a linker may replace it.
fn linkage_of(function: Value) -> Linkage {
    match function.linkage() {
        _ if !function.is_defined() => Linkage::External,
        LLVMInternalLinkage | LLVMPrivateLinkage => Linkage::Internal,
        LLVMExternalLinkage => Linkage::External,
        _ => Linkage::Weak,
    }
}

/// As a `passthrough` list.
fn launch_attributes(context: Context<'_>, function: Value) -> Option<Attr<'_>> {
    let mut items = Vec::new();
    for attribute in function.strings().into_iter().filter(|attribute| is_about_launches(&attribute.name)) {
        let name = context.string(&attribute.name);
        items.push(if attribute.value.is_empty() {
            name
        } else {
            context.array(&[name, context.string(&attribute.value)])
        });
    }
    let sanitizers = SANITIZERS.into_iter().filter(|name| function.has(Slot::Function, name));
    items.extend(sanitizers.map(|name| context.string(name)));
    (!items.is_empty()).then(|| context.array(&items))
}

/// NVIDIA's back end ignores a function's features, so the version of PTX among them must become the module's.
fn ptx_version(context: Context<'_>, function: Value) -> Option<Attr<'_>> {
    let versions = features_of(function)
        .into_iter()
        .filter_map(|feature| feature.strip_prefix("+ptx")?.parse::<u32>().ok());
    // A later compiler may know later versions than our back end does.
    let version = versions.max()?;
    let known = crate::ptx::VERSIONS.iter().rfind(|&&known| known <= version)?;
    Some(context.parse_attr(&format!("#llvm.target_features<[\"+ptx{known}\"]>")))
}
