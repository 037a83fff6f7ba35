#include "caps/region.h" /* PLACEHOLDER */
