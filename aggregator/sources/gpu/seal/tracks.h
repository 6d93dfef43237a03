/* The tracks of a process's GPU streams. */
#ifndef SOURCES_GPU_SEAL_TRACKS_H
#define SOURCES_GPU_SEAL_TRACKS_H

#include "seal/trace/tracks.h"

void gpu_add_tracks(struct making *m);

#endif
