/* How code below the plugin reports a failure: it returns false or NULL and fills a status. */
#pragma once

#include "caps/plain.h"

CM_BEGIN_DECLS

typedef enum {
  CM_OK,
  CM_ERROR_INPUT,     /* the job cannot be done on this frame */
  CM_ERROR_MEMORY,    /* host, pinned or device memory ran out */
  CM_ERROR_NO_DEVICE, /* no CUDA in this build, no driver or no GPU */
  CM_ERROR_DEVICE,    /* a device is there, and failed */
} CmCode;

typedef struct {
  CmCode code;
  char text[512]; /* for the user: names the cause */
} CmStatus;

/* Fills the status and returns false. */
bool cm_fail(CmStatus *status, CmCode code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

CM_END_DECLS
