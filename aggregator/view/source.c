#include "view/source.h"

void source_print(FILE *out, const struct source_views *views, enum text_place place,
                  struct sheet *sheet)
{
    for (const struct view *const *view = views->views; view && *view; view++)
        if (view_appears(*view, IN_TEXT) && (*view)->place == place)
            view_print(out, *view, sheet);
    if (views->text[place])
        views->text[place](out, sheet);
}

void sources_print(FILE *out, enum text_place place, struct sheet *sheet)
{
    for (size_t i = 0; i < source_count; i++)
        if (all_sources[i]->views)
            source_print(out, all_sources[i]->views, place, sheet);
}
