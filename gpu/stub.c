/* Stands in for the CUDA back end in a build without nvcc. */
#include "gpu/gpu.h"

static CmDevice *open_device(const CmDeviceRequest *request, CmStatus *status) {
  cm_fail(
      status, CM_ERROR_NO_DEVICE,
      "this build has no CUDA code; install the CUDA toolkit, put nvcc on PATH and build again");
  return NULL;
}

const CmBackend cm_gpu_backend = {.name = "cuda", .open = open_device};
