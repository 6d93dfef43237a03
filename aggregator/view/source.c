#include "view/source.h"

const struct source_views *source_views_at(size_t index)
{
    static const struct source_views none;
    return all_sources[index]->views ? all_sources[index]->views : &none;
}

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
        source_print(out, source_views_at(i), place, sheet);
}
