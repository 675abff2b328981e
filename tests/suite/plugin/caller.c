// The C API as a caller in C uses it, well and badly.

#include "warpbound.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                                      \
  do {                                                                                                        \
    if (!(condition)) {                                                                                       \
      fprintf(stderr, "caller.c:%d: %s\n", __LINE__, #condition);                                             \
      exit(1);                                                                                                \
    }                                                                                                         \
  } while (0)

static const char *const fill = "func.func @fill(%m: memref<64xindex>) {\n"
                                "  scf.forall (%i) in (64) {\n"
                                "    memref.store %i, %m[%i] : memref<64xindex>\n"
                                "  } {mapping = [#gpu.thread<x>]}\n"
                                "  return\n"
                                "}\n";

static const WarpboundResult *compile(const char *source, const char *options) {
  const char *name = strstr(source, "define ") ? "in.ll" : "in.mlir";
  return warpboundCompileSource(mlirStringRefCreate(source, strlen(source)), name, options);
}

static bool has(MlirStringRef text, const char *part) {
  CHECK(text.data[text.length] == 0);
  return strstr(text.data, part);
}

static void fails(const WarpboundResult *result, WarpboundStatus status, const char *part) {
  if (result->status != status || !has(result->report, part)) {
    fprintf(stderr, "wanted %d and `%s`, but got %d and `%s`\n", status, part, result->status, result->report.data);
    exit(1);
  }
  CHECK(result->code.length == 0 && result->manifest.length == 0 && result->diagnostics);
  warpboundResultDestroy(result);
}

static void *gives_code_and_a_manifest(void *unused) {
  const WarpboundResult *result = compile(fill, "--chip sm_90");
  CHECK(result->status == WarpboundSuccess && !result->diagnostics && result->report.length == 0);
  CHECK(has(result->code, ".reqntid 64, 1, 1") && has(result->manifest, "\"fill_kernel\""));
  warpboundResultDestroy(result);
  return unused;
}

static void takes_the_flags_of_the_tool(void) {
  const WarpboundResult *result = compile(fill, " --chip=gfx1100\t--wave-size 64 --block 16 --emit mlir -g ");
  CHECK(has(result->code, "rocdl.workitem.id.x range <i32, 0, 16>") && has(result->code, "\"in.mlir\":3:5"));
  warpboundResultDestroy(result);

  result = compile(fill, "--chip gfx942 --emit lib");
  CHECK(memcmp(result->code.data, "\177ELF", 4) == 0 && result->code.length > strlen(result->code.data));
  CHECK(has(result->header, "wb_call_fill"));
  warpboundResultDestroy(result);
}

static void takes_llvm_ir(void) {
  const WarpboundResult *result = compile("declare i32 @llvm.gpu.thread.id.x()\n"
                                          "define spir_kernel void @last(ptr %out) {\n"
                                          "  %id = call i32 @llvm.gpu.thread.id.x()\n"
                                          "  store i32 %id, ptr %out\n"
                                          "  ret void\n"
                                          "}\n",
                                          "--chip sm_90 --max-block 96 --fast-math");
  CHECK(has(result->code, "%tid.x") && has(result->code, ".maxntid 96"));
  warpboundResultDestroy(result);
}

static void gives_diagnostics_as_data(void) {
  const WarpboundResult *result = compile("func.func private @f()\n func.func private @f()", "--chip sm_90");
  const WarpboundDiagnostic *error = result->diagnostics;
  CHECK(result->status == WarpboundInvalidInput && error->severity == WarpboundError && !error->next);
  CHECK(has(error->file, "in.mlir") && error->line == 2 && error->column == 2 && has(error->message, "redefinition"));
  CHECK(error->notes->severity == WarpboundNote && error->notes->line == 1 && !error->notes->next);
  warpboundResultDestroy(result);

  char source[1024];
  snprintf(source, sizeof source, "%s func.func @host() { scf.forall (%%i) in (9) {} return }", fill);
  result = compile(source, "--chip sm_90");
  CHECK(result->status == WarpboundSuccess && result->diagnostics->severity == WarpboundWarning);
  CHECK(result->diagnostics->line == 7 && has(result->report, "in.mlir:7:"));
  warpboundResultDestroy(result);
}

static void refuses_misuse(void) {
  fails(compile(fill, "--chip sm_90 --block 2048"), WarpboundRefused, "in.mlir:2:3: error: ");
  fails(compile(fill, NULL), WarpboundInvalidArgument, "names no chip");
  fails(compile(fill, "--chip sm_9"), WarpboundInvalidArgument, "sm_9");
  fails(compile(fill, "--chip sm_90 --help"), WarpboundInvalidArgument, "unexpected argument '--help'");
  fails(compile(fill, "--chip sm_90 --emit wav"), WarpboundInvalidArgument, "possible values: mlir, llvm");
  fails(compile("", "--chip sm_90"), WarpboundRefused, "no GPU code");
  fails(warpboundCompileSource(mlirStringRefCreate("(", 1), NULL, NULL), WarpboundInvalidInput, "<source>:1:");
  fails(warpboundCompileSource(mlirStringRefCreate(NULL, 1), NULL, NULL), WarpboundInvalidArgument, "null");
  fails(warpboundCompileModule((MlirModule){NULL}, NULL), WarpboundInvalidArgument, "null");
  CHECK(!warpboundRegisterContext((MlirContext){NULL}) && !warpboundRegisterDialects((MlirDialectRegistry){NULL}));
  warpboundResultDestroy(NULL);
}

int main(void) {
  CHECK(warpboundApiVersion() == WARPBOUND_API_VERSION);
  // The first calls come at once, and on small stacks.
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 128 << 10);
  pthread_t threads[3];
  for (int i = 0; i < 3; ++i)
    CHECK(pthread_create(&threads[i], &small, gives_code_and_a_manifest, NULL) == 0);
  for (int i = 0; i < 3; ++i)
    pthread_join(threads[i], NULL);

  CHECK(warpboundRegisterPasses());
  takes_the_flags_of_the_tool();
  takes_llvm_ir();
  gives_diagnostics_as_data();
  refuses_misuse();
}
