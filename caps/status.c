#include "caps/status.h"

#include <stdarg.h>
#include <stdio.h>

bool cm_fail(CmStatus *status, CmCode code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  status->code = code;
  (void)vsnprintf(status->text, sizeof status->text, format, arguments);
  va_end(arguments);
  return false;
}
