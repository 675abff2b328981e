// Calls each function of programs.mlir on device pointers, as often as its argument says.

#include "programs.h"
#include <stdlib.h>

void begin_counting(void), end_counting(const char *name);

static float *const A = (float *)(1ull << 44), *const B = (float *)(2ull << 44), *const C = (float *)(3ull << 44);

static int axpy(void) { return wb_call_axpy(NULL, 2, A, 4096, B, 4096); }
static int matmul(void) { return wb_call_matmul(NULL, A, 64, 64, B, 64, 64, C, 64, 64); }

static int doubled(void) {
  wb_memref_1d_f32 y = {0};
  int status = wb_call_doubled(NULL, A, 4096, &y);
  wb_free_doubled(y.allocated);
  return status;
}

static void count(const char *name, int (*call)(void), int calls) {
  int status = call();
  begin_counting();
  while (calls--)
    status |= call();
  end_counting(name);
  if (status != WB_SUCCESS)
    exit(1);
}

int main(int argument_count, char **arguments) {
  int calls = atoi(arguments[1]);
  count("axpy", axpy, calls);
  count("matmul", matmul, calls);
  count("doubled", doubled, calls);
}
