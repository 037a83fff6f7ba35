#include "cpu/cpu.h" /* PLACEHOLDER */
