// warpbound compile axpy.mlir --chip sm_90 --emit lib -o libaxpy.so --header axpy.h
// cc axpy.c -I. -L. -laxpy -Wl,-rpath,'$ORIGIN' -o axpy

#include "axpy.h"
#include <stdio.h>

int main(void) {
  float x[4] = {1, 2, 3, 4};
  float y[4] = {10, 20, 30, 40};
  // Pointers to device memory would do as well.
  if (wb_call_axpy(NULL, 2.0f, x, 4, y, 4) != WB_SUCCESS) {
    fprintf(stderr, "axpy: %s\n", wb_error_axpy());
    return 1;
  }
  printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
  return 0;
}
