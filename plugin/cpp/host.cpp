// The gaps in MLIR's C API that matter inside another program.

#include "mlir-c/Dialect/SCF.h"
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Pass/PassRegistry.h"
#include "llvm/Support/CommandLine.h"

#include <dlfcn.h>

using namespace mlir;
namespace cl = llvm::cl;

// mlir-opt makes a flag of each pass before it reads its command line, and so before it loads a plugin.
// All those flags are values of one list, whose type MLIR keeps private. These have its layout.
namespace {
struct PassFlag {
  const PassRegistryEntry *pass = nullptr;
  StringRef options;
};
} // namespace

template <> struct cl::OptionValue<PassFlag> final : cl::OptionValueBase<PassFlag, /*isClass=*/true> {
  OptionValue(const PassFlag &flag) : flag(flag) {}
  void anchor() override {}
  PassFlag flag;
};

namespace {
using PassFlags = cl::list<PassFlag, bool, cl::parser<PassFlag>>;

// Whether the values in a list are as far apart as ours, and one that is known reads as it should.
bool hasOurLayout(cl::generic_parser_base &values, StringRef known) {
  auto address = [&](unsigned i) { return reinterpret_cast<const char *>(&values.getOptionValue(i)); };
  constexpr ptrdiff_t nameAndHelp = 2 * sizeof(StringRef);
  if (values.getNumOptions() < 2 || address(1) - address(0) != nameAndHelp + sizeof(cl::OptionValue<PassFlag>))
    return false;
  auto &value = static_cast<const cl::OptionValue<PassFlag> &>(values.getOptionValue(values.findOption(known)));
  return value.flag.pass == PassInfo::lookup(known);
}

// A trait's TypeID goes by its name, which GCC and Clang spell differently. The program and libMLIR share one
// variable for it, which the first to ask sets by its own spelling. The plugin has its own variables, by
// libMLIR's spelling. So libMLIR must be the first, for each trait that our C++ or MLIR's C API asks about.
bool settleTraits() {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  mlirDialectHandleLoadDialect(mlirGetDialectHandle__scf__(), wrap(&context));
  OperationName module("builtin.module", &context), branch("scf.if", &context), yield("scf.yield", &context);
  return module.hasTrait<OpTrait::IsIsolatedFromAbove>() && module.hasTrait<OpTrait::SymbolTable>() &&
         branch.hasTrait<OpTrait::HasRecursiveMemoryEffects>() && yield.hasTrait<OpTrait::IsTerminator>();
}

// A program with a static MLIR lends the plugin some of its functions, in place of libMLIR's.
bool usesSharedMlir() {
  Dl_info owner;
  return dladdr(reinterpret_cast<void *>(&registerMLIRContextCLOptions), &owner) &&
         StringRef(owner.dli_fname).contains("libMLIR");
}

// Set as the plugin is loaded, which is before the code of a program that links it runs.
const bool sharesTraits = usesSharedMlir() && settleTraits();
} // namespace

extern "C" {
// Gives a registered pass a flag, if the program has flags for passes and none for this one.
void wbAddPassFlag(MlirStringRef name) {
  constexpr StringLiteral known = "canonicalize";
  cl::Option *list = cl::getRegisteredOptions().lookup(known);
  if (!list || list->hasArgStr() || cl::getRegisteredOptions().count(unwrap(name)))
    return;
  auto &values = static_cast<PassFlags *>(list)->getParser();
  const PassInfo *pass = PassInfo::lookup(unwrap(name));
  if (hasOurLayout(values, known))
    values.addLiteralOption(pass->getPassArgument(), PassFlag{pass, {}}, pass->getPassDescription());
}

// Whether the program has registered all of stock's passes, which includes its named pipelines.
bool wbHasStockPipelines() { return PassPipelineInfo::lookup("sparsifier"); }

bool wbUsesSharedMlir() { return usesSharedMlir(); }
bool wbSharesTraits() { return sharesTraits; }

// The C API appends a registry to a context only.
void wbAppendRegistry(MlirDialectRegistry from, MlirDialectRegistry to) { unwrap(from)->appendTo(*unwrap(to)); }
}
