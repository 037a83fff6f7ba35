/* The strip chart: one field over the latest frames, a trace for each region and colour. */
#pragma once

#include "plugin/view/layout.h"

G_BEGIN_DECLS

enum { CM_MOST_TRACES = 6 };

typedef struct {
  gchar *choice; /* the field, element and region that the samples are of */
  gchar *keys[CM_MOST_TRACES], *names[CM_MOST_TRACES];
  uint32_t inks[CM_MOST_TRACES];
  int traces;
  GArray *samples;
  guint first; /* those before it have left the chart */
} CmChart;

/* Adds a frame to a chart, which begins zeroed. */
void cm_chart_add(CmChart *chart, const CmSubject *subject);

void cm_chart_draw(const CmChart *chart, const CmPen *pen, CmRect box, const char *field);
void cm_chart_clear(CmChart *chart);

G_END_DECLS
