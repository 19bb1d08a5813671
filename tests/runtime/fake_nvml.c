/* NVML's documented replies, for the real bindings to call. Card 0 answers everything, card 1 has
   no energy counter, and card 2 is split into two MIG slices (handles 10 and 11) that answer little.
   Handles are numbers plus one. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { OK = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7 };
typedef unsigned long long u64;
#define CARD (handle - 1)
#define NUMBER(name, value) \
  int name(long handle, unsigned *out) { *out = value; return CARD >= 10 ? NOT_SUPPORTED : OK; }

static long setting(const char *name) { return getenv(name) ? atol(getenv(name)) : 0; }

int nvmlInitWithFlags(unsigned flags) { return setting("FAKE_INIT_ERROR"); }
int nvmlSystemGetDriverVersion(char *out, unsigned size) { snprintf(out, size, "580.95"); return OK; }
int nvmlDeviceGetCount_v2(unsigned *out) { *out = 3; return OK; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, long *out) { *out = index + 1; return OK; }
int nvmlDeviceGetUUID(long handle, char *out, unsigned size) {
  snprintf(out, size, "%s-%ld-abc", CARD >= 10 ? "MIG" : "GPU", CARD); return OK;
}
int nvmlDeviceGetName(long handle, char *out, unsigned size) {
  snprintf(out, size, CARD >= 10 ? "H100 MIG 1g.10gb" : CARD ? "Tesla P100" : "H100"); return OK;
}
int nvmlDeviceGetMigMode(long handle, unsigned *now, unsigned *pending) {
  *now = *pending = CARD == 2; return CARD == 1 ? NOT_SUPPORTED : OK;
}
NUMBER(nvmlDeviceGetMaxMigDeviceCount, 7)
int nvmlDeviceGetMigDeviceHandleByIndex(long handle, unsigned index, long *out) {
  *out = 11 + index; return index < 2 ? OK : NOT_FOUND;
}
int nvmlDeviceGetUtilizationRates(long handle, unsigned *out) {
  out[0] = 97; out[1] = 40; return CARD >= 10 ? NOT_SUPPORTED : OK;
}
int nvmlDeviceGetMemoryInfo_v2(long handle, u64 *out) { out[4] = 3ULL << 30; return OK; }
NUMBER(nvmlDeviceGetPowerUsage, 250000)
NUMBER(nvmlDeviceGetPowerManagementDefaultLimit, 700000)
NUMBER(nvmlDeviceGetEnforcedPowerLimit, 700000 - setting("FAKE_MILLIWATTS_LESS"))
NUMBER(nvmlDeviceGetCurrPcieLinkGeneration, 5)
NUMBER(nvmlDeviceGetCurrPcieLinkWidth, 16)
int nvmlDeviceGetTemperature(long handle, int sensor, unsigned *out) { *out = 61; return OK; }
int nvmlDeviceGetClockInfo(long handle, int kind, unsigned *out) { *out = kind == 1 ? 1980 : 2619; return OK; }
int nvmlDeviceGetCurrentClocksEventReasons(long handle, u64 *out) { *out = setting("FAKE_REASONS"); return OK; }
int nvmlDeviceGetComputeRunningProcesses_v3(long handle, unsigned *count, void *out) {
  *count = setting("FAKE_PROCESSES"); return *count && !out ? INSUFFICIENT_SIZE : OK;
}
int nvmlDeviceGetTotalEnergyConsumption(long handle, u64 *millijoules) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  *millijoules = (now.tv_sec + now.tv_nsec / 1e9) * 300000; /* 300 W */
  return CARD ? NOT_SUPPORTED : OK;
}
