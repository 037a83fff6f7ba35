#include "plugin/memory/analytics.h"

#include <dlfcn.h>
#include <string.h>

#include "plugin/common/error.h"

/* The public GstAnalyticsMtd, GstAnalyticsMtdImpl and GstAnalyticsRelationMetaInitParams. An
 * entry's type is the address of its implementation. */
typedef struct {
  guint id;
  GstMeta *meta;
} Entry;

typedef struct {
  const gchar *name;
  gpointer transform; /* NULL where an entry is plain bytes that have no place in the frame */
  gpointer reserved[GST_PADDING_LARGE];
} EntryType;

typedef struct {
  gsize entries, bytes;
} Room;

typedef struct {
  gboolean (*iterate)(GstMeta *meta, gpointer *state, const EntryType *type, Entry *entry);
  gsize (*length)(GstMeta *meta);
  const EntryType *(*type_of)(Entry *entry);
  gsize (*size_of)(Entry *entry);
  gpointer (*data_of)(GstMeta *meta, guint id);
  gpointer (*add)(GstMeta *meta, const EntryType *type, gsize size, Entry *added);
  guint (*relation)(GstMeta *meta, guint from, guint to);
  gboolean (*relate)(GstMeta *meta, guint relation, guint from, guint to);

  const EntryType *(*detection)(void);
  GQuark (*object_type)(Entry *entry);
  gboolean (*place)(Entry *entry, gint *x, gint *y, gint *width, gint *height, gfloat *confidence);
  gboolean (*add_detection)(GstMeta *meta, GQuark type, gint x, gint y, gint width, gint height,
                            gfloat confidence, Entry *added);
  /* From 1.26. */
  gboolean (*turned_place)(Entry *entry, gint *x, gint *y, gint *width, gint *height, gfloat *angle,
                           gfloat *confidence);
  gboolean (*add_turned)(GstMeta *meta, GQuark type, gint x, gint y, gint width, gint height,
                         gfloat angle, gfloat confidence, Entry *added);
} Library;

/* Whoever made the meta has loaded the library. */
static gpointer load(gpointer unused) {
  static Library found;
  void *handle = dlopen("libgstanalytics-1.0.so.0", RTLD_NOW | RTLD_NOLOAD);
  if (!handle) {
    GST_WARNING("detections cannot be read: %s", dlerror());
    return NULL;
  }
  found = (Library){.iterate = dlsym(handle, "gst_analytics_relation_meta_iterate"),
                    .length = dlsym(handle, "gst_analytics_relation_get_length"),
                    .type_of = dlsym(handle, "gst_analytics_mtd_get_mtd_type"),
                    .size_of = dlsym(handle, "gst_analytics_mtd_get_size"),
                    .data_of = dlsym(handle, "gst_analytics_relation_meta_get_mtd_data"),
                    .add = dlsym(handle, "gst_analytics_relation_meta_add_mtd"),
                    .relation = dlsym(handle, "gst_analytics_relation_meta_get_relation"),
                    .relate = dlsym(handle, "gst_analytics_relation_meta_set_relation"),
                    .detection = dlsym(handle, "gst_analytics_od_mtd_get_mtd_type"),
                    .object_type = dlsym(handle, "gst_analytics_od_mtd_get_obj_type"),
                    .place = dlsym(handle, "gst_analytics_od_mtd_get_location"),
                    .add_detection = dlsym(handle, "gst_analytics_relation_meta_add_od_mtd"),
                    .turned_place = dlsym(handle, "gst_analytics_od_mtd_get_oriented_location"),
                    .add_turned = dlsym(handle, "gst_analytics_relation_meta_add_oriented_od_mtd")};
  return &found;
}

static const Library *library(void) {
  static GOnce once = G_ONCE_INIT;
  return g_once(&once, load, NULL);
}

gboolean gst_cuda_matrix_is_analytics_meta(const GstMeta *meta) {
  return g_str_equal(g_type_name(meta->info->api), "GstAnalyticsRelationMetaAPI") && library();
}

static GstCudaMatrixBox box_of(Entry *entry, gboolean upright, gfloat *confidence) {
  const Library *api = library();
  gint x = 0, y = 0, width = 0, height = 0;
  gfloat angle = 0;
  if (upright || !api->turned_place)
    api->place(entry, &x, &y, &width, &height, confidence);
  else
    api->turned_place(entry, &x, &y, &width, &height, &angle, confidence);
  return (GstCudaMatrixBox){api->object_type(entry), (gint)entry->id, x,    y,
                            MAX(width, 0),           MAX(height, 0),  angle};
}

void gst_cuda_matrix_analytics_list(GstMeta *meta, GArray *boxes) {
  const Library *api = library();
  gpointer state = NULL;
  gfloat confidence;
  for (Entry entry; api->iterate(meta, &state, api->detection(), &entry);) {
    GstCudaMatrixBox box = box_of(&entry, TRUE, &confidence);
    g_array_append_val(boxes, box);
  }
}

static gint narrow(gint64 value) {
  return (gint)CLAMP(value, G_MININT, G_MAXINT);
}

static void add_moved(GstMeta *to, Entry *entry, GstCudaMatrixMoveBox move, gconstpointer data) {
  const Library *api = library();
  gfloat confidence = 0;
  GstCudaMatrixBox box = box_of(entry, FALSE, &confidence);
  move(&box, data);
  gint x = narrow(box.x), y = narrow(box.y), width = narrow(box.width), height = narrow(box.height);
  Entry added;
  if (box.angle != 0)
    api->add_turned(to, box.type, x, y, width, height, box.angle, confidence, &added);
  else
    api->add_detection(to, box.type, x, y, width, height, confidence, &added);
}

/* The library has no call that moves a detection or removes an entry. */
void gst_cuda_matrix_analytics_move(GstBuffer *buffer, GstMeta *meta, GstCudaMatrixMoveBox move,
                                    gconstpointer data) {
  static const EntryType outdated = {.name = "outdated"};
  const Library *api = library();
  guint length = (guint)api->length(meta);
  GstMeta *to = gst_buffer_add_meta(buffer, meta->info, &(Room){length + 1, 64 * (length + 1UL)});
  for (guint id = 0; id < length; id++) {
    Entry entry = {id, meta}, added;
    const EntryType *type = api->type_of(&entry);
    if (type == api->detection()) {
      add_moved(to, &entry, move, data);
    } else if (type && !type->transform) {
      gsize size = api->size_of(&entry);
      memcpy(api->add(to, type, size, &added), api->data_of(meta, id), size);
    } else {
      api->add(to, &outdated, 0, &added);
    }
  }
  for (guint from = 0; from < length; from++) {
    for (guint id = 0; id < length; id++) {
      guint relation = api->relation(meta, from, id);
      if (relation)
        api->relate(to, relation, from, id);
    }
  }
  gst_buffer_remove_meta(buffer, meta);
}
