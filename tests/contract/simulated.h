/* The scenarios that need a GPU which a test controls. */
#pragma once

#include "tests/contract/suite.h"

extern const Scenario device_scenarios[], fault_scenarios[];
