// A stand-in for stock's GPU runtime, with no kernels. Work on a stream is only done when the host waits for it.

#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct { char *to; const char *from; size_t bytes; uint32_t pattern; } Work;

static Work queue[64];
static int queued;

static void drain(void) {
  for (Work *work = queue; work < queue + queued; ++work)
    for (size_t i = 0; i < work->bytes; ++i)
      work->to[i] = work->from ? work->from[i] : work->pattern >> 8 * (i % 4);
  queued = 0;
}

static void enqueue(Work work) {
  assert(queued < 64);
  queue[queued++] = work;
}

void *mgpuStreamCreate(void) { return calloc(1, 1); }
void mgpuStreamDestroy(void *stream) { free(stream); }
void mgpuStreamSynchronize(void *stream) { drain(); }
void mgpuStreamWaitEvent(void *stream, void *event) {}
void *mgpuEventCreate(void) { return calloc(1, 1); }
void mgpuEventDestroy(void *event) { free(event); }
void mgpuEventRecord(void *event, void *stream) {}

void *mgpuMemAlloc(uint64_t bytes, void *stream, int is_shared) { return memset(malloc(bytes), 0xCD, bytes); }
void mgpuMemFree(void *memory, void *stream) { free(memory); }
void mgpuMemcpy(void *to, void *from, size_t bytes, void *stream) { enqueue((Work){to, from, bytes, 0}); }
void mgpuMemset32(void *to, uint32_t value, size_t count, void *stream) { enqueue((Work){to, NULL, 4 * count, value}); }

void printI64(int64_t value) { printf("%ld", (long)value); }
void printF32(float value) { printf("%g", value); }
void printOpen(void) { printf("( "); }
void printComma(void) { printf(", "); }
void printClose(void) { printf(" )"); }
void printNewline(void) { printf("\n"); }
