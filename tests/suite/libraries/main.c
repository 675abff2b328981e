// Calls the library of program.mlir on a mock of CUDA, or with -DHIP of HIP. Its argument names a case.

#include "program.h"
#include "program.h"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s; %s\n", __LINE__, #condition, wb_error_increment()), exit(3)))

#ifdef HIP
#define cuMemAlloc_v2 hipMalloc
#define cuMemFree_v2 hipFree
#define cuMemcpyHtoDAsync_v2 hipMemcpyHtoDAsync
#define cuMemcpyDtoHAsync_v2 hipMemcpyDtoHAsync
#define cuStreamSynchronize hipStreamSynchronize
#define cuCtxGetDevice hipGetDevice
int hipInit(unsigned), hipSetDevice(int);
static void enter(int gpu) { hipInit(0), hipSetDevice(gpu); }
static void leave(void) {}
#else
int cuInit(unsigned), cuCtxCreate_v2(void **, unsigned, int), cuCtxDestroy_v2(void *), cuCtxGetCurrent(void **);
static void *context;
static void enter(int gpu) { cuInit(0), cuCtxCreate_v2(&context, 0, gpu); }
static void leave(void) { cuCtxDestroy_v2(context); }
#endif
int cuMemAlloc_v2(int32_t **, size_t), cuMemFree_v2(void *), cuStreamSynchronize(void *), cuCtxGetDevice(int *);
int cuMemcpyHtoDAsync_v2(void *, const void *, size_t, void *), cuMemcpyDtoHAsync_v2(void *, const void *, size_t, void *);
int mock_resources(void);

enum { COUNT = 64, BYTES = COUNT * sizeof(int32_t), THREADS = 8, CALLS = 200 };
static void *const STREAM = (void *)0x50;

static bool all_are(const int32_t *x, int32_t value) {
  for (int i = 0; i < COUNT; ++i)
    if (x[i] != value)
      return false;
  return true;
}

static bool all_on_device_are(const int32_t *x, int32_t value, void *stream) {
  int32_t copy[COUNT];
  cuMemcpyDtoHAsync_v2(copy, x, BYTES, stream);
  cuStreamSynchronize(stream);
  return all_are(copy, value);
}

static int32_t *zeros_on_device(void *stream) {
  static const int32_t zeros[COUNT];
  int32_t *x;
  cuMemAlloc_v2(&x, BYTES);
  cuMemcpyHtoDAsync_v2(x, zeros, BYTES, stream);
  return x;
}

static bool fails_with(int status, int expected, const char *words) {
  return status == expected && strstr(wb_error_increment(), words);
}

static void host_memory(void) {
  int32_t x[COUNT] = {0};
  CHECK(wb_call_increment(NULL, x) == WB_SUCCESS && all_are(x, 1));
  CHECK(wb_call_increment(NULL, x) == WB_SUCCESS && all_are(x, 2));
  _mlir_ciface_increment(&(wb_memref_1d_i32){x, x, 0, {COUNT}, {1}});
  CHECK(all_are(x, 3));
}

static void device_memory(void) {
  enter(0);
  int32_t *x = zeros_on_device(STREAM);
  for (int call = 0; call < 3; ++call)
    CHECK(wb_call_increment(STREAM, x) == WB_SUCCESS);
  CHECK(all_on_device_are(x, 3, STREAM));
  cuMemFree_v2(x);
  wb_unload_increment();
  leave();
}

static void results(void) {
  int32_t x[COUNT] = {0}, last;
  wb_memref_1d_i32 y;
  CHECK(wb_call_successor(NULL, x, &y, &last) == WB_SUCCESS);
  CHECK(all_are(x, 0) && all_are(y.aligned + y.offset, 1) && y.sizes[0] == COUNT && last == 1);
  wb_results_successor both;
  _mlir_ciface_successor(&both, &y);
  CHECK(all_are(both.result0.aligned, 2) && both.result1 == 2);
  free(both.result0.allocated);
  wb_free_successor(y.allocated);

  enter(0);
  int32_t *on_device = zeros_on_device(STREAM);
  int resources = 0;
  for (int call = 0; call < 10; ++call) {
    CHECK(wb_call_successor(STREAM, on_device, &y, &last) == WB_SUCCESS);
    CHECK(all_on_device_are(y.aligned, 1, STREAM) && last == 1);
    wb_free_successor(y.allocated);
    CHECK(call == 0 || mock_resources() == resources);
    resources = mock_resources();
  }
  cuMemFree_v2(on_device);
  wb_unload_increment();
  leave();
}

static void weights(void) {
  int32_t x[COUNT] = {0};
  for (int call = 0; call < 3; ++call)
    CHECK(wb_call_weighs(NULL, x, COUNT) == WB_SUCCESS);
}

static void parameters(void) {
  enter(0);
  int32_t *m = zeros_on_device(STREAM);
  CHECK(wb_call_mixed(STREAM, -2, 1.0, 0x3c00, 0x01020304, 0x0506, -2.0f, (float *)m + 1, 7, 9) == WB_SUCCESS);
  cuMemFree_v2(m);
  wb_unload_increment();
  leave();
}

int32_t callback(int32_t x) { return x + 1; }

