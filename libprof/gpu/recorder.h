/* What the rest of the library asks of the GPU back ends. gpu/host.h is the other direction. */
#ifndef GPU_RECORDER_H
#define GPU_RECORDER_H

/* Has each back end book the operations that have finished. Each may take a few seconds. */
void gpu_catch_up(void);

#endif
