//! Contexts: registering dialects, parsing, and making types and attributes.

use crate::{
    Attr, Failed, NamedAttr, Type,
    edit::{self, Parsed},
    ffi::{call, handle, string_ref},
};
use melior::{dialect::DialectRegistry, ir::Module};
use mlir_sys::{MlirContext, MlirNamedAttribute};

handle! {
    /// Owns types and attributes.
    Context(MlirContext)
}

/// Adds stock's dialects and translations, and ours, to a registry.
pub fn register_dialects(registry: &DialectRegistry) {
    use warpbound_dialects::ffi::{wbRegisterSimt, wbRegisterTransformOps};
    melior::utility::register_all_dialects(registry);
    call!(wbRegisterTranslations(registry.to_raw()));
    call!(wbRegisterSimt(registry.to_raw()));
    call!(wbRegisterTransformOps(registry.to_raw(), crate::transform::apply));
}

/// Parses text or bytecode, and does not verify it. Problems go to the context's diagnostic handlers.
pub fn parse_module<'c>(
    context: &'c melior::Context,
    source: &[u8],
    name: &str,
) -> Result<Module<'c>, Failed> {
    // The lexer reads one byte past the end.
    let terminated = [source, &[0]].concat();
    let source = string_ref(&terminated[..source.len()]);
    let raw = edit::with_stack(|| call!(wbParseModule(context.to_raw(), source, string_ref(name))));
    // SAFETY: the parser hands over ownership.
    unsafe { Module::from_option_raw(raw) }.ok_or(Failed)
}

impl<'a> Context<'a> {
    /// Loads registered dialects by name. Not while other threads use the context.
    pub fn load_named(self, names: &[&str]) {
        for name in names {
            call!(mlirContextGetOrLoadDialect(self.raw, string_ref(name)));
        }
    }

    /// `index`.
    pub fn index(self) -> Type<'a> {
        Type::expect(call!(mlirIndexTypeGet(self.raw)))
    }

    /// A signless integer type.
    pub fn int(self, bits: u32) -> Type<'a> {
        Type::expect(call!(mlirIntegerTypeGet(self.raw, bits)))
    }

    /// An LLVM pointer.
    pub fn pointer(self, address_space: u32) -> Type<'a> {
        Type::expect(call!(mlirLLVMPointerTypeGet(self.raw, address_space)))
    }

    /// A builtin function type.
    pub fn function(self, inputs: &[Type<'a>], results: &[Type<'a>]) -> Type<'a> {
        Type::expect(call!(mlirFunctionTypeGet(
            self.raw,
            inputs.len() as isize,
            inputs.as_ptr().cast(),
            results.len() as isize,
            results.as_ptr().cast()
        )))
    }

    /// An LLVM function type.
    pub fn llvm_function(self, inputs: &[Type<'a>], result: Option<Type<'a>>) -> Type<'a> {
        let result = result.map_or(call!(mlirLLVMVoidTypeGet(self.raw)), |ty| ty.raw);
        Type::expect(call!(mlirLLVMFunctionTypeGet(
            result,
            inputs.len() as isize,
            inputs.as_ptr().cast(),
            false
        )))
    }

    /// The type that `text` spells, which must be well formed.
    #[track_caller]
    pub fn parse_type(self, text: &str) -> Type<'a> {
        let parse = || call!(mlirTypeParseGet(self.raw, string_ref(&format!("{text}\0")[..text.len()]))).ptr;
        Type::expect(mlir_sys::MlirType { ptr: edit::remembered_parse(self, Parsed::Type, text, parse) })
    }

    /// The attribute that `text` spells, which must be well formed.
    #[track_caller]
    pub fn parse_attr(self, text: &str) -> Attr<'a> {
        let parse =
            || call!(mlirAttributeParseGet(self.raw, string_ref(&format!("{text}\0")[..text.len()]))).ptr;
        Attr::expect(mlir_sys::MlirAttribute { ptr: edit::remembered_parse(self, Parsed::Attr, text, parse) })
    }

    /// The unit attribute.
    pub fn unit(self) -> Attr<'a> {
        Attr::expect(call!(mlirUnitAttrGet(self.raw)))
    }

    /// `true` or `false`.
    pub fn bool(self, value: bool) -> Attr<'a> {
        Attr::expect(call!(mlirBoolAttrGet(self.raw, value.into())))
    }

    /// An `i32` attribute.
    pub fn i32(self, value: i32) -> Attr<'a> {
        self.int(32).attr(value.into())
    }

    /// An `i64` attribute.
    pub fn i64(self, value: i64) -> Attr<'a> {
        self.int(64).attr(value)
    }

    /// A string attribute.
    pub fn string(self, text: &str) -> Attr<'a> {
        Attr::expect(call!(mlirStringAttrGet(self.raw, string_ref(text))))
    }

    /// `@name`.
    pub fn symbol(self, name: &str) -> Attr<'a> {
        Attr::expect(call!(mlirFlatSymbolRefAttrGet(self.raw, string_ref(name))))
    }

    /// `@outer::@inner`.
    pub fn nested_symbol(self, outer: &str, inner: &str) -> Attr<'a> {
        let inner = self.symbol(inner).raw;
        Attr::expect(call!(mlirSymbolRefAttrGet(self.raw, string_ref(outer), 1, &inner)))
    }

    /// `array<i32: ...>`.
    pub fn i32s(self, values: &[i32]) -> Attr<'a> {
        Attr::expect(call!(mlirDenseI32ArrayGet(self.raw, values.len() as isize, values.as_ptr())))
    }

    /// `array<i64: ...>`.
    pub fn i64s(self, values: &[i64]) -> Attr<'a> {
        Attr::expect(call!(mlirDenseI64ArrayGet(self.raw, values.len() as isize, values.as_ptr())))
    }

    /// `[...]`.
    pub fn array(self, items: &[Attr<'a>]) -> Attr<'a> {
        Attr::expect(call!(mlirArrayAttrGet(self.raw, items.len() as isize, items.as_ptr().cast())))
    }

    /// `{...}`. The names must differ.
    pub fn dictionary(self, entries: &[NamedAttr<'a>]) -> Attr<'a> {
        let named: Vec<_> = entries.iter().map(|entry| self.named(entry.name, entry.value)).collect();
        Attr::expect(call!(mlirDictionaryAttrGet(self.raw, named.len() as isize, named.as_ptr())))
    }

    pub(crate) fn named(self, name: &str, attr: Attr<'a>) -> MlirNamedAttribute {
        MlirNamedAttribute { name: call!(mlirIdentifierGet(self.raw, string_ref(name))), attribute: attr.raw }
    }
}
