// Gaps in MLIR's C API: named passes with options, and mlir-opt's driver.

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Support.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/MemoryBuffer.h"

#include <deque>

using namespace mlir;

struct OptionSpec {
  MlirStringRef name, help;
  bool isFlag;
};

struct PassSpec {
  MlirStringRef name, help;
  const OptionSpec *options;
  size_t optionCount;
  // Runs before any thread starts, so it may load dialects.
  void (*prepare)(MlirContext, const void *data);
  // An option that was not given has no text.
  bool (*run)(MlirOperation, const MlirStringRef *values, const void *data);
  const void *data;
};

namespace {
class RustPass : public OperationPass<> {
public:
  RustPass(PassSpec spec, TypeID id) : OperationPass<>(id), spec(spec) {
    for (const OptionSpec &option : ArrayRef(spec.options, spec.optionCount)) {
      llvm::cl::desc help(unwrap(option.help));
      if (option.isFlag)
        flags.emplace_back(*this, unwrap(option.name), help);
      else
        texts.emplace_back(*this, unwrap(option.name), help);
    }
  }
  StringRef getName() const override { return unwrap(spec.name); }
  StringRef getArgument() const override { return unwrap(spec.name); }
  StringRef getDescription() const override { return unwrap(spec.help); }
  std::unique_ptr<Pass> clonePass() const override {
    return std::make_unique<RustPass>(spec, getTypeID());
  }
  LogicalResult initialize(MLIRContext *context) override {
    spec.prepare(wrap(context), spec.data);
    return success();
  }
  void runOnOperation() override {
    SmallVector<MlirStringRef> values;
    size_t flag = 0, text = 0;
    for (const OptionSpec &option : ArrayRef(spec.options, spec.optionCount))
      values.push_back(wrap(option.isFlag ? StringRef(flags[flag++] ? "true" : "")
                                          : StringRef(texts[text++].getValue())));
    if (!spec.run(wrap(getOperation()), values.data(), spec.data))
      signalPassFailure();
  }

private:
  PassSpec spec;
  std::deque<Option<bool>> flags;
  std::deque<Option<std::string>> texts;
};

llvm::StringMap<PassAllocatorFunction> &factories() {
  static auto *all = new llvm::StringMap<PassAllocatorFunction>;
  return *all;
}

std::pair<std::string, std::string> optFiles;
} // namespace

extern "C" {
void wbRegisterPass(PassSpec spec) {
  static auto *ids = new TypeIDAllocator;
  TypeID id = ids->allocate();
  registerPass(factories()[unwrap(spec.name)] = [=] { return std::make_unique<RustPass>(spec, id); });
}

// One of our passes with its options, or null if they do not parse.
MlirPass wbCreatePass(MlirStringRef name, MlirStringRef options) {
  PassAllocatorFunction create = factories().lookup(unwrap(name));
  std::unique_ptr<Pass> pass = create ? create() : nullptr;
  if (!pass || failed(pass->initializeOptions(unwrap(options), [](const Twine &) { return failure(); })))
    return {nullptr};
  return wrap(pass.release());
}

// What PassManager::run does first, so that it can be done before threads start.
void wbLoadDependentDialects(MlirPassManager manager) {
  DialectRegistry registry;
  unwrap(manager)->getDependentDialects(registry);
  MLIRContext *context = unwrap(manager)->getContext();
  context->appendDialectRegistry(registry);
  for (StringRef name : registry.getDialectNames())
    context->getOrLoadDialect(name);
}

// The C API registers translations on a context only, and loads their dialects.
void wbRegisterTranslations(MlirDialectRegistry registry) {
  registerAllToLLVMIRTranslations(*unwrap(registry));
}

// Parses mlir-opt's flags. Returns false if they ask for a listing and no input.
bool wbOptParseFlags(int argc, const char **argv, MlirDialectRegistry registry,
                     MlirStringRef *input, MlirStringRef *output) {
  optFiles = registerAndParseCLIOptions(argc, const_cast<char **>(argv),
                                        "Warpbound's MLIR optimizer driver\n", *unwrap(registry));
  *input = wrap(StringRef(optFiles.first));
  *output = wrap(StringRef(optFiles.second));
  auto config = MlirOptMainConfig::createFromCLOptions();
  return !config.shouldShowDialects() && !config.shouldListPasses();
}

// Prints the dialects or passes that the flags ask for.
bool wbOptList(MlirDialectRegistry registry) {
  const char *name = "warpbound-opt";
  return succeeded(MlirOptMain(1, const_cast<char **>(&name), "-", "-", *unwrap(registry)));
}

// Runs mlir-opt on input that is already read. `output` is a path, or "-".
bool wbOptRun(MlirDialectRegistry registry, MlirStringRef source, MlirStringRef name,
              MlirStringRef output, int *writeError) {
  std::error_code error;
  llvm::raw_fd_ostream file(unwrap(output), error);
  bool ok = false;
  if (!error) {
    // Passes that print use llvm::outs(), and their text must stay in order.
    llvm::raw_fd_ostream &stream = unwrap(output) == "-" ? llvm::outs() : file;
    auto buffer = llvm::MemoryBuffer::getMemBuffer(unwrap(source), unwrap(name));
    ok = succeeded(MlirOptMain(stream, std::move(buffer), *unwrap(registry),
                               MlirOptMainConfig::createFromCLOptions()));
    stream.flush();
    error = stream.error();
    stream.clear_error();
  }
  *writeError = error.value();
  return ok;
}
}
