// Each function fills one gap in MLIR's C API.

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Threading.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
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

// What a call calls: a symbol or a value. Neither is set for an op that is no call.
void wbOperationCallee(MlirOperation raw, MlirAttribute *symbol, MlirValue *value) {
  if (auto call = dyn_cast<CallOpInterface>(unwrap(raw))) {
    CallInterfaceCallable callee = call.getCallableForCallee();
    *symbol = wrap(Attribute(dyn_cast_if_present<SymbolRefAttr>(callee)));
    *value = wrap(dyn_cast_if_present<Value>(callee));
  }
}

// Each operand that an op with regions, or a terminator in them, hands on, and the value that it becomes.
void wbOperationFlows(MlirOperation raw, void (*report)(MlirOperation, size_t, MlirValue, void *),
                      void *data) {
  auto branch = dyn_cast<RegionBranchOpInterface>(unwrap(raw));
  if (!branch)
    return;
  RegionBranchSuccessorMapping mapping;
  branch.getSuccessorOperandInputMapping(mapping);
  for (auto &[operand, inputs] : mapping)
    for (Value input : inputs)
      report(wrap(operand->getOwner()), operand->getOperandNumber(), wrap(input), data);
}

// Traits and interfaces.
bool wbOperationIsIsolated(MlirOperation op) { return unwrap(op)->hasTrait<OpTrait::IsIsolatedFromAbove>(); }
bool wbOperationIsLoop(MlirOperation op) { return isa<LoopLikeOpInterface>(unwrap(op)); }

// The length of an LLVM array. Returns false for any other type.
bool wbTypeLLVMArrayLength(MlirType type, uint64_t *length) {
  auto array = dyn_cast<LLVM::LLVMArrayType>(unwrap(type));
  *length = array ? array.getNumElements() : 0;
  return bool(array);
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
