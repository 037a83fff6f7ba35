/* Millions of frames, and a frame of billions of cells. */
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "plugin/results/cudamatrix.h"
#include "tests/contract/rig.h"

#define MIB (G_GINT64_CONSTANT(1) << 20)

static const Shape soak_shape = {64, 64, 2};

/* Pinned memory is part of the address space, if not always of the resident set. */
typedef struct {
  gint64 heap, resident, mapped, device;
} Footprint;

static Footprint footprint(const Backend *backend) {
  g_autofree gchar *text = NULL;
  gchar *rest;
  g_assert_true(g_file_get_contents("/proc/self/statm", &text, NULL, NULL));
  gint64 mapped = g_ascii_strtoll(text, &rest, 10) * sysconf(_SC_PAGESIZE);
  gint64 resident = g_ascii_strtoll(rest, NULL, 10) * sysconf(_SC_PAGESIZE);
  return (Footprint){(gint64)mallinfo2().uordblks, resident, mapped,
                     backend->device_bytes ? backend->device_bytes() : 0};
}

static gint64 first_value(GstBuffer *buffer, const gchar *field) {
  g_auto(CudaMatrixTable) table = {0};
  gint64 value = -1;
  g_assert_true(cuda_matrix_table_map(&table, buffer, 0) &&
                cuda_matrix_table_get_int64(&table, 0, field, &value));
  return value;
}

/* All its cells are 257 but the first. The number is the element's own count. */
static void push_stamped(Rig *rig) {
  GstBuffer *buffer = NULL;
  guint16 stamp = GUINT16_TO_LE(rig->next++ % 50021);
  g_assert_cmpint(gst_buffer_pool_acquire_buffer(rig->pool, &buffer, NULL), ==, GST_FLOW_OK);
  gst_buffer_memset(buffer, 0, 1, shape_size(soak_shape));
  gst_buffer_fill(buffer, 0, &stamp, sizeof stamp);
  g_assert_cmpint(gst_pad_push(rig->source, buffer), ==, GST_FLOW_OK);
}

static GstPadProbeReturn check_stamp(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  gint64 number = (*(gint64 *)data)++, others = soak_shape.width * soak_shape.height - 1;
  g_assert_cmpint(first_value(info->data, "frame"), ==, number);
  g_assert_cmpint(first_value(info->data, "sum"), ==, 257 * others + number % 50021);
  return GST_PAD_PROBE_DROP;
}

enum { MOST_STREAMS = 8 };

typedef struct {
  Rig *rig;
  guint64 until;
  _Alignas(128) gint64 arrived;
} Stream;

static gpointer push_until(gpointer data) {
  Stream *stream = data;
  while (stream->rig->next < stream->until)
    push_stamped(stream->rig);
  rig_drain(stream->rig);
  g_assert_cmpint(stream->arrived, ==, (gint64)stream->until);
  return NULL;
}

static Footprint soak_until(Stream *streams, guint count, const Trial *trial, guint64 frames) {
  GThread *threads[MOST_STREAMS];
  for (guint i = 0; i < count; i++) {
    streams[i].until = frames / count;
    threads[i] = g_thread_new("soak", push_until, &streams[i]);
  }
  for (guint i = 0; i < count; i++)
    g_thread_join(threads[i]);
  return footprint(trial->backend);
}

/* The frames are shared among so many pipelines. */
static void soak(const Trial *trial, guint64 frames, guint count) {
  Stream streams[MOST_STREAMS] = {0};
  for (Stream *stream = streams; stream < streams + count; stream++) {
    stream->rig = rig_new(trial, WAY_POOL);
    gst_pad_add_probe(stream->rig->outlet, GST_PAD_PROBE_TYPE_BUFFER, check_stamp, &stream->arrived,
                      NULL);
    rig_begin(stream->rig);
    rig_set_shape(stream->rig, soak_shape);
  }
  Footprint early = soak_until(streams, count, trial, frames / 10);
  Footprint late = soak_until(streams, count, trial, frames);
  g_test_message("growth over %" G_GUINT64_FORMAT " frames: heap %" G_GINT64_FORMAT
                 ", resident %" G_GINT64_FORMAT ", mapped %" G_GINT64_FORMAT
                 ", device %" G_GINT64_FORMAT " bytes",
                 frames, late.heap - early.heap, late.resident - early.resident,
                 late.mapped - early.mapped, late.device - early.device);
  /* A ring may be quite full for the first time late in the run. One allocation lost for each of a
   * million frames is four times this. */
  gint64 room = 8 * MIB * count * subject_length(trial->subject);
  g_assert_cmpint(late.heap - early.heap, <, room);
  g_assert_cmpint(late.resident - early.resident, <=, room);
  g_assert_cmpint(late.device - early.device, <=, room);
  g_assert_cmpint(late.mapped - early.mapped, <=, room);
  for (guint i = 0; i < count; i++)
    rig_free(streams[i].rig);
}

static void a_million_frames(const Trial *trial) {
  soak(trial, 1000000, 1);
}

static void two_million_frames(const Trial *trial) {
  soak(trial, 2000000, 1);
}

static void a_hundred_million_frames(const Trial *trial) {
  soak(trial, 100000000, MOST_STREAMS);
}

