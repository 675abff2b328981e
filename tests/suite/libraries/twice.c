// Calls FUNCTION twice, each time on the contents of the files that it is given, and then saves those.
// ARGUMENTS lists as many of `buffers` as there are files.

#include "kernel.h"
#include <stdio.h>
#include <stdlib.h>

enum { MOST_BYTES = 1 << 24 };

int main(int count, char **files) {
  void *buffers[8];
  size_t bytes[8];
  for (int call = 0; call < 2; ++call) {
    for (int i = 0; i < count - 1; ++i) {
      FILE *file = fopen(files[i + 1], "rb");
      bytes[i] = fread(buffers[i] = malloc(MOST_BYTES), 1, MOST_BYTES, file);
      fclose(file);
    }
    if (FUNCTION(NULL, ARGUMENTS) != WB_SUCCESS)
      return 1;
  }
  for (int i = 0; i < count - 1; ++i) {
    FILE *file = fopen(files[i + 1], "wb");
    fwrite(buffers[i], 1, bytes[i], file);
    fclose(file);
  }
}
