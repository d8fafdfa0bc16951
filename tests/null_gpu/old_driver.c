// A driver for CUDA 12.4, to stand under the real runtime as libcuda.so.1.
#include <string.h>

int cuInit(unsigned flags) { return 0; }

int cuDriverGetVersion(int* version) {
  *version = 12040;
  return 0;
}

int cuGetProcAddress_v2(const char* name, void** function, int version, unsigned long flags,
                        int* missing) {
  *function = 0;
  if (!strcmp(name, "cuInit")) *function = cuInit;
  if (!strcmp(name, "cuDriverGetVersion")) *function = cuDriverGetVersion;
  if (!strcmp(name, "cuGetProcAddress")) *function = cuGetProcAddress_v2;
  if (missing) *missing = !*function;
  return 0;
}