static void soak_of_a_chain(const Trial *trial) {
  soak(&(Trial){trial->backend, subject_named("chain"), .depth = trial->depth}, 100000, 1);
}

/* The greatest cell lies past the 2^32nd, both before and after the transpose. */
enum { SIDE = 65600, PEAK_X = 65590, PEAK_Y = 65580 };

static guint8 huge_cell(guint x, guint y) {
  return x == PEAK_X && y == PEAK_Y ? 255 : (3 * x + 5 * y + (x >> 8) + 7 * (y >> 8)) & 127;
}

static gint64 paint_huge(guint8 *cells) {
  gint64 sum = 0;
  for (guint y = 0; y < SIDE; y++, cells += SIDE) {
    guint row_sum = 0;
    for (guint x = 0; x < SIDE; x++)
      row_sum += cells[x] = huge_cell(x, y);
    sum += row_sum;
  }
  return sum;
}

static void expect_transposed(const guint8 *cells) {
  for (guint y = 0; y < SIDE; y++, cells += SIDE) {
    guint wrong = 0;
    for (guint x = 0; x < SIDE; x++)
      wrong += cells[x] != huge_cell(y, x);
    g_assert_cmpuint(wrong, ==, 0);
  }
}

static GstPadProbeReturn take_buffer(GstPad *pad, GstPadProbeInfo *info, gpointer place) {
  *(GstBuffer **)place = gst_buffer_ref(info->data);
  return GST_PAD_PROBE_DROP;
}

static void send_square_caps(Rig *rig, gint side) {
  g_autoptr(GstCaps) caps =
      gst_caps_new_simple("application/x-matrix", "type", G_TYPE_STRING, "uint8", "width",
                          G_TYPE_INT, side, "height", G_TYPE_INT, side, NULL);
  rig_send(rig, gst_event_new_caps(caps));
}

static void more_than_2_to_the_32_cells(const Trial *trial) {
  const gsize cells = (gsize)SIDE * SIDE;
  if ((gsize)sysconf(_SC_PHYS_PAGES) * (gsize)sysconf(_SC_PAGESIZE) < 2 * cells) {
    g_test_skip("needs 9 GB of memory");
    return;
  }
  const Subject subject = {"huge", .stages = {subject_named("cudareduce")->stages[0],
                                              subject_named("cudatranspose-in-place")->stages[0]}};
  g_autoptr(Rig) rig = rig_start(&(Trial){trial->backend, &subject, .depth = trial->depth});
  g_autoptr(GstBuffer) output = NULL;
  gst_pad_add_probe(rig->outlet, GST_PAD_PROBE_TYPE_BUFFER, take_buffer, &output, NULL);
  send_square_caps(rig, SIDE);
  guint8 *data = g_malloc(cells);
  gint64 sum = paint_huge(data);
  g_assert_cmpint(gst_pad_push(rig->source, gst_buffer_new_wrapped(data, cells)), ==, GST_FLOW_OK);
  rig_drain(rig);
  witness_expect_no_error(rig->witness);

  g_assert_cmpint(first_value(output, "count"), ==, (gint64)cells);
  g_assert_cmpint(first_value(output, "sum"), ==, sum);
  g_assert_cmpint(first_value(output, "max_x"), ==, PEAK_X);
  g_assert_cmpint(first_value(output, "max_y"), ==, PEAK_Y);
  GstMapInfo map;
  g_assert_true(gst_buffer_map(output, &map, GST_MAP_READ));
  g_assert_true(map.data == data && map.size == cells);
  expect_transposed(map.data);
  gst_buffer_unmap(output, &map);
}

/* The frame's pages are never touched. */
static void too_many_cells_to_compare(const Trial *trial) {
  const gsize cells = (gsize)65536 * 65536;
  g_autoptr(Rig) rig =
      rig_start(&(Trial){trial->backend, subject_named("cudablockdist-regions"), .depth = 1});
  g_object_set(witness_element(rig->witness, "stage0"), "regions",
               "all,x=0,y=0,width=65536,height=65536; one,cells=0:0", NULL);
  void *data = mmap(NULL, cells, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  g_assert_true(data != MAP_FAILED);
  send_square_caps(rig, 65536);
  GstBuffer *frame =
      gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, data, cells, 0, cells, NULL, NULL);
  g_assert_cmpint(gst_pad_push(rig->source, frame), ==, GST_FLOW_ERROR);
  witness_expect_error(rig->witness, "limit of 4294967295");
  munmap(data, cells);
}

const Scenario host_scenarios[] = {
    {"too-many-cells-to-compare", too_many_cells_to_compare, ONCE},
    {"a-million-frames", a_million_frames, ONCE},
    {0},
};

const Scenario soak_scenarios[] = {
    {"long/a-hundred-million-frames", a_hundred_million_frames, ONCE_IF_LONG},
    {0},
};

const Scenario endurance_scenarios[] = {
    {"long/more-than-2-to-the-32-cells", more_than_2_to_the_32_cells, ONCE_IF_LONG},
    {"long/soak-of-a-chain", soak_of_a_chain, ONCE_IF_LONG},
    {"long/two-million-frames", two_million_frames, ONCE_IF_LONG},
    {0},
};
