/* The suite on the CPU and on the simulated GPU. */
#include "tests/contract/simulated.h"

#include "tests/fake/fake.h"

static void expect_nothing_left(void) {
  FakeCounts counts = fake_counts();
  g_assert_cmpint(counts.device_bytes, ==, 0);
  g_assert_cmpint(counts.pinned_bytes, ==, 0);
  g_assert_cmpint(counts.objects, ==, 0);
}

static gint64 device_bytes(void) {
  return fake_counts().device_bytes;
}

int main(int argc, char **argv) {
  static const Backend cpu = {"cpu", "cpu", .thrift = 1, .check_clean = expect_nothing_left};
  static const Backend simulated = {"simulated",
                                    "cuda",
                                    .discrete = TRUE,
                                    .thrift = 1,
                                    .device_bytes = device_bytes,
                                    .check_clean = expect_nothing_left};
  suite_init(&argc, &argv);
  suite_add_contract(&cpu);
  suite_add(&cpu, patient_scenarios);
  suite_add(&cpu, host_scenarios);
  suite_add_contract(&simulated);
  suite_add(&simulated, device_scenarios);
  suite_add(&simulated, fault_scenarios);
  return suite_run();
}
