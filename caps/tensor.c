#include "caps/tensor.h"

#include <stdio.h>
#include <string.h>

/* Returns the rank, or 0. NNStreamer may write unused outer axes as 0. */
static int read_sizes(const char *text, int64_t sizes[CM_TENSOR_MAX_RANK]) {
  int rank = 0;
  do {
    text += strspn(text, " ");
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > 10 || rank == CM_TENSOR_MAX_RANK)
      return 0;
    sizes[rank] = 0;
    for (; digits > 0; digits--)
      sizes[rank] = 10 * sizes[rank] + (*text++ - '0');
    rank++;
    text += strspn(text, " ");
  } while (*text++ == ':');
  while (rank > 0 && sizes[rank - 1] == 0)
    rank--;
  return text[-1] == '\0' ? rank : 0;
}

bool cm_tensor_shape_parse(const char *text, CmTensorShape *shape) {
  int64_t sizes[CM_TENSOR_MAX_RANK];
  int rank = read_sizes(text, sizes), axes[2] = {0, 1}, found = 0;
  if (rank == 0)
    return false;
  if (rank == 1)
    sizes[rank++] = 1;
  for (int axis = 0; axis < rank; axis++) {
    if (sizes[axis] == 0 || sizes[axis] > INT32_MAX || (sizes[axis] > 1 && found == 2))
      return false;
    if (sizes[axis] > 1)
      axes[found++] = axis;
  }
  /* A lone size is a row on the innermost axis and a column on any other. */
  if (found == 1 && axes[0] > 0) {
    axes[1] = axes[0];
    axes[0]--;
  }
  *shape =
      (CmTensorShape){(int32_t)sizes[axes[0]], (int32_t)sizes[axes[1]], rank, axes[0], axes[1]};
  return true;
}

void cm_tensor_shape_print(const CmTensorShape *shape, char text[CM_TENSOR_TEXT_SIZE]) {
  size_t length = 0;
  for (int axis = 0; axis < shape->rank; axis++) {
    int32_t size = axis == shape->width_axis    ? shape->width
                   : axis == shape->height_axis ? shape->height
                                                : 1;
    length +=
        (size_t)snprintf(text + length, CM_TENSOR_TEXT_SIZE - length, axis ? ":%d" : "%d", size);
  }
}
