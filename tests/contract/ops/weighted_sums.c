#include "tests/contract/subjects.h"

/* Weights come from a file of one size, and the cases change the frames'. They take the same way
 * through cudareduce as the beam does. */
const Stage weighted_sums_stages[] = {{0}};
