#include "plugin/results/trigger.h"

#include "plugin/common/error.h"
#include "plugin/common/property.h"
#include "plugin/common/warning.h"
#include "plugin/results/declarations.h"

enum {
  PROP_CONDITION = 1,
  PROP_FIELD,
  PROP_MIN,
  PROP_MAX,
  PROP_INVERT,
  PROP_ELEMENT,
  PROP_REGION,
};

void gst_cuda_matrix_trigger_install(GObjectClass *klass) {
  const GParamFlags flags = GST_CUDA_MATRIX_PARAM_LIVE | G_PARAM_CONSTRUCT;
  GParamSpec *specs[] = {
      [PROP_CONDITION] = g_param_spec_string(
          "condition", "Condition",
          "What one record must meet, as in \"count_above >= 3 and (max > 4000 or mean < 10)\": "
          "fields, numbers, < <= > >= == !=, and, or, not, and brackets",
          NULL, flags),
      [PROP_FIELD] = g_param_spec_string("field", "Field",
                                         "The field to test against min and max, as in mean; an "
                                         "array is a hit if any of its values is",
                                         NULL, flags),
      [PROP_MIN] = g_param_spec_double("min", "Minimum", "The least value that is a hit", -INFINITY,
                                       INFINITY, -INFINITY, flags),
      [PROP_MAX] = g_param_spec_double("max", "Maximum", "The greatest value that is a hit",
                                       -INFINITY, INFINITY, INFINITY, flags),
      [PROP_INVERT] = g_param_spec_boolean(
          "invert", "Invert",
          "Take the records that fail the test as hits; an absent value still is none", FALSE,
          flags),
      [PROP_ELEMENT] = g_param_spec_string(
          "element", "Element",
          "Test only the records of the element with this name; unset tests all", NULL, flags),
      [PROP_REGION] = g_param_spec_string(
          "region", "Region", "Test only the records of the region with this name; unset tests all",
          NULL, flags),
  };
  for (guint id = 1; id < G_N_ELEMENTS(specs); id++)
    g_object_class_install_property(klass, id, specs[id]);
}

gpointer gst_cuda_matrix_trigger_member(GstCudaMatrixTrigger *trigger, guint id) {
  gpointer members[] = {
      [PROP_CONDITION] = &trigger->settings.text, [PROP_FIELD] = &trigger->settings.field,
      [PROP_MIN] = &trigger->settings.min,        [PROP_MAX] = &trigger->settings.max,
      [PROP_INVERT] = &trigger->settings.invert,  [PROP_ELEMENT] = &trigger->settings.element,
      [PROP_REGION] = &trigger->settings.region,
  };
  return members[id];
}

gboolean gst_cuda_matrix_trigger_is_unset(const GstCudaMatrixTrigger *trigger) {
  const GstCudaMatrixConditionSettings *settings = &trigger->settings;
  return !settings->text && !settings->field && settings->min == -INFINITY &&
         settings->max == INFINITY && !settings->invert && !settings->element && !settings->region;
}

static void restore_settings(GstCudaMatrixTrigger *trigger) {
  GST_OBJECT_LOCK(trigger->element);
  if (!trigger->changed) {
    gst_cuda_matrix_condition_settings_clear(&trigger->settings);
    trigger->settings = gst_cuda_matrix_condition_settings_copy(
        gst_cuda_matrix_condition_get_settings(trigger->condition));
  }
  GST_OBJECT_UNLOCK(trigger->element);
}

/* Settings that merely disagree are left in the properties, since the next one to be set may make
 * them agree. */
static gboolean take_up(GstCudaMatrixTrigger *trigger,
                        const GstCudaMatrixConditionSettings *settings, GError **error) {
  if (!gst_cuda_matrix_condition_settings_agree(settings, error))
    return FALSE;
  GstCudaMatrixCondition *condition =
      gst_cuda_matrix_condition_new(settings, &trigger->declarations, error);
  if (!condition) {
    if (trigger->condition)
      restore_settings(trigger);
    return FALSE;
  }
  GST_DEBUG_OBJECT(trigger->element, "Testing for \"%s\", and for %s from %g to %g",
                   GST_STR_NULL(settings->text), GST_STR_NULL(settings->field), settings->min,
                   settings->max);
  g_clear_pointer(&trigger->condition, gst_cuda_matrix_condition_free);
  trigger->condition = condition;
  trigger->unmeetable = FALSE;
  return TRUE;
}

static gboolean follow_settings(GstCudaMatrixTrigger *trigger, GError **error) {
  g_auto(GstCudaMatrixConditionSettings) settings = {0};
  GST_OBJECT_LOCK(trigger->element);
  gboolean changed = trigger->changed || !trigger->condition;
  if (changed)
    settings = gst_cuda_matrix_condition_settings_copy(&trigger->settings);
  trigger->changed = FALSE;
  GST_OBJECT_UNLOCK(trigger->element);
  if (!changed)
    return TRUE;
  if (!trigger->condition)
    return take_up(trigger, &settings, error);
  g_autoptr(GError) slip = NULL;
  if (!take_up(trigger, &settings, &slip))
    gst_cuda_matrix_warn(trigger->element, "%s The gate goes on as it was.", slip->message);
  return TRUE;
}

static void check_again(GstCudaMatrixTrigger *trigger) {
  g_autoptr(GError) lack = NULL;
  if (!gst_cuda_matrix_condition_check(trigger->condition, &trigger->declarations, &lack) &&
      !trigger->unmeetable)
    gst_cuda_matrix_warn(trigger->element, "The records have changed under the gate. %s",
                         lack->message);
  trigger->unmeetable = lack != NULL;
}

gboolean gst_cuda_matrix_trigger_test(GstCudaMatrixTrigger *trigger, GstBuffer *frame,
                                      gboolean *hit, GError **error) {
  const GValue *declarations = gst_cuda_matrix_declarations_of(frame);
  if (!gst_cuda_matrix_require_declarations(declarations, error))
    return FALSE;
  gboolean redeclared = gst_cuda_matrix_declarations_follow(&trigger->declarations, declarations);
  if (!follow_settings(trigger, error))
    return FALSE;
  if (redeclared)
    check_again(trigger);
  *hit = gst_cuda_matrix_condition_test(trigger->condition, frame);
  return TRUE;
}

void gst_cuda_matrix_trigger_stop(GstCudaMatrixTrigger *trigger) {
  g_clear_pointer(&trigger->condition, gst_cuda_matrix_condition_free);
  g_value_unset(&trigger->declarations);
}
