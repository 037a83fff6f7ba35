/* The axes and plots that lie around the frame. */
#pragma once

#include "plugin/view/layout.h"
#include "plugin/view/palette.h"

G_BEGIN_DECLS

void cm_draw_axes(const CmPen *pen, const CmPictureLayout *layout, const CmSubject *subject);
void cm_draw_profiles(const CmPen *pen, const CmPictureLayout *layout, const CmSubject *subject);

/* The histogram lies along the colour bar, and shares its axis. */
void cm_draw_histogram(const CmPen *pen, const CmPictureLayout *layout, const CmSubject *subject,
                       const CmScale *scale);
void cm_draw_colour_bar(const CmPen *pen, const CmPictureLayout *layout, const CmStyle *style,
                        const CmScale *scale, bool any_invalid);

G_END_DECLS
