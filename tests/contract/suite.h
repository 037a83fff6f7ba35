/* Runs each scenario as a case /BACKEND/SCENARIO/SUBJECT/FRAMES-IN-FLIGHT of GLib's test framework.
 */
#pragma once

#include "tests/contract/subjects.h"

typedef struct {
  const gchar *name;     /* in a case's path */
  const gchar *property; /* the value of `backend` */
  gboolean discrete;
  guint thrift;                 /* divides the number of rounds where time is scarce */
  const gchar *(*absent)(void); /* optional: why its cases are skipped, or NULL */
  void (*check_clean)(void);    /* optional: runs after each case */
  gint64 (*device_bytes)(void); /* optional: that are in use */
} Backend;

typedef struct {
  const Backend *backend;
  const Subject *subject;
  guint depth;
  gboolean in_lists; /* upstream pushes buffer lists */
} Trial;

typedef enum {
  EVERY_SUBJECT,
  COMPUTE_ONLY, /* subjects without a follower */
  ONE_ELEMENT,  /* and not the chain */
  ONCE,         /* with cudareduce and two frames in flight */
  ONCE_IF_LONG, /* and only with CUDAMATRIX_LONG_TESTS=1 */
} Scope;

/* Tables of these end with an empty one. */
typedef struct {
  const gchar *name;
  void (*run)(const Trial *trial);
  Scope scope;
} Scenario;

extern const Scenario order_scenarios[], flow_scenarios[], lifetime_scenarios[],
    pipeline_scenarios[], file_scenarios[], patient_scenarios[], host_scenarios[],
    endurance_scenarios[], gathering_scenarios[], batch_scenarios[], soak_scenarios[];

void suite_init(int *argc, char ***argv);
void suite_add(const Backend *backend, const Scenario *scenarios);
/* Adds the scenarios that hold on every back end. */
void suite_add_contract(const Backend *backend);
int suite_run(void);

/* The subject's elements, for gst_parse_launch(); stage I is named "stageI". */
gchar *trial_describe(const Trial *trial);

/* The frames that the subject's compute elements take in before a blocked downstream stops them. */
guint trial_capacity(const Trial *trial);

/* The manual's figures: a batch, and what an element holds beyond that capacity. */
enum { FRAMES_IN_A_BATCH = 64, MOST_FRAMES_IN_BATCHES = 384, MOST_BYTES_IN_BATCHES = 48 << 20 };

/* No wait is longer than this, on however busy a machine. */
#define PATIENCE_SECONDS 30

#define AWAIT(condition)                                                                           \
  for (gint64 await_start = g_get_monotonic_time(); !(condition); g_usleep(50))                    \
    if (g_get_monotonic_time() - await_start > PATIENCE_SECONDS * G_TIME_SPAN_SECOND)              \
  g_error("%s: waited in vain until %s", G_STRLOC, #condition)

/* Gives what must not happen the time to. */
void linger(void);
/* Sleeps for a random time that is about that of a few frames. */
void dither(void);
