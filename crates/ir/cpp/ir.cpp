// Each function fills one gap in MLIR's C API.

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Threading.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Interfaces/ViewLikeInterface.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;

extern "C" {
// Warnings and notes.
void wbEmitDiagnostic(bool isError, const MlirLocation *locations, const MlirStringRef *messages,
                      size_t count) {
  Location location = unwrap(locations[0]);
  InFlightDiagnostic diagnostic = isError ? emitError(location) : emitWarning(location);
  diagnostic << unwrap(messages[0]).str();
  for (size_t i = 1; i < count; ++i)
    diagnostic.attachNote(unwrap(locations[i])) << unwrap(messages[i]).str();
}

// Parsing a file's worth of ops under the file's name.
MlirModule wbParseModule(MlirContext context, MlirStringRef source, MlirStringRef name) {
  ParserConfig config(unwrap(context), /*verifyAfterParse=*/false);
  return wrap(parseSourceString<ModuleOp>(unwrap(source), config, unwrap(name)).release());
}

// Memory effects: 0 read, 1 write, 2 allocate, 3 free. Returns false if the op does not say.
bool wbOperationEffects(MlirOperation raw, void (*report)(int, MlirValue, void *), void *data) {
  auto op = dyn_cast<MemoryEffectOpInterface>(unwrap(raw));
  if (!op)
    return unwrap(raw)->hasTrait<OpTrait::HasRecursiveMemoryEffects>();
  SmallVector<MemoryEffects::EffectInstance> effects;
  op.getEffects(effects);
  for (auto &effect : effects) {
    auto *kind = effect.getEffect();
    report(isa<MemoryEffects::Read>(kind)       ? 0
           : isa<MemoryEffects::Write>(kind)    ? 1
           : isa<MemoryEffects::Allocate>(kind) ? 2
                                                : 3,
           wrap(effect.getValue()), data);
  }
  return true;
}

// The buffer that a view is of, or null.
MlirValue wbOperationViewSource(MlirOperation raw) {
  auto view = dyn_cast<ViewLikeOpInterface>(unwrap(raw));
  return wrap(view ? view.getViewSource() : Value());
}

// Properties that are not attributes.
bool wbOperationSetProperties(MlirOperation raw, MlirAttribute properties) {
  Operation *op = unwrap(raw);
  return succeeded(op->setPropertiesFromAttribute(unwrap(properties), [&] { return op->emitError(); }));
}

MlirAttribute wbOperationProperties(MlirOperation op) {
  return wrap(unwrap(op)->getPropertiesAsAttribute());
}

// Unlinking an op from use lists without freeing it.
void wbOperationDropReferences(MlirOperation op) { unwrap(op)->dropAllReferences(); }
void wbOperationDropUses(MlirOperation op) { unwrap(op)->dropAllDefinedValueUses(); }
void wbBlockDropUses(MlirBlock block) { unwrap(block)->dropAllDefinedValueUses(); }

// The symbols that an op names.
void wbOperationSymbolRefs(MlirOperation op, void (*report)(MlirAttribute, void *), void *data) {
  unwrap(op)->getAttrDictionary().walk<WalkOrder::PreOrder>([&](SymbolRefAttr symbol) {
    report(wrap(symbol), data);
    return WalkResult::skip();
  });
}

// The context's thread pool, with diagnostics kept in order.
void wbParallelFor(MlirContext context, size_t count, void (*work)(size_t, void *), void *data) {
  parallelFor(unwrap(context), 0, count, [&](size_t i) { work(i, data); });
}
}
