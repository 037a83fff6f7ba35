#include "plugin/base/snapshot.h"

struct GstCudaMatrixSnapshot {
  guint count;
  GParamSpec **specs;
  GValue values[];
};

GstCudaMatrixSnapshot *gst_cuda_matrix_snapshot_take(gpointer element) {
  guint total = 0, count = 0;
  GParamSpec **specs = g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &total);
  GstCudaMatrixSnapshot *snapshot = g_malloc0(sizeof *snapshot + total * sizeof(GValue));
  for (guint i = 0; i < total; i++) {
    if (!(specs[i]->flags & GST_PARAM_MUTABLE_PLAYING))
      continue;
    specs[count] = specs[i];
    g_object_get_property(element, specs[i]->name, &snapshot->values[count++]);
  }
  snapshot->count = count;
  snapshot->specs = specs;
  return snapshot;
}

void gst_cuda_matrix_snapshot_free(GstCudaMatrixSnapshot *snapshot) {
  for (guint i = 0; i < snapshot->count; i++)
    g_value_unset(&snapshot->values[i]);
  g_free(snapshot->specs);
  g_free(snapshot);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstCudaMatrixSnapshot, gst_cuda_matrix_snapshot_free)

static gboolean is_equal(GParamSpec *spec, const GValue *a, const GValue *b) {
  return GST_VALUE_HOLDS_ARRAY(a) ? gst_value_compare(a, b) == GST_VALUE_EQUAL
                                  : g_param_values_cmp(spec, a, b) == 0;
}

/* Leaves alone a property that the application has set again since `from`. */
static void move(gpointer element, const guint *indices, guint count,
                 const GstCudaMatrixSnapshot *from, const GstCudaMatrixSnapshot *to) {
  for (const guint *i = indices; i < indices + count; i++) {
    GParamSpec *spec = from->specs[*i];
    g_auto(GValue) now = G_VALUE_INIT;
    g_object_get_property(element, spec->name, &now);
    /* An array may hold NaN, which equals nothing. */
    if (GST_VALUE_HOLDS_ARRAY(&now) || is_equal(spec, &now, &from->values[*i]))
      g_object_set_property(element, spec->name, &to->values[*i]);
  }
}

static gchar *list_names(const GstCudaMatrixSnapshot *snapshot, const guint *indices, guint count) {
  GString *names = g_string_new(NULL);
  for (guint i = 0; i < count; i++)
    g_string_append_printf(names, "%s%s", i ? " and " : "", snapshot->specs[indices[i]]->name);
  return g_string_free(names, FALSE);
}

gchar *gst_cuda_matrix_snapshot_roll_back(const GstCudaMatrixSnapshot *snapshot, gpointer element,
                                          gboolean (*attempt)(gpointer data), gpointer data) {
  g_autoptr(GstCudaMatrixSnapshot) found = gst_cuda_matrix_snapshot_take(element);
  g_autofree guint *changed = g_new(guint, found->count);
  guint n_changed = 0;
  for (guint i = 0; i < found->count; i++) {
    if (!is_equal(found->specs[i], &found->values[i], &snapshot->values[i]))
      changed[n_changed++] = i;
  }
  for (guint round = 0; round < n_changed + (n_changed > 1); round++) {
    const guint *indices = round < n_changed ? &changed[round] : changed;
    guint count = round < n_changed ? 1 : n_changed;
    move(element, indices, count, found, snapshot);
    if (attempt(data))
      return list_names(snapshot, indices, count);
    move(element, indices, count, snapshot, found);
  }
  return NULL;
}
