/* The words and numbers of a picture: its title, and the records beside it. */
#pragma once

#include "plugin/view/layout.h"

G_BEGIN_DECLS

void cm_draw_title(const CmPen *pen, const CmPictureLayout *layout, const CmSubject *subject);
void cm_draw_figures(const CmPen *pen, const CmPictureLayout *layout, const CmSubject *subject);

G_END_DECLS
