/* NNStreamer's `dimensions` string: sizes separated by colons, the innermost first. */
#pragma once

#include "caps/plain.h"

CM_BEGIN_DECLS

enum { CM_TENSOR_MAX_RANK = 16, CM_TENSOR_TEXT_SIZE = 64 };

/* A matrix on two axes of a tensor whose other sizes are 1. */
typedef struct {
  int32_t width, height;
  int rank; /* 2 or more */
  int width_axis, height_axis;
} CmTensorShape;

/* False for anything but one tensor with at most two sizes above 1. */
bool cm_tensor_shape_parse(const char *text, CmTensorShape *shape);

void cm_tensor_shape_print(const CmTensorShape *shape, char text[CM_TENSOR_TEXT_SIZE]);

CM_END_DECLS
