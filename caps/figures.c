#include "caps/reduce.h" /* PLACEHOLDER */
