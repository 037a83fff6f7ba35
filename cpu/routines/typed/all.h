/* The loops over cells of one type. Included once for each, with these defined:
 *   TYPED(name)  the function's name for the type
 *   TYPE, Cell   its CmType, and its C type
 *   Rank         an integer type of the same size, which for an integer is Cell
 *   Column       what holds the sum of CM_COLUMN_ROWS cells
 *   Sum          what holds the sum of CM_BATCH cells, for the exact types */

SPECIALIZED bool TYPED(is)(CmType type) {
  return type == TYPE;
}

SPECIALIZED CmValue TYPED(value)(Cell cell) {
  return cm_type_is_float(TYPE) ? (CmValue){.f = (double)cell}
         : TYPED(is)(CM_UINT64) ? (CmValue){.u = (uint64_t)cell}
                                : (CmValue){.i = (int64_t)cell};
}

SPECIALIZED Cell TYPED(cell)(CmValue value) {
  return cm_type_is_float(TYPE) ? (Cell)value.f : (Cell)value.i;
}

SPECIALIZED Rank TYPED(last_rank)(void) {
  return (Rank)(UINT64_MAX >> (64 - 8 * sizeof(Rank) + cm_type_is_signed(TYPE)));
}

/* Turns a float's bits into an integer in the same order, with NaN at both ends, and back. */
SPECIALIZED Rank TYPED(flip)(Rank bits) {
  if (!cm_type_is_float(TYPE))
    return bits;
  return (Rank)(bits ^ ((bits >> (8 * sizeof(Rank) - 1)) & TYPED(last_rank)()));
}

SPECIALIZED Rank TYPED(bits)(Cell cell) {
  Rank bits;
  memcpy(&bits, &cell, sizeof bits);
  return bits;
}

SPECIALIZED CmValue TYPED(ranked_value)(Rank rank) {
  Rank bits = TYPED(flip)(rank);
  Cell cell;
  memcpy(&cell, &bits, sizeof cell);
  return TYPED(value)(cell);
}

SPECIALIZED double TYPED(number)(Cell cell) {
  if (sizeof(Cell) == 8 && !cm_type_is_float(TYPE))
    return double_of_long((uint64_t)cell, TYPED(is)(CM_INT64));
  return (double)cell;
}

#include "cpu/routines/typed/convert.h"
#include "cpu/routines/typed/extremes.h"
#include "cpu/routines/typed/sums.h"
#include "cpu/routines/typed/sweep.h"

enum { TYPED(column_size) = sizeof(Column) };

#undef TYPED
#undef TYPE
#undef Cell
#undef Rank
#undef Column
#undef Sum
