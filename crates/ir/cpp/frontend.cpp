// The gaps in MLIR's C API that matter where a frontend's IR and errors meet ours.

#include "mlir/CAPI/Diagnostics.h"
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Diagnostics.h"

using namespace mlir;

static constexpr StringLiteral bugMark = "warpbound.bug";

extern "C" {
// Whether a context has registered an op's name. It only compares addresses, so the op may be of a
// context that is gone.
bool wbContextRegistersOperation(MlirContext context, MlirOperation op) {
  OperationName name = unwrap(op)->getName();
  return llvm::any_of(unwrap(context)->getRegisteredOperations(),
                      [&](OperationName known) { return known == name; });
}

// Whether a context owns an op's name and all its types, attributes and locations, to any depth.
// The ops in its regions do not count, but their blocks' arguments do.
bool wbContextOwnsOperation(MlirContext rawContext, MlirOperation rawOp) {
  MLIRContext *context = unwrap(rawContext);
  Operation *op = unwrap(rawOp);
  bool owns = op->getName().getContext() == context;

  AttrTypeWalker walker;
  walker.addWalk([&](Type type) { owns &= type.getContext() == context; });
  walker.addWalk([&](Attribute attr) { owns &= attr.getContext() == context; });
  walker.addWalk([&](AffineMapAttr map) {
    for (AffineExpr result : map.getValue().getResults())
      result.walk([&](AffineExpr part) { owns &= part.getContext() == context; });
  });

  NamedAttrList attrs(op->getRawDictionaryAttrs());
  if (op->getPropertiesStorageSize())
    op->getName().populateInherentAttrs(op, attrs);
  for (NamedAttribute attr : attrs) {
    walker.walk(attr.getName());
    walker.walk(attr.getValue());
  }
  walker.walk(LocationAttr(op->getLoc()));
  for (Type type : op->getResultTypes())
    walker.walk(type);
  for (Region &region : op->getRegions())
    for (Block &block : region)
      for (BlockArgument argument : block.getArguments()) {
        walker.walk(argument.getType());
        walker.walk(LocationAttr(argument.getLoc()));
      }
  return owns;
}

// A diagnostic's metadata, which here marks an error as a bug of ours.
void wbEmitBug(MlirLocation location, MlirStringRef message) {
  InFlightDiagnostic error = emitError(unwrap(location)) << unwrap(message).str();
  error.getUnderlyingDiagnostic()->getMetadata().emplace_back(StringRef(bugMark));
}

bool wbDiagnosticIsBug(MlirDiagnostic diagnostic) {
  return llvm::any_of(unwrap(diagnostic).getMetadata(), [](const DiagnosticArgument &mark) {
    return mark.getKind() == DiagnosticArgument::DiagnosticArgumentKind::String &&
           mark.getAsString() == bugMark;
  });
}
}
