#include "caps/view.h"

CmView cm_view_packed(void *data, CmType type, int64_t width, int64_t height) {
  int size = cm_type_size(type);
  return (CmView){.data = data,
                  .width = width,
                  .height = height,
                  .stride = width * size,
                  .type = type,
                  .step = size};
}

CmValue cm_view_get(const CmView *view, int64_t x, int64_t y) {
  const void *cell = (const char *)view->data + y * view->stride + x * view->step;
  switch (view->type) {
  case CM_UINT8:
    return (CmValue){.i = *(const uint8_t *)cell};
  case CM_INT8:
    return (CmValue){.i = *(const int8_t *)cell};
  case CM_UINT16: {
    uint16_t stored = *(const uint16_t *)cell;
    return (CmValue){.i = (view->swapped ? __builtin_bswap16(stored) : stored) >> view->shift};
  }
  case CM_INT16:
    return (CmValue){.i = *(const int16_t *)cell};
  case CM_UINT32:
    return (CmValue){.i = *(const uint32_t *)cell};
  case CM_INT32:
    return (CmValue){.i = *(const int32_t *)cell};
  case CM_UINT64:
  case CM_INT64:
    return (CmValue){.u = *(const uint64_t *)cell};
  case CM_FLOAT16:
    return (CmValue){.f = cm_half_to_double(*(const uint16_t *)cell)};
  case CM_FLOAT32:
    return (CmValue){.f = *(const float *)cell};
  case CM_FLOAT64:
    return (CmValue){.f = *(const double *)cell};
  }
  __builtin_unreachable();
}
