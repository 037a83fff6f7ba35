/* The filters on lines of `Real`. filters.h includes this for float and for double. */

static void TYPED(weigh)(const void *const *lines, const double *weights, int count, double divisor,
                         int length, void *to) {
  typedef VECTOR_OF(Real, VECTOR_BYTES) Vector;
  enum { WIDTH = VECTOR_BYTES / sizeof(Real), VECTORS = WIDTH < 16 ? 8 : 4 };
  for (int64_t x = 0; x < length; x += (int64_t)VECTORS * WIDTH) {
    Vector sums[VECTORS] = {0};
    for (int k = 0; k < count; k++) {
      const Vector *values = (const Vector *)((const Real *)lines[k] + x);
#pragma GCC unroll 8
      for (int i = 0; i < VECTORS; i++)
        sums[i] += (Real)weights[k] * values[i];
    }
#pragma GCC unroll 8
    for (int i = 0; i < VECTORS; i++) {
      if (divisor != 1)
        sums[i] /= (Real)divisor;
      ((Vector *)((Real *)to + x))[i] = sums[i];
    }
  }
}

static void TYPED(overwrite)(const uint8_t *restrict flags, double value, int length, void *line) {
  Real *restrict cells = line;
  for (int i = 0; i < length; i++)
    cells[i] = flags[i] ? (Real)value : cells[i];
}

static void TYPED(shares)(const uint8_t *restrict flags, int length, void *to) {
  for (int i = 0; i < length; i++)
    ((Real *)to)[i] = flags[i] ? 0 : 1;
}

static void TYPED(divide)(const void *divisors, int length, void *line) {
  for (int i = 0; i < length; i++)
    ((Real *)line)[i] /= ((const Real *)divisors)[i];
}

static void TYPED(laplacian)(const void *const *lines, int length, void *restrict to) {
  const Real *above = lines[0], *row = lines[1], *below = lines[2];
  for (int i = 0; i < length; i++)
    ((Real *)to)[i] = CM_LAPLACIAN(above + i, row + i, below + i);
}

SPECIALIZED bool TYPED(is_extreme)(Real x, Real y) {
  Real size = MATH(fabs)(x) + MATH(fabs)(y);
  return (size > CM_SOBEL_EDGE(Real)) | ((size < 1 / CM_SOBEL_EDGE(Real)) & (size > 0));
}

static void TYPED(sobel)(const void *const *lines, int length, void *restrict to) {
  const Real *above = lines[0], *row = lines[1], *below = lines[2];
  int has_extreme = 0;
  for (int i = 0; i < length; i++) {
    Real x = CM_SOBEL_X(above + i, row + i, below + i);
    Real y = CM_SOBEL_Y(above + i, row + i, below + i);
    ((Real *)to)[i] = MATH(sqrt)(x * x + y * y);
    has_extreme |= TYPED(is_extreme)(x, y);
  }
  for (int i = 0; has_extreme && i < length; i++) {
    Real x = CM_SOBEL_X(above + i, row + i, below + i);
    Real y = CM_SOBEL_Y(above + i, row + i, below + i);
    if (TYPED(is_extreme)(x, y))
      ((Real *)to)[i] = MATH(hypot)(x, y);
  }
}

#undef TYPED
#undef Real
#undef MATH
