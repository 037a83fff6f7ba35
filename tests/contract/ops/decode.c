#include "tests/contract/subjects.h"

/* Decoding is a step of every element's upload, and no element of its own. */
const Stage decode_stages[] = {{0}};
