// A program that asks for traits before MLIR does, as the ops of a dialect of its own would. GCC then gives them
// other names than Clang has given them in libMLIR and the plugin.

#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "warpbound.h"

using namespace mlir;

int main() {
  TypeID::get<OpTrait::IsTerminator>();
  TypeID::get<OpTrait::IsIsolatedFromAbove>();
  TypeID::get<OpTrait::SymbolTable>();
  TypeID::get<OpTrait::HasRecursiveMemoryEffects>();

  std::string source;
  for (int next; (next = getchar()) != EOF;)
    source += char(next);
  auto *result = warpboundCompileSource({source.data(), source.size()}, "in.mlir", "--chip sm_90");
  fputs(result->report.data, stderr);
  fputs(result->code.data, stdout);
  return result->status;
}
