/* Work that regions declare, for rooflines. */
#ifndef ANNOTATIONS_DECLARED_H
#define ANNOTATIONS_DECLARED_H

/* As jobprof_work. */
void declared_add(double flops, double bytes);

#endif
