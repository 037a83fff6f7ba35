#include "tests/contract/suite.h"

#include <unistd.h>

GST_PLUGIN_STATIC_DECLARE(cudamatrix);

enum { CASE_SECONDS = 120, LONG_CASE_SECONDS = 900 };

typedef struct {
  Trial trial;
  const Scenario *scenario;
} Case;

/* These scenarios run once more as NAME-in-lists. */
static const gchar *const also_in_lists[] = {"buffers-outlive-the-element",
                                             "event-order",
                                             "every-way",
                                             "faults-when-staged",
                                             "flush-at-any-moment",
                                             "new-shapes-in-flight",
                                             "pool-of-few-buffers",
                                             NULL};

static GPtrArray *cases;

/* GLib abandons its table of quarks whenever that grows, and makes the first before main(). So
 * leaks count from the end of gst_init(). */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
__attribute__((section(".preinit_array"), used)) static void (*ignore_leaks)(void) = __lsan_disable;
#define COUNT_LEAKS() __lsan_enable()
#else
#define COUNT_LEAKS()
#endif

void suite_init(int *argc, char ***argv) {
  cases = g_ptr_array_new_with_free_func(g_free);
  g_test_init(argc, argv, NULL);
  /* A registry that is being rebuilt loads other people's plugins, which may warn. */
  GLogLevelFlags fatal = g_log_set_always_fatal(G_LOG_FATAL_MASK);
  gst_init(NULL, NULL);
  g_log_set_always_fatal(fatal);
  COUNT_LEAKS();
  GST_PLUGIN_STATIC_REGISTER(cudamatrix);
}

static const gchar *why_skipped(const Case *test) {
  const Backend *backend = test->trial.backend;
  const gchar *absent = backend->absent ? backend->absent() : NULL;
  if (absent)
    return absent;
  if (test->scenario->scope == ONCE_IF_LONG &&
      g_strcmp0(g_getenv("CUDAMATRIX_LONG_TESTS"), "1") != 0)
    return "a long test: set CUDAMATRIX_LONG_TESTS=1";
  g_autoptr(GstElementFactory) view = gst_element_factory_find("matrixview");
  return test->trial.subject->output == OUTPUT_PICTURES && !view ? "built without matrixview"
                                                                 : NULL;
}

static void run_case(gconstpointer data) {
  const Case *test = data;
  const gchar *reason = why_skipped(test);
  if (reason) {
    g_test_skip(reason);
    return;
  }
  /* Ends a call into the plugin that never returns. */
  alarm(test->scenario->scope == ONCE_IF_LONG ? LONG_CASE_SECONDS : CASE_SECONDS);
  test->scenario->run(&test->trial);
  if (test->trial.backend->check_clean)
    test->trial.backend->check_clean();
  alarm(0);
}

static void add_case(const Scenario *scenario, Trial trial) {
  Case *test = g_memdup2(&(Case){trial, scenario}, sizeof(Case));
  g_autofree gchar *name = g_strconcat(scenario->name, trial.in_lists ? "-in-lists" : "", NULL);
  g_autofree gchar *path = scenario->scope >= ONCE
                               ? g_strdup_printf("/%s/%s", trial.backend->name, name)
                               : g_strdup_printf("/%s/%s/%s/%u", trial.backend->name, name,
                                                 trial.subject->name, trial.depth);
  g_ptr_array_add(cases, test);
  g_test_add_data_func(path, test, run_case);
}

static gboolean is_in_scope(Scope scope, const Subject *subject, guint depth) {
  if (scope >= ONCE)
    return subject == subject_named("cudareduce") && depth == 2;
  if (scope == ONE_ELEMENT && subject_length(subject) > 1)
    return FALSE;
  return !subject->follower || (scope == EVERY_SUBJECT && depth == 2);
}

void suite_add(const Backend *backend, const Scenario *scenarios) {
  for (const Scenario *scenario = scenarios; scenario->name; scenario++) {
    for (const Subject *subject = all_subjects(); subject->name; subject++) {
      for (guint depth = 1; depth <= 4; depth *= 2) {
        if (!is_in_scope(scenario->scope, subject, depth))
          continue;
        add_case(scenario, (Trial){backend, subject, depth, FALSE});
        if (g_strv_contains(also_in_lists, scenario->name) && depth <= 2)
          add_case(scenario, (Trial){backend, subject, depth, TRUE});
      }
    }
  }
}

void suite_add_contract(const Backend *backend) {
  const Scenario *tables[] = {order_scenarios,     flow_scenarios, lifetime_scenarios,
                              pipeline_scenarios,  file_scenarios, endurance_scenarios,
                              gathering_scenarios, batch_scenarios};
  for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
    suite_add(backend, tables[i]);
}

int suite_run(void) {
  int status = g_test_run();
  remove_scratch();
  g_ptr_array_unref(cases);
  gst_deinit(); /* where the leak tracer reports */
  return status;
}

gchar *trial_describe(const Trial *trial) {
  GString *text = g_string_new(NULL);
  for (guint i = 0; trial->subject->stages[i]; i++) {
    const Stage *stage = trial->subject->stages[i];
    g_string_append_printf(text, "%s%s name=stage%u %s=%s backend=%s frames-in-flight=%u",
                           i ? " ! " : "", stage->description, i, stage->property,
                           stage->settings[0], trial->backend->property, trial->depth);
  }
  if (trial->subject->follower)
    g_string_append_printf(text, " ! %s", trial->subject->follower);
  return g_string_free(text, FALSE);
}

guint trial_capacity(const Trial *trial) {
  return trial->depth > 1 ? subject_length(trial->subject) * (trial->depth + 1) : 0;
}

void linger(void) {
  g_usleep(2000);
}

void dither(void) {
  gint time = g_test_rand_int_range(-100, 400);
  if (time > 0)
    g_usleep((gulong)time);
}