static void values(void) {
  bool flag;
  int8_t small;
  uint16_t brain;
  double wide;
  float pair[2] = {1, 2};
  CHECK(wb_call_main(NULL, false, -3, 0xc100, pair, &flag, &small, &brain, &wide, pair) == WB_SUCCESS);
  CHECK(flag && small == -6 && brain == 0xc020 && wide == -2.5 && pair[0] == 1 && pair[1] == -2);
  CHECK(_mlir_ciface_memcpy(0.5) == true && _mlir_ciface_memcpy(-0.5) == false);

  float m[6] = {0, 1, 2, 3, 4, 5}, element;
  wb_memref_1d_f32 row;
  CHECK(wb_call_last____row_(NULL, m, 2, 3, &row) == WB_SUCCESS);
  m[4] = -1;
  CHECK(row.sizes[0] == 3 && row.aligned[row.offset + 1] == 4);
  wb_free_last____row_(row.allocated);
  CHECK(wb_call_second(NULL, &m[5], &element) == WB_SUCCESS && element == 3);
  CHECK(_mlir_ciface_rank(&(wb_memref_unranked){1, &(wb_memref_1d_f32){m, m, 0, {6}, {1}}}) == 1);
  CHECK(wb_call_greets(NULL, 41) == WB_SUCCESS);
}

// Each has a stream, and fails now and then with a message of its own.
static void *work(void *stream) {
  int32_t x[COUNT] = {0};
  char words[32];
  snprintf(words, sizeof words, "is %zu,", 2000 + (size_t)stream);
  for (int call = 1; call <= CALLS; ++call) {
    CHECK(wb_call_increment(stream, x) == WB_SUCCESS && all_are(x, call));
    if (call % 10 == 0)
      CHECK(fails_with(wb_call_weighs(stream, (int32_t[COUNT]){0}, 2000 + (size_t)stream), WB_ILLEGAL_LAUNCH, words));
  }
  return NULL;
}

static void threads(void) {
  pthread_t all[THREADS];
  for (size_t i = 0; i < THREADS; ++i)
    pthread_create(&all[i], NULL, work, (char *)STREAM + i);
  for (size_t i = 0; i < THREADS; ++i)
    pthread_join(all[i], NULL);
}

static void contexts(void) {
  int32_t x[COUNT] = {0};
  int gpu;
  CHECK(wb_call_increment(NULL, x) == WB_SUCCESS);
#ifndef HIP
  void *current;
  CHECK(cuCtxGetCurrent(&current) == 0 && !current);
#endif
  enter(1);
  CHECK(wb_call_increment(NULL, x) == WB_SUCCESS && wb_call_increment(NULL, x) == WB_SUCCESS);
  wb_unload_increment();
  CHECK(cuCtxGetDevice(&gpu) == 0 && gpu == 1 && all_are(x, 3));
  leave();
}

// The second context gets the handle of the first.
static void destroyed_context(void) {
  int32_t x[COUNT] = {0};
  for (int call = 1; call <= 2; ++call) {
    enter(0);
    CHECK(wb_call_increment(NULL, x) == WB_SUCCESS && all_are(x, call));
    leave();
  }
}

static void failures(void) {
  int32_t x[COUNT] = {0};
  wb_memref_1d_i32 y = {0};
  int resources = 0;
  for (int round = 0; round < 5; ++round) {
    CHECK(fails_with(wb_call_asserts(NULL, x, false, &y), WB_FAILED_ASSERTION, "the host is not content"));
    CHECK(strstr(wb_error_asserts(), "program.mlir:") && !y.allocated);
    CHECK(fails_with(wb_call_fails(NULL, x), WB_FAILED_ASSERTION, "failed in a kernel"));
    CHECK(fails_with(wb_call_weighs(NULL, x, 1025), WB_ILLEGAL_LAUNCH, "block size x is 1025"));
    CHECK(fails_with(wb_call_increment(NULL, NULL), WB_BAD_BUFFER, "null"));
    CHECK(fails_with(wb_call_hungry(NULL, x, 1ll << 40), WB_OUT_OF_MEMORY, "no room for 4398046511104 bytes"));
    CHECK(round == 0 || mock_resources() == resources);
    resources = mock_resources();
  }
  memset(x, 0, BYTES);
  CHECK(wb_call_increment(NULL, x) == WB_SUCCESS && all_are(x, 1));
}

// MOCK_MEMORY has room for one of these at a time.
static void little_memory(void) {
  int32_t x[COUNT] = {0};
  for (int64_t count = 150000; count <= 240000; count += 30000)
    CHECK(wb_call_hungry(NULL, x, count) == WB_SUCCESS);
}

static void wrong_chip(void) {
  CHECK(fails_with(wb_call_increment(NULL, (int32_t[COUNT]){0}), WB_WRONG_CHIP, getenv("MOCK_CHIP")));
}

static void stock_failure(void) {
  int32_t x[COUNT] = {0};
  wb_memref_1d_i32 y;
  _mlir_ciface_asserts(&y, &(wb_memref_1d_i32){x, x, 0, {COUNT}, {1}}, false);
}

int main(int count, char **arguments) {
#define CASE(name) \
  if (count == 2 && strcmp(arguments[1], #name) == 0) \
  return name(), wb_unload_increment(), 0
  CASE(host_memory);
  CASE(device_memory);
  CASE(results);
  CASE(weights);
  CASE(parameters);
  CASE(values);
  CASE(threads);
  CASE(contexts);
  CASE(destroyed_context);
  CASE(failures);
  CASE(little_memory);
  CASE(wrong_chip);
  CASE(stock_failure);
  return 2;
}
